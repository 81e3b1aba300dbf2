package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ToolSchema returns the definition of a function tool in the given format, as an entry for a
// body's list of tools. If the tool's Schema is empty, the tool takes no arguments.
func ToolSchema(format winnow.Provider, tool winnow.Tool) (json.RawMessage, error) {
	f, err := formatOf(format)
	if err != nil {
		return nil, fmt.Errorf("wire: %w", err)
	}
	if tool.Name == "" {
		return nil, errors.New("wire: the tool has no name")
	}
	if v, err := rawjson.Parse(schemaOf(tool)); err != nil {
		return nil, fmt.Errorf("wire: schema of tool %q: %w", tool.Name, err)
	} else if !v.IsObject() {
		return nil, fmt.Errorf("wire: schema of tool %q is not a JSON object", tool.Name)
	}
	return json.RawMessage(f.tool(tool).String()), nil
}

func schemaOf(t winnow.Tool) string { return cmp.Or(t.Schema, `{"type":"object","properties":{}}`) }

func define(o *rawjson.Object, t winnow.Tool, schemaKey string) *rawjson.Object {
	return o.SetText("name", t.Name).SetOptional("description", t.Description).Set(schemaKey, schemaOf(t))
}

func anthropicTool(t winnow.Tool) *rawjson.Object { return define(rawjson.New(), t, "input_schema") }

func chatTool(t winnow.Tool) *rawjson.Object {
	return typed("function").Set("function", define(rawjson.New(), t, "parameters").String())
}

// responsesTool turns strict mode off, because strict mode makes every argument required.
func responsesTool(t winnow.Tool) *rawjson.Object {
	return define(typed("function"), t, "parameters").Set("strict", "false")
}

// geminiTool uses the key that accepts all of JSON Schema. The key "parameters" accepts only a
// subset.
func geminiTool(t winnow.Tool) *rawjson.Object {
	return rawjson.New().Set("functionDeclarations", rawjson.List(define(rawjson.New(), t, "parametersJsonSchema").String()))
}

func bedrockTool(t winnow.Tool) *rawjson.Object {
	t.Schema = wrap("json", schemaOf(t))
	return rawjson.New().Set("toolSpec", define(rawjson.New(), t, "inputSchema").String())
}

// readTool reads the definition of a tool. A function has its schema under one of the keys. For any
// other tool, the whole definition serves as the schema.
func readTool(v rawjson.Value, isFunction bool, schemaKeys ...string) winnow.Tool {
	if !isFunction {
		return winnow.Tool{Name: cmp.Or(v.Get("name").Text(), v.Get("custom").Get("name").Text(), v.Get("type").Text()), Schema: v.Canonical(unmarked)}
	}
	return winnow.Tool{Name: v.Get("name").Text(), Description: v.Get("description").Text(), Schema: arguments(v.Get(schemaKeys...))}
}

// deferKey marks a tool that stays out of the window until the model searches for it.
const deferKey = "defer_loading"

// readToolset reads one of Anthropic's MCP toolsets. Each tool that it lists is returned
// separately, because each may be deferred or not.
func readToolset(set rawjson.Value) []winnow.Tool {
	tools := []winnow.Tool{readTool(without(set, "tools", "configs"), false)}
	configs := map[string]rawjson.Value{}
	for name, config := range set.Get("configs").Members() {
		configs[name] = config
	}
	for t := range set.Get("tools").Elements() {
		name := t.Get("name").Text()
		deferred := configs[name].Get(deferKey)
		if !deferred.Present() {
			deferred = set.Get("default_config").Get(deferKey)
		}
		tools = append(tools, winnow.Tool{Name: name, Schema: t.Edit().Set(deferKey, strconv.FormatBool(deferred.IsTrue())).String()})
	}
	return tools
}

// readResponsesTool reads as much of a tool as the model is shown before any search. That is the
// name and the description of a deferred function, and nothing of one inside a namespace. The
// output of a search holds the definitions that it loads, so they are counted there.
func readResponsesTool(t rawjson.Value) []winnow.Tool {
	switch {
	case t.Get(deferKey).IsTrue():
		name := t.Get("name", "server_label", "type")
		return []winnow.Tool{{Name: name.Text(), Description: t.Get("description", "server_description").Text()}}
	case t.Get("type").Is("namespace"):
		tools := []winnow.Tool{readTool(t, true)}
		for member := range t.Get("tools").Elements() {
			if !member.Get(deferKey).IsTrue() {
				tools = append(tools, readTool(member, member.Get("type").Is("function"), "parameters"))
			}
		}
		return tools
	}
	return []winnow.Tool{readTool(t, t.Get("type").Is("function"), "parameters")}
}

// without returns an object less some of its members.
func without(v rawjson.Value, keys ...string) rawjson.Value {
	rest, _ := rawjson.Parse(v.Edit().Delete(keys...).String()) // What is left is as valid as v.
	return rest
}

package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ToolSchema returns a function tool's definition as an entry for a body's
// "tools", in the given format. An empty Schema means no arguments.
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

// responsesTool turns strict mode off, since it would make every argument required.
func responsesTool(t winnow.Tool) *rawjson.Object {
	return define(typed("function"), t, "parameters").Set("strict", "false")
}

// geminiTool uses the key that takes all of JSON Schema; "parameters" takes a subset.
func geminiTool(t winnow.Tool) *rawjson.Object {
	return rawjson.New().Set("functionDeclarations", rawjson.List(define(rawjson.New(), t, "parametersJsonSchema").String()))
}

// readTool reads a function, whose schema has one of the keys, or any other
// tool, whose whole definition stands for its schema.
func readTool(v rawjson.Value, isFunction bool, schemaKeys ...string) winnow.Tool {
	if !isFunction {
		return winnow.Tool{Name: cmp.Or(v.Get("name").Text(), v.Get("custom").Get("name").Text(), v.Get("type").Text()), Schema: v.Canonical(unmarked)}
	}
	return winnow.Tool{Name: v.Get("name").Text(), Description: v.Get("description").Text(), Schema: arguments(v.Get(schemaKeys...))}
}

package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// These are types of the Responses items with which a call is asked for or answered. Each kind of
// call has its own kind of output, and some of those have no field for free text.
const (
	approvalRequest  = "mcp_approval_request"
	approvalResponse = "mcp_approval_response"
	computerOutput   = "computer_call_output"
	localShellOutput = "local_shell_call_output"
	patchOutput      = "apply_patch_call_output"
	searchOutput     = "tool_search_output"
	shellOutput      = "shell_call_output"
)

// standInTool names a made-up function. When the output of a tool search is cut, the remaining text
// is sent as that function's description, because the output can hold nothing but tools.
const standInTool = "omitted_tool_definitions"

var argumentKeys = []string{"arguments", "input", "action", "actions", "operation"}

// idKey returns the member that pairs an item with its call or its output.
func idKey(typ string, v rawjson.Value) string {
	switch {
	case typ == approvalRequest, typ == localShellOutput && !v.Get("call_id").Present():
		return "id"
	case typ == approvalResponse:
		return "approval_request_id"
	}
	return "call_id"
}

// readPaired reads a call that the client must answer, or the answer to one. It reports false for
// the items of a tool that the server ran, which either have no call id or say who ran them.
func readPaired(typ string, v rawjson.Value) (winnow.Part, bool) {
	id := v.Get(idKey(typ, v)).Text()
	switch {
	case id == "" || v.Get("execution").Is("server") || typ == "program_output":
	case strings.HasSuffix(typ, "_call") || typ == approvalRequest:
		p := winnow.Call(id, cmp.Or(v.Get("name").Text(), strings.TrimSuffix(typ, "_call")), arguments(v.Get(argumentKeys...)))
		p.Pending = v.Get("async").IsTrue() // The model does not wait, and the result may come turns later.
		return p, true
	case strings.HasSuffix(typ, "_output") || typ == approvalResponse:
		p := readOutput(typ, v)
		p.Kind, p.ID = winnow.KindResult, id
		return p, true
	}
	return winnow.Part{}, false
}

func readOutput(typ string, v rawjson.Value) (p winnow.Part) {
	switch output := v.Get("output"); {
	case typ == approvalResponse:
		p.Text, p.Error = v.Get("reason").Text(), !v.Get("approve").IsTrue()
	case typ == searchOutput:
		tools := v.Get("tools")
		p.Text = arguments(tools)
		if all := slices.Collect(tools.Elements()); len(all) == 1 && all[0].Get("name").Is(standInTool) {
			p.Text = all[0].Get("description").Text()
		}
	case typ == computerOutput && output.IsObject():
		shot := mediaAt(output.Get("image_url", "file_id").Text(), anyImage)
		shot.Detail = output.Get("detail").Text()
		var blanked bool
		if p.Text, blanked = readBlankShot(shot.Data); !blanked {
			p.Media = []winnow.Media{shot}
		}
	case typ == shellOutput && output.IsArray():
		var texts []string
		for run := range output.Elements() {
			texts = append(texts, run.Get("stdout").Text(), run.Get("stderr").Text())
			p.Error = p.Error || failed(run.Get("outcome"))
		}
		p.Text = strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n")
	default:
		p.Text, p.Media = inputBlocks.flatten(output)
		p.Error = typ == patchOutput && v.Get("status").Is("failed")
	}
	return p
}

func failed(outcome rawjson.Value) bool {
	code := outcome.Get("exit_code")
	return outcome.Get("type").Is("timeout") || code.Present() && code.Raw() != "0"
}

func writeCall(w *writer, p piece) string {
	o := p.edit("function_call").SetText(idKey(p.base.Get("type").Text(), p.base), p.ID)
	if p.Name != p.was.Name {
		o.SetText("name", p.Name)
	}
	key := keyIn(p.base, argumentKeys...)
	if old := p.base.Get(key); old.IsArray() && p.Text != p.was.Text {
		w.fail(p, "a call's list of actions cannot be edited")
	} else {
		w.setArguments(o, key, p, !old.IsObject())
	}
	return o.String()
}

// outputType returns the type of item that answers a call.
func outputType(call rawjson.Value) string {
	switch typ := call.Get("type").Text(); typ {
	case "":
		return "function_call_output"
	case "tool_search_call":
		return searchOutput
	case approvalRequest:
		return approvalResponse
	default:
		return typ + "_output"
	}
}

func writeResult(w *writer, p piece) string {
	typ, fresh := p.base.Get("type").Text(), !p.base.Present()
	var call rawjson.Value
	if fresh {
		_, call = w.callOf(p)
		typ = outputType(call)
	}
	o := p.edit(typ).SetText(idKey(typ, p.base), p.ID)
	if caller := call.Get("caller"); caller.Present() {
		o.Set("caller", caller.Raw())
	}
	if p.sameOutput() && p.Error == p.was.Error {
		return o.String()
	}
	switch typ {
	case approvalResponse:
		o.Set("approve", strconv.FormatBool(!p.Error)).SetOptional("reason", p.Text)
	case searchOutput:
		if o.Set("tools", foundTools(p.Text)); fresh {
			o.SetText("execution", "client")
		}
	case computerOutput:
		o.Set("output", screenshot(p))
	case shellOutput:
		o.Set("output", shellRun(p))
	case patchOutput:
		status := "completed"
		if p.Error {
			status = "failed"
		}
		o.SetText("status", status).SetText("output", p.Text)
	default:
		inputBlocks.setOutput(o, "output", p)
	}
	return o.String()
}

func foundTools(text string) string {
	if v, _ := rawjson.Parse(text); v.IsArray() && v.Canonical(nil) == text {
		return text
	}
	return rawjson.List(responsesTool(winnow.Tool{Name: standInTool, Description: text}).String())
}

func screenshot(p piece) string {
	shot := winnow.Media{MIME: "image/png", Data: blankShot(p.Text)}
	if len(p.Media) > 0 {
		shot = p.Media[0]
	}
	key := "image_url"
	if isFileID(shot) {
		key = "file_id"
	}
	o := p.base.Get("output").Edit().Delete("image_url", "file_id")
	return o.SetText("type", "computer_screenshot").SetText(key, urlOf(shot)).String()
}

// shellRun returns a shell's output as a list of one run. If one of the original runs agrees with
// the result's Error flag, its outcome is kept.
func shellRun(p piece) string {
	run := rawjson.New().Set("outcome", `{"type":"exit","exit_code":0}`)
	if p.Error {
		run.Set("outcome", `{"type":"exit","exit_code":1}`)
	}
	for old := range p.base.Get("output").Elements() {
		if failed(old.Get("outcome")) == p.Error {
			run = old.Edit()
		}
	}
	return rawjson.List(run.SetText("stdout", p.Text).SetText("stderr", "").String())
}

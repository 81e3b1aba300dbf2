package testkit

import (
	"errors"
	"fmt"
	"slices"
)

// ollama is Ollama's /api/chat, with a chat template as strict as the rules of [chat]. Where
// Ollama itself would cut a long prompt and say nothing, it refuses, as Ollama does when a
// request sets truncate to false.
type ollama struct{}

// read checks what Ollama's own types demand, and translates the rest to Chat Completions.
func (ollama) read(body object) (request, error) {
	var messages []object
	var open []object // These calls of the last reply have no result yet.
	for i, m := range body.list("messages") {
		if _, ok := m["content"].(string); !ok && m["content"] != nil {
			return request{}, errors.New("json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string")
		}
		translated := object{"role": m["role"], "content": m["content"], "reasoning_content": m["thinking"]}
		if m.str("content") == "" && m["images"] != nil {
			translated["content"] = "[img]"
		}
		for j, c := range m.list("tool_calls") {
			function := c.obj("function")
			if function.obj("arguments") == nil {
				return request{}, errors.New("json: cannot unmarshal the arguments of a tool call into a map")
			}
			call := object{"id": fmt.Sprint(i, ".", j), "function": function.with("arguments", encode(function["arguments"]))}
			translated["tool_calls"], open = append(translated.list("tool_calls"), call), append(open, call)
		}
		if m.str("role") == "tool" {
			// A result answers the first open call of its tool.
			if at := slices.IndexFunc(open, func(c object) bool { return c.obj("function")["name"] == m["tool_name"] }); at >= 0 {
				translated["tool_call_id"] = open[at]["id"]
				open = slices.Delete(open, at, at+1)
			}
		}
		messages = append(messages, translated)
	}
	req, err := chat{}.read(object{"tools": body["tools"], "messages": messages})
	req.window = body.obj("options").num("num_ctx")
	return req, err
}

// overflow leaves out the reserve, because Ollama sets no room aside for the reply.
func (ollama) overflow(input, _, window int) error {
	if input > window {
		return errors.New("the input length exceeds the context length")
	}
	return nil
}

func (ollama) refusal(err error) object { return object{"error": err.Error()} }

func (ollama) reply(req request, t turn, u usage) object {
	m := object{"role": "assistant", "content": t.text, "thinking": t.reasoning}
	for i, c := range t.calls {
		m["tool_calls"] = append(m.list("tool_calls"), object{"function": object{"index": i, "name": c.tool, "arguments": c.input}})
	}
	return object{
		"model": req.body["model"], "message": m, "done": true, "done_reason": "stop",
		"prompt_eval_count": u.input, "prompt_eval_cached_count": u.cached, "eval_count": u.output + u.reasoning,
	}
}

func (ollama) events(_ request, reply object) (events []event) {
	m, empty := reply.obj("message"), object{"role": "assistant", "content": ""}
	send := func(key string, value any) {
		events = append(events, event{data: encode(object{"model": reply["model"], "message": empty.with(key, value), "done": false})})
	}
	for _, key := range []string{"thinking", "content"} {
		for _, piece := range halves(m.str(key)) {
			send(key, piece)
		}
	}
	for _, c := range m.list("tool_calls") {
		send("tool_calls", []object{c})
	}
	return append(events, event{data: encode(reply.with("message", empty))})
}

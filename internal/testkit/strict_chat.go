package testkit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// chat is the Chat Completions API, held to the rules of OpenAI and of the
// strictest compatible servers (Mistral, Qwen templates, MiniMax) all at once.
type chat struct{}

func (chat) read(body object) (request, error) {
	req := request{reserve: max(body.num("max_tokens"), body.num("max_completion_tokens"))}
	messages := body.list("messages")
	if err := cmp.Or(checkChatPairs(messages), checkChatRoles(messages)); err != nil {
		return req, err
	}
	req.add(body["tools"], encode(body["tools"]))
	replied := false
	for i, m := range messages {
		if err := checkChatContent(m, returnsReasoning(body)); err != nil {
			return req, refuse("messages[%d]: %v", i, err)
		}
		content := m.content("content")
		charged := append(texts(content), m.str("reasoning_content"))
		for _, c := range m.list("tool_calls") {
			charged = append(charged, c.obj("function").str("name"), c.obj("function").str("arguments"))
		}
		req.add(m, charged...)
		switch role := m.str("role"); {
		case isSystem(role):
			req.system = texts(content)
		case role == "user" && !replied:
			req.opening = texts(content)
		case role == "assistant":
			replied, req.results = true, nil
		case role == "tool":
			req.results = append(req.results, joined(content))
		}
	}
	return req, nil
}

func isSystem(role string) bool { return role == "system" || role == "developer" }

// returnsReasoning reports whether the model sends reasoning_content, and wants it back.
func returnsReasoning(body object) bool { return strings.Contains(body.str("model"), "deepseek") }

func checkChatPairs(messages []object) error {
	var open []string
	for _, m := range append(slices.Clip(messages), nil) { // The nil message ends the last step.
		if m.str("role") == "tool" {
			at := slices.Index(open, m.str("tool_call_id"))
			if at < 0 {
				return refuse("Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.")
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			return refuse("An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. Unanswered: %s", strings.Join(open, ", "))
		}
		for _, c := range m.list("tool_calls") {
			if slices.Contains(open, c.str("id")) {
				return refuse("Duplicate value for 'tool_call_id' of %s", c.str("id"))
			}
			open = append(open, c.str("id"))
		}
	}
	return nil
}

func checkChatRoles(messages []object) error {
	// last is the previous role. So is speaker, except that it passes over calls and results.
	last, speaker := "", ""
	for i, m := range messages {
		role := m.str("role")
		switch {
		case isSystem(role):
			if i > 0 {
				return refuse("System message must be at the beginning.")
			}
		case role != "user" && role != "assistant" && role != "tool":
			return refuse("messages[%d].role: invalid value %q", i, role)
		case role == "user" && last == "tool":
			return refuse("Unexpected role 'user' after role 'tool'")
		case role == "tool", len(m.list("tool_calls")) > 0:
		case (role == "user") == (speaker == "user"):
			return refuse("After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.")
		default:
			speaker = role
		}
		last = role
	}
	if speaker == "" {
		return refuse("No user query found in messages.")
	}
	if last != "user" && last != "tool" {
		return refuse("Expected last role User or Tool but got %s", last)
	}
	return nil
}

func checkChatContent(m object, needsReasoning bool) error {
	content, calls := m.content("content"), m.list("tool_calls")
	if m["tool_calls"] != nil && len(calls) == 0 {
		return errors.New("'tool_calls' is an empty array")
	}
	if len(content) == 0 && len(calls) == 0 {
		return errors.New("'content' is required unless there are 'tool_calls'")
	}
	for _, part := range content {
		if part.str("type") == "text" && blank(part.str("text")) {
			return errors.New("a text part is empty")
		}
		if part.str("type") != "text" && m.str("role") == "tool" {
			return errors.New("a tool message holds only text")
		}
	}
	for _, c := range calls {
		if !json.Valid([]byte(c.obj("function").str("arguments"))) {
			return errors.New("invalid function arguments json string")
		}
	}
	if needsReasoning && len(calls) > 0 && m["reasoning_content"] == nil {
		return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
	}
	return nil
}

const contextLengthExceeded = "context_length_exceeded"

func (chat) overflow(input, reserve, window int) error {
	limit := fmt.Sprintf("This model's maximum context length is %d tokens. However, ", window)
	switch {
	case input > window:
		return apiError{contextLengthExceeded, limit + fmt.Sprintf("your messages resulted in %d tokens. Please reduce the length of the messages.", input)}
	case input+reserve > window:
		return apiError{contextLengthExceeded, limit + fmt.Sprintf("you requested %d tokens (%d in the messages, %d in the completion). Please reduce the length of the messages or completion.", input+reserve, input, reserve)}
	}
	return nil
}

func (chat) refusal(err error) object {
	details := object{"message": err.Error(), "type": "invalid_request_error", "param": nil, "code": nil}
	if e, ok := errors.AsType[apiError](err); ok && e.code != "" {
		details["code"] = e.code
	}
	return object{"error": details}
}

func (chat) reply(req request, t turn, u usage) object {
	m, finish := object{"role": "assistant", "content": nil}, "stop"
	if t.text != "" {
		m["content"] = t.text
	}
	if returnsReasoning(req.body) {
		m["reasoning_content"] = strings.TrimSpace(t.reasoning + " Onward.")
	}
	for _, c := range t.calls {
		function := object{"name": c.tool, "arguments": encode(c.input)}
		m["tool_calls"] = append(m.list("tool_calls"), object{"id": c.id, "type": "function", "function": function})
		finish = "tool_calls"
	}
	output := u.output + u.reasoning
	return object{
		"id": fmt.Sprint("chatcmpl-", t.step), "object": "chat.completion", "created": 1, "model": req.body["model"],
		"choices": []object{{"index": 0, "message": m, "finish_reason": finish}},
		"usage": object{
			"prompt_tokens": u.input, "prompt_tokens_details": object{"cached_tokens": u.cached},
			"completion_tokens": output, "completion_tokens_details": object{"reasoning_tokens": u.reasoning},
			"total_tokens": u.input + output,
		},
	}
}

func (chat) events(req request, reply object) (events []event) {
	chunk := reply.with("object", "chat.completion.chunk")
	send := func(delta object, finish any) {
		choices := []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		events = append(events, event{data: encode(chunk.with("choices", choices).with("usage", nil))})
	}
	choice := reply.list("choices")[0]
	m := choice.obj("message")
	send(object{"role": "assistant"}, nil)
	for _, key := range []string{"reasoning_content", "content"} {
		if m.str(key) != "" {
			for _, piece := range halves(m.str(key)) {
				send(object{key: piece}, nil)
			}
		}
	}
	for i, c := range m.list("tool_calls") {
		function := c.obj("function")
		send(object{"tool_calls": []object{c.with("index", i).with("function", function.with("arguments", ""))}}, nil)
		for _, piece := range halves(function.str("arguments")) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, choice["finish_reason"])
	if req.body.obj("stream_options")["include_usage"] == true {
		events = append(events, event{data: encode(chunk.with("choices", []object{}))})
	}
	return append(events, event{data: "[DONE]"})
}

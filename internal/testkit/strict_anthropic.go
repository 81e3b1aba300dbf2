package testkit

import (
	"cmp"
	"fmt"
	"slices"
)

// anthropic is the Messages API.
type anthropic struct{}

// message is a run of messages of one role, which the API merges.
type message struct {
	role   string
	blocks []object
}

func (anthropic) read(body object) (request, error) {
	req := request{reserve: body.num("max_tokens"), system: texts(body.content("system"))}
	messages, err := merge(shown(body.list("messages")))
	if err == nil {
		messages, err = liveMessages(body, messages, &req)
	}
	if err != nil {
		return req, err
	}
	if err := cmp.Or(
		checkCacheMarks(body, messages), checkRoles(messages), checkText(messages),
		checkToolUse(messages), checkServerTools(messages), checkManualThinking(body, messages), checkImages(body, messages),
	); err != nil {
		return req, err
	}

	// The prefix that thinking is bound to leaves out earlier thinking, because that may be removed
	// from the front. Instead, each thinking block names the one before it, so that a gap is
	// noticed.
	bind := func(role string, b object, texts ...string) {
		req.add([]any{role, unmarked(b)}, texts...)
		req.prefix = seal(req.prefix, req.blocks[len(req.blocks)-1].identity)
	}
	for _, tool := range body.list("tools") {
		bind("tools", tool, encode(unmarked(tool)))
	}
	for _, b := range body.content("system") {
		bind("system", b, b.str("text"))
	}
	for i, m := range messages {
		for j, b := range m.blocks {
			req.marked = b["cache_control"] != nil
			switch b.str("type") {
			case "thinking":
				req.signed = true
				if err := checkThinking(b, &req, bindsThinking(body)); err != nil {
					return req, refuse("messages.%d.content.%d: %v", i, j, err)
				}
				req.add(b, b.str("thinking"))
			case "tool_use":
				bind(m.role, b, b.str("name"), encode(b["input"]))
			case "tool_result":
				output := joined(b.content("content"))
				if i == len(messages)-1 {
					req.results = append(req.results, output)
				} else if clearsResults(body) {
					req.cleared, output = req.cleared+Count(output), ""
				}
				bind(m.role, b, output)
			default:
				bind(m.role, b, b.str("text")+b.str("content"))
			}
		}
	}
	req.opening = append(texts(messages[0].blocks), req.summary)
	return req, nil
}

// shown leaves out the system messages that were cleared when the user next wrote.
func shown(list []object) (kept []object) {
	for i, m := range list {
		if m.str("clear_at") != "next_user_message" || !slices.ContainsFunc(list[i:], func(m object) bool { return m.str("role") == "user" }) {
			kept = append(kept, m)
		}
	}
	return kept
}

// clearsResults reports whether the server is to clear old results. This one keeps only the newest.
func clearsResults(body object) bool {
	return slices.ContainsFunc(body.obj("context_management").list("edits"), func(e object) bool { return e.str("type") == "clear_tool_uses_20250919" })
}

func merge(list []object) ([]message, error) {
	var messages []message
	for i, m := range list {
		role, blocks := m.str("role"), m.content("content")
		if len(blocks) == 0 {
			return nil, refuse("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		}
		if len(messages) == 0 || messages[len(messages)-1].role != role {
			messages = append(messages, message{role: role})
		}
		last := &messages[len(messages)-1]
		last.blocks = append(last.blocks, blocks...)
	}
	if len(messages) == 0 {
		return nil, refuse("messages: at least one message is required")
	}
	return messages, nil
}

// unmarked returns a block as it is without a cache mark.
func unmarked(b object) object {
	b = b.with("cache_control", nil)
	delete(b, "cache_control")
	return b
}

// overflow is as strict as the models before Claude 4.5, which count the reserve.
func (anthropic) overflow(input, reserve, window int) error {
	switch {
	case input > window:
		return refuse("prompt is too long: %d tokens > %d maximum", input, window)
	case input+reserve > window:
		return refuse("input length and `max_tokens` exceed context limit: %d + %d > %d, decrease input length or `max_tokens` and try again", input, reserve, window)
	}
	return nil
}

func (anthropic) refusal(err error) object {
	return object{"type": "error", "error": object{"type": "invalid_request_error", "message": err.Error()}}
}

func (anthropic) reply(req request, t turn, u usage) object {
	var content []object
	if req.body["thinking"] != nil && (t.reasoning != "" || thinksManually(req.body)) {
		signature := seal(t.reasoning) + "." + req.prefix + "." + req.lastSeal
		content = append(content, object{"type": "thinking", "thinking": t.reasoning, "signature": signature})
	}
	if t.text != "" {
		content = append(content, object{"type": "text", "text": t.text})
	}
	stop := "end_turn"
	for _, c := range t.calls {
		content = append(content, object{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.input})
		stop = "tool_use"
	}
	// Nearly all of a cached prompt is reported outside input_tokens.
	uncached := min(framing, u.input-u.cached)
	reply := object{
		"id": fmt.Sprint("msg_", t.step), "type": "message", "role": "assistant", "model": req.body["model"],
		"content": content, "stop_reason": stop,
		"usage": object{
			"input_tokens": uncached, "cache_read_input_tokens": u.cached,
			"cache_creation_input_tokens": u.input - u.cached - uncached, "output_tokens": u.output + u.reasoning,
		},
	}
	if req.cleared > 0 {
		reply["context_management"] = object{"applied_edits": []object{{"type": "clear_tool_uses_20250919", "cleared_input_tokens": req.cleared}}}
	}
	return reply
}

func (anthropic) events(_ request, reply object) (events []event) {
	send := func(name string, data object) { events = append(events, event{name, encode(data.with("type", name))}) }
	u := reply.obj("usage")
	send("message_start", object{"message": reply.with("content", []object{}).with("context_management", nil).with("stop_reason", nil).with("usage", u.with("output_tokens", 1))})
	for i, b := range reply.list("content") {
		start := func(empty object) { send("content_block_start", object{"index": i, "content_block": empty}) }
		deltas := func(kind, key string, pieces ...string) {
			for _, piece := range pieces {
				send("content_block_delta", object{"index": i, "delta": object{"type": kind, key: piece}})
			}
		}
		switch b.str("type") {
		case "thinking":
			start(b.with("thinking", "").with("signature", ""))
			deltas("thinking_delta", "thinking", halves(b.str("thinking"))...)
			deltas("signature_delta", "signature", b.str("signature"))
		case "compaction":
			start(b)
		case "text":
			start(b.with("text", ""))
			deltas("text_delta", "text", halves(b.str("text"))...)
		case "tool_use":
			start(b.with("input", object{}))
			deltas("input_json_delta", "partial_json", halves(encode(b["input"]))...)
		}
		send("content_block_stop", object{"index": i})
	}
	last := object{"output_tokens": u["output_tokens"]}
	if u["iterations"] != nil {
		last["iterations"] = u["iterations"]
	}
	send("message_delta", object{"delta": object{"stop_reason": reply["stop_reason"]}, "usage": last, "context_management": reply["context_management"]})
	send("message_stop", nil)
	return events
}

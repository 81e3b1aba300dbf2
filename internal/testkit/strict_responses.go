package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// responses is the Responses API, with nothing stored on the server. An item's id
// says what it came with: "msg_rs_7" and "fc_rs_7_0" came with the reasoning item
// "rs_7", and "fc_8_0" with none.
type responses struct{}

func (responses) read(body object) (request, error) {
	req := request{reserve: body.num("max_output_tokens"), system: []string{body.str("instructions")}}
	items := body.list("input")
	if text := body.str("input"); text != "" {
		items = []object{{"role": "user", "content": text}}
	}
	if len(items) == 0 {
		return req, refuse("Missing required parameter: 'input'.")
	}
	items, err := liveItems(body, items, &req)
	if err != nil {
		return req, err
	}
	req.opening = []string{req.summary}
	if err := cmp.Or(checkOutputs(items), checkReasoningItems(items)); err != nil {
		return req, err
	}
	req.add(body["tools"], encode(body["tools"]))
	req.add(req.system, req.system...)
	replied := false
	for i, item := range items {
		content, role := item.content("content"), item.str("role")
		req.signed = req.signed || item["encrypted_content"] != nil
		output := joined(item.content("output"))
		req.add(item, joined(content), joined(item.list("summary")), item.str("name"), item.str("arguments"), item.str("input"), output)
		switch {
		case item["tools"] != nil:
			req.add(item["tools"], encode(item["tools"]))
		case role != "" && (len(content) == 0 || slices.ContainsFunc(content, blankText)):
			return req, refuse("Invalid 'input[%d].content': it is empty.", i)
		case role == "assistant" && content[len(content)-1]["prompt_cache_breakpoint"] != nil:
			return req, refuse("Unknown parameter: 'input[%d].content[0].prompt_cache_breakpoint'.", i)
		case isSystem(role):
			req.system = append(req.system, texts(content)...)
		case role == "user":
			if !replied {
				req.opening = append(req.opening, texts(content)...)
			}
		case strings.HasSuffix(item.str("type"), "_call_output"):
			req.results = append(req.results, output)
		case !strings.HasPrefix(item.str("type"), "compaction"):
			replied, req.results = true, nil
		}
	}
	return req, nil
}

func blankText(part object) bool {
	return strings.HasSuffix(part.str("type"), "text") && blank(part.str("text"))
}

// checkOutputs pairs calls with outputs. Other items may stand between the two, and an async call
// need have no output yet.
func checkOutputs(items []object) error {
	var open, running []string
	for _, item := range items {
		switch id := item.str("call_id"); item.str("type") {
		case "function_call", "custom_tool_call":
			if open = append(open, id); item["async"] == true {
				running = append(running, id)
			}
		case "function_call_output", "custom_tool_call_output":
			at := slices.Index(open, id)
			if at < 0 {
				return refuse("No tool call found for function call output with call_id %s.", id)
			}
			open = slices.Delete(open, at, at+1)
		}
	}
	if open = slices.DeleteFunc(open, func(id string) bool { return slices.Contains(running, id) }); len(open) > 0 {
		return refuse("No tool output found for function call %s.", open[0])
	}
	return nil
}

func checkReasoningItems(items []object) error {
	seen := map[string]bool{}
	for i, item := range items {
		id := item.str("id")
		if id != "" && seen[id] {
			return refuse("Duplicate item found with id %s.", id)
		}
		seen[id] = true
		if item.str("type") != "reasoning" {
			if needed := reasoningOf(id); needed != "" && !seen[needed] {
				return refuse("Item '%s' of type '%s' was provided without its required 'reasoning' item: '%s'.", id, item.str("type"), needed)
			}
			continue
		}
		var next string
		if i+1 < len(items) {
			next = items[i+1].str("id")
		}
		if next == "" || item.str("encrypted_content") != seal(id)+seal(next) {
			if !strings.HasPrefix(item.str("encrypted_content"), seal(id)) {
				return apiError{"invalid_encrypted_content", fmt.Sprintf("The encrypted content for item %s could not be verified.", id)}
			}
			return refuse("Item '%s' of type 'reasoning' was provided without its required following item.", id)
		}
	}
	return nil
}

// reasoningOf returns the id of the reasoning item that an item came with, if any.
func reasoningOf(id string) string {
	if fields := strings.Split(id, "_"); len(fields) > 2 && fields[1] == "rs" {
		return "rs_" + fields[2]
	}
	return ""
}

func (responses) overflow(input, reserve, window int) error {
	if input+reserve > window {
		return apiError{contextLengthExceeded, "Your input exceeds the context window of this model. Please adjust your input and try again."}
	}
	return nil
}

func (responses) refusal(err error) object { return chat{}.refusal(err) }

func (responses) reply(req request, t turn, u usage) object {
	group := fmt.Sprint(t.step)
	if t.reasoning != "" {
		group = "rs_" + group
	}
	var items []object
	if t.text != "" {
		content := []object{{"type": "output_text", "text": t.text, "annotations": []object{}}}
		items = append(items, object{"type": "message", "id": "msg_" + group, "role": "assistant", "status": "completed", "content": content})
	}
	for i, c := range t.calls {
		items = append(items, object{
			"type": "function_call", "id": fmt.Sprintf("fc_%s_%d", group, i), "status": "completed",
			"call_id": c.id, "name": c.tool, "arguments": encode(c.input),
		})
	}
	if t.reasoning != "" {
		items = slices.Insert(items, 0, object{
			"type": "reasoning", "id": group, "summary": []object{{"type": "summary_text", "text": t.reasoning}},
			"encrypted_content": seal(group) + seal(items[0].str("id")),
		})
	}
	output := u.output + u.reasoning
	return object{
		"id": fmt.Sprint("resp_", t.step), "object": "response", "created_at": 1, "model": req.body["model"],
		"status": "completed", "output": items,
		"usage": object{
			"input_tokens": u.input, "input_tokens_details": object{"cached_tokens": u.cached},
			"output_tokens": output, "output_tokens_details": object{"reasoning_tokens": u.reasoning},
			"total_tokens": u.input + output,
		},
	}
}

func (responses) events(_ request, reply object) (events []event) {
	send := func(name string, data object) {
		events = append(events, event{name, encode(data.with("type", name).with("sequence_number", len(events)))})
	}
	send("response.created", object{"response": reply.with("status", "in_progress").with("output", []object{}).with("usage", nil)})
	for i, item := range reply.list("output") {
		at := object{"output_index": i}
		stream := func(empty object, name, text string) {
			send("response.output_item.added", at.with("item", empty))
			for _, piece := range halves(text) {
				send(name, at.with("item_id", item["id"]).with("delta", piece))
			}
		}
		switch item.str("type") {
		case "reasoning":
			stream(item.with("summary", []object{}), "response.reasoning_summary_text.delta", joined(item.list("summary")))
		case "message":
			stream(item.with("content", []object{}), "response.output_text.delta", joined(item.list("content")))
		case "function_call":
			stream(item.with("arguments", ""), "response.function_call_arguments.delta", item.str("arguments"))
		}
		send("response.output_item.done", at.with("item", item))
	}
	send("response.completed", object{"response": reply})
	return events
}

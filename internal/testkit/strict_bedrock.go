package testkit

import (
	"encoding/base64"
	"strings"
)

// invoke is Anthropic's format on Bedrock's invoke routes, where the path names the model.
type invoke struct {
	anthropic
	model string
}

func (f invoke) read(body object) (request, error) {
	for _, key := range []string{"model", "stream"} {
		if body[key] != nil {
			return request{}, refuse("%s: Extra inputs are not permitted", key)
		}
	}
	if body.str("anthropic_version") == "" {
		return request{}, refuse("anthropic_version: Field required")
	}
	body = body.with("model", f.model)
	req, err := f.anthropic.read(body)
	req.body = body
	return req, err
}

func (invoke) refusal(err error) object { return converse{}.refusal(err) }

func (f invoke) events(req request, reply object) []event {
	events := f.anthropic.events(req, reply)
	for i, e := range events {
		events[i] = event{"chunk", encode(object{"bytes": base64.StdEncoding.EncodeToString([]byte(e.data))})}
	}
	return events
}

// converse is Bedrock's Converse API in front of a Claude model. Like Bedrock, it checks its own
// rules and then hands a translation to the model, whose rules apply too.
type converse struct{ model string }

func (f converse) read(body object) (request, error) {
	config := body.obj("toolConfig")
	var messages []object
	for i, m := range body.list("messages") {
		switch {
		case i == 0 && m.str("role") != "user":
			return request{}, refuse("A conversation must start with a user message.")
		case i > 0 && m["role"] == messages[i-1]["role"]:
			return request{}, refuse("A conversation must alternate between user and assistant roles.")
		}
		blocks, err := translateBlocks(m.list("content"))
		if err != nil {
			return request{}, refuse("messages.%d.content: %v", i, err)
		}
		if config == nil && len(field(message{blocks: blocks}, "tool_use", "id")) > 0 {
			return request{}, refuse("The toolConfig field must be defined when using toolUse and toolResult content blocks.")
		}
		messages = append(messages, object{"role": m["role"], "content": blocks})
	}
	system, err := translateBlocks(body.list("system"))
	if err != nil {
		return request{}, refuse("system: %v", err)
	}
	translated := object{
		"model": f.model, "max_tokens": body.obj("inferenceConfig")["maxTokens"], "thinking": body.obj("additionalModelRequestFields")["thinking"],
		"system": system, "tools": config.list("tools"), "messages": messages,
	}
	req, err := anthropic{}.read(translated)
	req.body = translated
	return req, err
}

// translateBlocks turns Converse's blocks into Anthropic's.
func translateBlocks(blocks []object) (out []object, err error) {
	for _, b := range blocks {
		if len(b) != 1 {
			return nil, refuse("a content block must set exactly one key")
		}
		switch use, result, thought := b.obj("toolUse"), b.obj("toolResult"), b.obj("reasoningContent").obj("reasoningText"); {
		case b["cachePoint"] != nil && len(out) == 0:
			return nil, refuse("There is nothing available to cache.")
		case b["cachePoint"] != nil:
			out[len(out)-1]["cache_control"] = b["cachePoint"]
		case b["text"] != nil:
			out = append(out, object{"type": "text", "text": b["text"]})
		case use != nil:
			out = append(out, object{"type": "tool_use", "id": use["toolUseId"], "name": use["name"], "input": use["input"]})
		case thought != nil:
			out = append(out, object{"type": "thinking", "thinking": thought["text"], "signature": thought["signature"]})
		case result != nil:
			content, err := translateResult(result)
			if err != nil {
				return nil, err
			}
			out = append(out, object{"type": "tool_result", "tool_use_id": result["toolUseId"], "content": content})
		default:
			out = append(out, b.with("type", "other"))
		}
	}
	return out, nil
}

func translateResult(result object) ([]object, error) {
	if _, isList := result["content"].([]any); !isList {
		return nil, refuse("toolResult.content must be a list")
	}
	content, err := translateBlocks(result.list("content"))
	if err != nil {
		return nil, err
	}
	if len(content) == 0 && result.str("status") == "error" {
		return nil, refuse("toolResult.content cannot be empty when the status is error")
	}
	return content, checkText([]message{{blocks: content}})
}

// overflow gives no figures, as Bedrock often does not.
func (converse) overflow(input, reserve, window int) error {
	if input+reserve > window {
		return refuse("Input is too long for requested model.")
	}
	return nil
}

func (converse) refusal(err error) object {
	return object{"__type": "ValidationException", "message": err.Error()}
}

func (converse) reply(req request, t turn, u usage) object {
	reply := anthropic{}.reply(req, t, u)
	var content []object
	for _, b := range reply.list("content") {
		switch b.str("type") {
		case "thinking":
			content = append(content, object{"reasoningContent": object{"reasoningText": object{"text": b["thinking"], "signature": b["signature"]}}})
		case "text":
			content = append(content, object{"text": b["text"]})
		case "tool_use":
			content = append(content, object{"toolUse": object{"toolUseId": b["id"], "name": b["name"], "input": b["input"]}})
		}
	}
	counts := reply.obj("usage")
	return object{
		"output": object{"message": object{"role": "assistant", "content": content}}, "stopReason": reply["stop_reason"],
		"usage": object{
			"inputTokens": counts["input_tokens"], "outputTokens": counts["output_tokens"], "totalTokens": u.input + u.output + u.reasoning,
			"cacheReadInputTokens": counts["cache_read_input_tokens"], "cacheWriteInputTokens": counts["cache_creation_input_tokens"],
		},
		"metrics": object{"latencyMs": 1},
	}
}

func (converse) events(_ request, reply object) (events []event) {
	// Bedrock pads each event with a member of no meaning.
	send := func(name string, data object) {
		events = append(events, event{name, encode(data.with("p", strings.ToLower(name)))})
	}
	send("messageStart", object{"role": "assistant"})
	for i, b := range reply.obj("output").obj("message").list("content") {
		delta := func(key string, value any) {
			send("contentBlockDelta", object{"contentBlockIndex": i, "delta": object{key: value}})
		}
		switch use, thought := b.obj("toolUse"), b.obj("reasoningContent").obj("reasoningText"); {
		case thought != nil:
			delta("reasoningContent", object{"text": thought["text"]})
			delta("reasoningContent", object{"signature": thought["signature"]})
		case use != nil:
			send("contentBlockStart", object{"contentBlockIndex": i, "start": object{"toolUse": object{"toolUseId": use["toolUseId"], "name": use["name"]}}})
			for _, piece := range halves(encode(use["input"])) {
				delta("toolUse", object{"input": piece})
			}
		default:
			for _, piece := range halves(b.str("text")) {
				delta("text", piece)
			}
		}
		send("contentBlockStop", object{"contentBlockIndex": i})
	}
	send("messageStop", object{"stopReason": reply["stopReason"]})
	send("metadata", object{"usage": reply["usage"], "metrics": reply["metrics"]})
	return events
}

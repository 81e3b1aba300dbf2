package testkit

import (
	"slices"
	"strings"
)

// bindsThinking reports whether the model binds thinking blocks to their prefix.
func bindsThinking(body object) bool {
	return strings.Contains(body.str("model"), "-5-5") || strings.Contains(body.str("model"), "fable-5-1")
}

// checkThinking verifies a block's signature, which holds the seals of its own
// text, of its prefix, and of the thinking block before it.
func checkThinking(b object, req *request, bound bool) error {
	seals := strings.Split(b.str("signature"), ".")
	if len(seals) != 3 || seals[0] != seal(b.str("thinking")) {
		return refuse("`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.")
	}
	if bound && (seals[1] != req.prefix || req.lastSeal != "" && seals[2] != req.lastSeal) {
		return refuse("Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
	}
	req.lastSeal = seal(b.str("signature"))
	return nil
}

func thinksManually(body object) bool { return body.obj("thinking").str("type") == "enabled" }

// checkManualThinking requires the turn in progress to begin with a thinking block.
func checkManualThinking(body object, messages []message) error {
	if !thinksManually(body) {
		return nil
	}
	first := -1
	for i, m := range messages {
		switch {
		case m.role == "user" && len(field(m, "tool_result", "tool_use_id")) == 0:
			first = -1
		case m.role == "assistant" && first < 0:
			first = i
		}
	}
	if first >= 0 && !isThinking(messages[first].blocks[0]) {
		return refuse("messages.%d.content.0.type: When `thinking` is enabled, a final `assistant` message must start with a thinking block.", first)
	}
	return nil
}

// checkImages allows 100 images, and 600 on the models that have a window of a million tokens.
func checkImages(body object, messages []message) error {
	images, limit := 0, 600
	if strings.Contains(body.str("model"), "-4-5") {
		limit = 100
	}
	for _, m := range messages {
		images += len(field(m, "image", "type"))
	}
	if images > limit {
		return refuse("Too much media: 0 document pages + %d images > %d", images, limit)
	}
	return nil
}

func isThinking(b object) bool { return strings.HasSuffix(b.str("type"), "thinking") }

func checkRoles(messages []message) error {
	for i, m := range messages {
		switch {
		case m.role != "user" && m.role != "assistant" && m.role != "system":
			return refuse("messages.%d: unexpected role %q", i, m.role)
		case i == 0 && m.role != "user":
			return refuse("messages.0: the first message must use the user role")
		case m.role == "system" && (messages[i-1].role != "user" || i+1 < len(messages) && messages[i+1].role != "assistant"):
			return refuse("messages.%d: a system message must follow a user turn, and precede an assistant turn or end the list", i)
		case m.role == "assistant" && i == len(messages)-1:
			return refuse("This model does not support assistant message prefill. The conversation must end with a user message.")
		}
	}
	return nil
}

func checkText(messages []message) error {
	for _, m := range messages {
		for _, text := range field(m, "text", "text") {
			if text == "" {
				return refuse("messages: text content blocks must be non-empty")
			}
			if blank(text) {
				return refuse("messages: text content blocks must contain non-whitespace text")
			}
		}
	}
	return nil
}

// field lists one field of a message's blocks of one type.
func field(m message, blockType, key string) (values []string) {
	for _, b := range m.blocks {
		if b.str("type") == blockType {
			values = append(values, b.str(key))
		}
	}
	return values
}

func checkToolUse(messages []message) error {
	var open []string
	used := map[string]bool{}
	for i, m := range messages {
		for j, b := range m.blocks {
			if b.str("type") != "tool_result" {
				continue
			}
			at := slices.Index(open, b.str("tool_use_id"))
			if at < 0 || m.role != "user" {
				return refuse("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s", i, j, b.str("tool_use_id"))
			}
			if j > 0 && m.blocks[j-1].str("type") != "tool_result" {
				return refuse("messages.%d.content.%d: `tool_result` blocks must come first in their message", i, j)
			}
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			return refuse("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s", i-1, strings.Join(open, ", "))
		}
		open = field(m, "tool_use", "id")
		for _, id := range open {
			if used[id] {
				return refuse("messages.%d: `tool_use` ids must be unique", i)
			}
			used[id] = true
		}
	}
	return nil
}

// checkServerTools pairs a use with its result by id alone, because the result may be in a later
// message.
func checkServerTools(messages []message) error {
	var used []string
	for i, m := range messages {
		used = append(used, field(m, "server_tool_use", "id")...)
		for _, b := range m.blocks {
			if strings.HasSuffix(b.str("type"), "_tool_result") && !slices.Contains(used, b.str("tool_use_id")) {
				return refuse("messages.%d: each `%s` block must have a corresponding `server_tool_use` block before it", i, b.str("type"))
			}
		}
	}
	return nil
}

func checkCacheMarks(body object, messages []message) error {
	blocks := slices.Concat(body.list("tools"), body.list("system"))
	for _, m := range messages {
		for _, b := range m.blocks {
			blocks = append(append(blocks, b.list("content")...), b)
		}
	}
	marks, short := 0, false
	for _, b := range append(blocks, body) { // A mark on the body is the automatic one.
		mark := b.obj("cache_control")
		switch {
		case mark == nil:
			continue
		case isThinking(b):
			return refuse("cache_control cannot be set on a thinking block")
		case short && mark.str("ttl") == "1h":
			return refuse("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")
		}
		marks, short = marks+1, mark.str("ttl") != "1h"
	}
	if marks > 4 {
		return refuse("A maximum of 4 blocks with cache_control may be provided. Found %d.", marks)
	}
	return nil
}

package testkit

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// edit changes a request in place. Paths are keys and indexes, joined by dots.
type edit func(body object)

func find(body object, path string) (parent object, key string) {
	keys := strings.Split(path, ".")
	for len(keys) > 1 {
		if i, err := strconv.Atoi(keys[1]); err == nil {
			body, keys = body.list(keys[0])[i], keys[2:]
		} else {
			body, keys = body.obj(keys[0]), keys[1:]
		}
	}
	return body, keys[0]
}

func set(path string, value any) edit {
	return func(body object) {
		parent, key := find(body, path)
		parent[key] = value
	}
}

func splice(path string, from, to int, added ...object) edit {
	return func(body object) {
		parent, key := find(body, path)
		parent[key] = slices.Replace(parent.list(key), from, to, added...)
	}
}

func remove(path string, from, to int) edit            { return splice(path, from, to) }
func insert(path string, at int, added ...object) edit { return splice(path, at, at, added...) }

func all(edits ...edit) edit {
	return func(body object) {
		for _, e := range edits {
			e(body)
		}
	}
}

func said(role, text string) object { return object{"role": role, "content": text} }
func text(s string) object          { return object{"type": "text", "text": s} }

// rule is an edit and the error that it must cause. No error means that it is allowed.
type rule struct {
	name string
	edit edit
	want string
}

func (h harness) check(t *testing.T, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			p, body := h.play(t)
			r.edit(body)
			status, reply := h.post(t, p, body)
			if r.want == "" {
				assert.Equal(t, http.StatusOK, status, reply)
				return
			}
			require.Equal(t, http.StatusBadRequest, status)
			message := complaint(reply)
			assert.Contains(t, message, r.want)
			assert.Equal(t, []Rejection{{Step: 5, Message: message, Body: encode(body)}}, p.Log().Rejections)
		})
	}
}

// The messages are the task and five pairs. All replies but the fourth begin with thinking.
func TestAnthropicRules(t *testing.T) {
	const bound = "The block is bound to a different conversation"
	mark, hour := object{"type": "ephemeral"}, object{"type": "ephemeral", "ttl": "1h"}
	markResult := func(i int, m object) edit { return set("messages."+strconv.Itoa(i)+".content.0.cache_control", m) }
	fourMarks := all(markResult(2, hour), markResult(4, mark), markResult(6, mark), markResult(8, mark))
	unthink := func(i int) edit { return remove("messages."+strconv.Itoa(i)+".content", 0, 1) }
	noThinking := all(unthink(1), unthink(3), unthink(5), unthink(9))
	manual := all(set("model", "claude-sonnet-4-5"), set("thinking.type", "enabled"))
	images := slices.Repeat([]object{{"type": "image"}}, 101)
	claude.check(t, []rule{
		{"no messages", remove("messages", 0, 11), "at least one message"},
		{"call without result", remove("messages.10.content", 1, 2), "ids were found without `tool_result` blocks immediately after"},
		{"result without call", remove("messages", 1, 2), "unexpected `tool_use_id`"},
		{"text before results", insert("messages.10.content", 0, text("Note")), "must come first"},
		{"text after results", insert("messages.10.content", 3, text("Note")), ""},
		{"repeated id", set("messages.3.content.1.id", "call_1_0"), "ids must be unique"},
		{"assistant first", remove("messages", 0, 1), "first message"},
		{"unknown role", set("messages.2.role", "tool"), "unexpected role"},
		{"prefill", insert("messages", 11, said("assistant", "So")), "does not support assistant message prefill"},
		{"system after assistant", insert("messages", 2, said("system", "Hurry")), "a system message must follow"},
		{"cleared system message", insert("messages", 3, said("system", strings.Repeat("Hurry. ", 20_000)).with("clear_at", "next_user_message")), ""},
		{"101 images", all(noThinking, insert("messages.10.content", 3, images...)), ""},
		{"101 images in a small window", all(manual, insert("messages.10.content", 3, images...)), "Too much media"},
		{"empty message", insert("messages", 11, said("user", "")), "must have non-empty content"},
		{"empty text", insert("messages.10.content", 3, text("")), "must be non-empty"},
		{"blank text", insert("messages.10.content", 3, text(" \n")), "non-whitespace"},
		{"server result alone", insert("messages.9.content", 1, object{"type": "web_search_tool_result", "tool_use_id": "s"}), "must have a corresponding `server_tool_use`"},
		{"four marks", fourMarks, ""},
		{"four marks and the automatic one", all(fourMarks, set("cache_control", mark)), "A maximum of 4 blocks"},
		{"long mark after short", all(markResult(2, mark), markResult(4, hour)), "must not come after"},
		{"mark on thinking", markResult(1, mark), "cannot be set on a thinking block"},
		{"edited thinking", set("messages.9.content.0.thinking", "Other"), "cannot be modified"},
		{"edited result", set("messages.2.content.0.content", "cut"), bound},
		{"dropped step", remove("messages", 1, 3), bound},
		{"summary before the tail", set("messages.0.content", []object{text(task), text("Summary")}), bound},
		{"changed system", set("system", []object{text(system), text("More")}), bound},
		{"changed tools", set("tools.0.description", "Reads"), bound},
		{"thinking gone from the middle", unthink(3), bound},
		{"thinking gone from the front", all(unthink(1), unthink(3)), ""},
		{"string written as a block", set("messages.0.content", []object{text(task)}), ""},
		{"dropped step and no thinking", all(noThinking, remove("messages", 1, 3)), ""},
		{"manual thinking kept", all(manual, remove("messages", 1, 3)), ""},
		{"manual thinking removed", all(manual, noThinking), "must start with a thinking block"},
		{"no room for the reply", set("max_tokens", 15_999), "input length and `max_tokens` exceed context limit"},
		{"lost system", all(noThinking, set("system", nil)), "system prompt is missing"},
		{"lost task", all(noThinking, set("messages.0.content", "Summary")), "first user input is missing"},
		{"cut newest result", set("messages.10.content.2.content", "cut"), "newest result"},
	})
}

// The messages are the system prompt, the task, four pairs, and a reply with three results.
func TestChatRules(t *testing.T) {
	deepseek.check(t, []rule{
		{"call without result", remove("messages", 3, 4), "must be followed by tool messages"},
		{"last call without result", remove("messages", 13, 14), "must be followed by tool messages"},
		{"result without call", remove("messages", 2, 3), "must be a response to a preceeding message"},
		{"repeated id", set("messages.10.tool_calls.1.id", "call_5_0"), "Duplicate value"},
		{"empty reply", insert("messages", 14, said("assistant", ""), said("user", "Go on")), "'content' is required"},
		{"empty calls", set("messages.1.tool_calls", []object{}), "empty array"},
		{"blank text", set("messages.3.content", " "), "text part is empty"},
		{"image in a result", set("messages.3.content", []object{{"type": "image_url"}}), "only text"},
		{"sliced arguments", set("messages.2.tool_calls.0.function.arguments", `{"pa`), "invalid function arguments"},
		{"lost reasoning", set("messages.2.reasoning_content", nil), "must be passed back"},
		{"unknown role", set("messages.1.role", "human"), "invalid value"},
		{"assistant last", insert("messages", 14, said("assistant", "So")), "Expected last role"},
		{"user after tool", insert("messages", 4, said("user", "Summary")), "Unexpected role 'user' after role 'tool'"},
		{"two user messages", insert("messages", 2, said("user", "Summary")), "must alternate"},
		{"second system message", insert("messages", 1, said("system", "Summary")), "must be at the beginning"},
		{"no user", remove("messages", 1, 2), "No user query"},
		{"no room for the reply", set("max_completion_tokens", 15_999), "15999 in the completion"},
		{"summary beside the task", set("messages.1.content", []object{text(task), text("Summary")}), ""},
		{"lost system", remove("messages", 0, 1), "system prompt is missing"},
		{"lost task", set("messages.1.content", "Summary"), "first user input is missing"},
		{"lost newest step", remove("messages", 10, 14), "newest result"},
	})
}

// The items are the task, then reasoning, call and output twice, then reasoning, message, call and output.
func TestResponsesRules(t *testing.T) {
	gpt.check(t, []rule{
		{"no input", set("input", nil), "Missing required parameter"},
		{"call without output", remove("input", 3, 4), "No tool output found"},
		{"async call without output", all(set("input.2.async", true), remove("input", 3, 4)), ""},
		{"breakpoint on a reply", set("input.8.content.0.prompt_cache_breakpoint", object{"mode": "explicit"}), "Unknown parameter"},
		{"output without call", remove("input", 1, 3), "No tool call found"},
		{"text between call and output", insert("input", 3, said("assistant", "Reading")), ""},
		{"reasoning without its call", remove("input", 2, 4), "without its required following item"},
		{"reasoning without its message", remove("input", 8, 9), "without its required following item"},
		{"call without its reasoning", remove("input", 1, 2), "without its required 'reasoning' item"},
		{"call without reasoning or id", all(set("input.2.id", nil), remove("input", 1, 2)), ""},
		{"dropped step", remove("input", 1, 4), ""},
		{"repeated id", set("input.4.id", "rs_1"), "Duplicate item"},
		{"edited encrypted content", set("input.1.encrypted_content", "other"), "could not be verified"},
		{"empty message", insert("input", 1, said("user", "")), "it is empty"},
		{"no room for the reply", set("max_output_tokens", 15_999), "exceeds the context window"},
		{"lost system", set("instructions", nil), "system prompt is missing"},
		{"lost task", remove("input", 0, 1), "first user input is missing"},
	})
}

// The contents are the task and five pairs. The first reply is a thought and a call.
func TestGeminiRules(t *testing.T) {
	turn := func(role string) object { return object{"role": role, "parts": []object{{"text": "Go on"}}} }
	unsigned := set("contents.1.parts.1.thoughtSignature", nil)
	flash.check(t, []rule{
		{"no contents", set("contents", nil), "not specified"},
		{"unknown role", set("contents.2.role", "tool"), "valid role"},
		{"empty content", set("contents.0.parts", []object{}), "must not be empty"},
		{"empty part", insert("contents.0.parts", 1, object{"text": ""}), "one initialized field"},
		{"two kinds in a part", set("contents.2.parts.0.text", "Note"), "one initialized field"},
		{"call first", remove("contents", 0, 1), "function call turn comes immediately after"},
		{"call after a model turn", insert("contents", 1, turn("model")), "function call turn comes immediately after"},
		{"response without call", remove("contents", 1, 2), "function response turn comes immediately after"},
		{"too few responses", remove("contents.10.parts", 0, 1), "number of function response parts"},
		{"nameless response", set("contents.2.parts.0.functionResponse.name", nil), "needs a name"},
		{"string as response", set("contents.2.parts.0.functionResponse.response", "cut"), "an object as its response"},
		{"unsigned call", unsigned, "missing a thought_signature"},
		{"unsigned call in an earlier turn", all(unsigned, insert("contents", 3, turn("user"))), ""},
		{"edited signed part", set("contents.1.parts.1.functionCall.args.path", "x"), "Invalid thought signature"},
		{"continuation of another request", set("continuationToken", "next"), "must repeat the request"},
		{"model last", insert("contents", 11, turn("model")), "ending with a model turn"},
		{"dropped step", remove("contents", 1, 3), ""},
		{"lost system", set("systemInstruction", nil), "system prompt is missing"},
		{"lost task", set("contents.0.parts.0.text", "Summary"), "first user input is missing"},
	})
}

func TestOllamaRules(t *testing.T) {
	qwen.check(t, []rule{
		{"a list for content", set("messages.1.content", []object{text(task)}), "of type string"},
		{"a string for arguments", set("messages.2.tool_calls.0.function.arguments", "{}"), "into a map"},
		{"a result of another tool", set("messages.3.tool_name", "other"), "must be a response to"},
		{"two user messages in a row", insert("messages", 2, said("user", "More.")), "must alternate"},
		{"a window of the request's own", set("options", object{"num_ctx": 20}), "exceeds the context length"},
		{"a step removed", remove("messages", 2, 4), ""},
	})
}

func TestBedrockRules(t *testing.T) {
	point := object{"cachePoint": object{"type": "default"}}
	conversing.check(t, []rule{
		{"the model first", remove("messages", 0, 1), "must start with a user message"},
		{"two user messages in a row", insert("messages", 1, object{"role": "user", "content": []object{{"text": "More."}}}), "must alternate"},
		{"a block with a type", insert("messages.0.content", 1, text("More.")), "exactly one key"},
		{"a string for a result", set("messages.2.content.0.toolResult.content", "cut"), "must be a list"},
		{"blank text in a result", set("messages.2.content.0.toolResult.content.0.text", ""), "must be non-empty"},
		{"an empty error", all(set("messages.2.content.0.toolResult.status", "error"), remove("messages.2.content.0.toolResult.content", 0, 1)), "cannot be empty"},
		{"no tools", set("toolConfig", nil), "toolConfig field must be defined"},
		{"a cache point first", insert("messages.0.content", 0, point), "nothing available to cache"},
		{"a cache point last", insert("messages.0.content", 1, point), ""},
		{"an edit before thinking", set("messages.2.content.0.toolResult.content.0.text", "cut"), "bound to a different conversation"},
	})
	invoking.check(t, []rule{
		{"a model in the body", set("model", "claude"), "Extra inputs"},
		{"no version", set("anthropic_version", nil), "Field required"},
	})
}

func TestCompactionRules(t *testing.T) {
	block := func(key string) object {
		return object{"type": "compaction", "content": "Summary", key: seal("Summary")}
	}
	alone := func(b object) object { return object{"role": "assistant", "content": []object{b}} }
	lenient := set("model", "claude-sonnet-4-5") // Its thinking is not bound to what comes before.
	asked := said("user", task)
	claude.check(t, []rule{
		{"a signed block first", all(lenient, insert("messages", 0, alone(block("signature")))), ""},
		{"a signed block later", insert("messages", 1, alone(block("signature"))), "compaction_block_misplaced"},
		{"an edited block", insert("messages", 0, alone(block("signature").with("content", "Other"))), "compaction_content_mismatch"},
		{"the task before a block", all(lenient, insert("messages", 3, alone(block("encrypted_content")))), "first user input is missing"},
		{"the task after a block", all(lenient, insert("messages", 3, alone(block("encrypted_content")), asked)), ""},
		{"a failed block", all(lenient, insert("messages", 3, alone(object{"type": "compaction", "content": nil}))), ""},
	})
	gpt.check(t, []rule{
		{"an early trigger", insert("input", 1, object{"type": "compaction_trigger"}), "must be the final input item"},
		{"a forged item", insert("input", 1, object{"type": "compaction", "encrypted_content": "x"}), "could not be verified"},
	})
}

package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/tokens"
)

const system, task = "Be careful.", "Survey the code."

// harness is the least that a client of one format must do.
type harness struct {
	path, history string
	start         object
	// step returns the entries that a reply and its results add to the history.
	step     func(reply object) []object
	input    func(reply object) int
	overflow string
}

var tools = []object{{"name": Tool}}

func output(arguments string) string {
	var args struct{ Path string }
	_ = json.Unmarshal([]byte(arguments), &args)
	return ReadFile(args.Path)
}

var claude = harness{
	path: "/v1/messages", history: "messages", overflow: `^prompt is too long: \d+ tokens > 20 maximum$`,
	start: object{
		"model": "claude-opus-5-5", "max_tokens": 100, "thinking": object{"type": "adaptive"},
		"system": system, "tools": tools, "messages": []object{{"role": "user", "content": task}},
	},
	step: func(reply object) []object {
		var results []object
		for _, b := range reply.list("content") {
			if b.str("type") == "tool_use" {
				results = append(results, object{"type": "tool_result", "tool_use_id": b["id"], "content": output(encode(b["input"]))})
			}
		}
		return []object{{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results}}
	},
	input: func(reply object) int {
		u := reply.obj("usage")
		return u.num("input_tokens") + u.num("cache_read_input_tokens") + u.num("cache_creation_input_tokens")
	},
}

var deepseek = harness{
	path: "/v1/chat/completions", history: "messages", overflow: `maximum context length is 20 tokens. However, your messages resulted in \d+ tokens`,
	start: object{
		"model": "deepseek-reasoner", "tools": tools,
		"messages": []object{{"role": "system", "content": system}, {"role": "user", "content": task}},
	},
	step: func(reply object) []object {
		entries := []object{reply.list("choices")[0].obj("message")}
		for _, c := range entries[0].list("tool_calls") {
			entries = append(entries, object{"role": "tool", "tool_call_id": c["id"], "content": output(c.obj("function").str("arguments"))})
		}
		return entries
	},
	input: func(reply object) int { return reply.obj("usage").num("prompt_tokens") },
}

var gpt = harness{
	path: "/v1/responses", history: "input", overflow: `^Your input exceeds the context window of this model\D+$`,
	start: object{"model": "gpt-5", "instructions": system, "tools": tools, "input": []object{{"role": "user", "content": task}}},
	step: func(reply object) []object {
		entries := reply.list("output")
		for _, item := range reply.list("output") {
			if item.str("type") == "function_call" {
				entries = append(entries, object{"type": "function_call_output", "call_id": item["call_id"], "output": output(item.str("arguments"))})
			}
		}
		return entries
	},
	input: func(reply object) int { return reply.obj("usage").num("input_tokens") },
}

var flash = harness{
	path: "/v1beta/models/gemini-3-flash:generateContent", history: "contents",
	overflow: `^The input token count \(\d+\) exceeds the maximum number of tokens allowed \(20\)`,
	start: object{
		"systemInstruction": object{"parts": []object{{"text": system}}}, "tools": tools,
		"contents": []object{{"role": "user", "parts": []object{{"text": task}}}},
	},
	step: func(reply object) []object {
		content := reply.list("candidates")[0].obj("content")
		var parts []object
		for _, part := range partsWith(content, "functionCall") {
			response := object{"output": output(encode(part.obj("functionCall")["args"]))}
			parts = append(parts, object{"functionResponse": object{"name": Tool, "response": response}})
		}
		return []object{content, {"role": "user", "parts": parts}}
	},
	input: func(reply object) int { return reply.obj("usageMetadata").num("promptTokenCount") },
}

var qwen = harness{
	path: "/api/chat", history: "messages", overflow: `^the input length exceeds the context length$`,
	start: deepseek.start.with("model", "qwen3").with("stream", false),
	step: func(reply object) []object {
		entries := []object{reply.obj("message")}
		for _, c := range entries[0].list("tool_calls") {
			entries = append(entries, object{"role": "tool", "tool_name": Tool, "content": output(encode(c.obj("function")["arguments"]))})
		}
		return entries
	},
	input: func(reply object) int { return reply.num("prompt_eval_count") },
}

var conversing = harness{
	path: "/model/us.anthropic.claude-opus-5-5/converse", history: "messages", overflow: `^Input is too long for requested model.$`,
	start: object{
		"system": []object{{"text": system}}, "toolConfig": object{"tools": tools},
		"additionalModelRequestFields": object{"thinking": object{"type": "adaptive"}},
		"messages":                     []object{{"role": "user", "content": []object{{"text": task}}}},
	},
	step: func(reply object) []object {
		m := reply.obj("output").obj("message")
		var results []object
		for _, b := range m.list("content") {
			if use := b.obj("toolUse"); use != nil {
				content := []object{{"text": output(encode(use["input"]))}}
				results = append(results, object{"toolResult": object{"toolUseId": use["toolUseId"], "content": content}})
			}
		}
		return []object{m, {"role": "user", "content": results}}
	},
	input: func(reply object) int {
		u := reply.obj("usage")
		return u.num("inputTokens") + u.num("cacheReadInputTokens") + u.num("cacheWriteInputTokens")
	},
}

var invoking = harness{
	path: "/model/us.anthropic.claude-opus-5-5/invoke", history: "messages", overflow: claude.overflow,
	start: claude.start.with("model", nil).with("anthropic_version", "bedrock-2023-05-31"), step: claude.step, input: claude.input,
}

var harnesses = map[string]harness{
	"anthropic": claude, "chat": deepseek, "responses": gpt, "gemini": flash, "ollama": qwen, "converse": conversing, "invoke": invoking,
}

// complaint returns the message of an error in any of the formats.
func complaint(reply object) string {
	return reply.obj("error").str("message") + reply.str("error") + reply.str("message")
}

func decode(t *testing.T, text string) (o object) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &o))
	return o
}

func (h harness) post(t *testing.T, p *Provider, body object) (int, object) {
	t.Helper()
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodPost, h.path, strings.NewReader(encode(body))))
	return w.Code, decode(t, w.Body.String())
}

// play returns a provider that has made five replies, the last with three
// calls, and the request that should come next.
func (h harness) play(t *testing.T) (*Provider, object) {
	t.Helper()
	p, body := NewProvider(Script{Window: 16_000, Steps: 5, System: system, Task: task}), h.start
	for range 5 {
		status, reply := h.post(t, p, body)
		require.Equal(t, http.StatusOK, status, reply)
		body = body.with(h.history, slices.Concat(body.list(h.history), h.step(reply)))
	}
	return p, decode(t, encode(body))
}

func TestPlaysTheScriptAndReportsUsage(t *testing.T) {
	for name, h := range harnesses {
		t.Run(name, func(t *testing.T) {
			p, body := h.play(t)
			_, reply := h.post(t, p, h.start.with("tools", nil).with("toolConfig", nil))
			assert.Contains(t, encode(reply), Summary)
			_, reply = h.post(t, p, body)
			assert.Contains(t, encode(reply), Done)
			want := Log{Replies: 6, Summaries: 1, Signed: 5, Peak: h.input(reply), SummaryInput: p.Log().SummaryInput}
			assert.Positive(t, want.SummaryInput)
			if name == "chat" || name == "ollama" {
				want.Signed = 0
			}
			assert.Equal(t, want, p.Log())
		})
	}
}

func TestRefusesWhatOverflows(t *testing.T) {
	for name, h := range harnesses {
		t.Run(name, func(t *testing.T) {
			status, reply := h.post(t, NewProvider(Script{Window: 20}), h.start)
			assert.Equal(t, http.StatusBadRequest, status)
			assert.Regexp(t, h.overflow, complaint(reply))
		})
	}
}

func TestCountsARewriteAndKeepsItsPlace(t *testing.T) {
	p, body := deepseek.play(t)
	remove("messages", 2, 10)(body)
	_, reply := deepseek.post(t, p, body)
	assert.Contains(t, encode(reply), Done)
	assert.Equal(t, 1, p.Log().Rewrites)
}

func TestCountsMoreThanO200k(t *testing.T) {
	var all strings.Builder
	for i := range files {
		all.WriteString(ReadFile(fmt.Sprintf("internal/part%d.go", i)))
	}
	ratio := float64(Count(all.String())) / float64(tokens.O200k().Count(all.String()))
	t.Logf("%d bytes, ratio %.3f", all.Len(), ratio)
	assert.InDelta(t, 1.2, ratio, 0.1)
}

package summarize_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

const key = "test/key+0123456789"

var request = winnow.SummaryRequest{System: "rules", User: "history", MaxTokens: 100}

// format holds one provider's side of an exchange. In finished and cutOff, %s is
// the text, which follows some thinking.
type format struct {
	provider                   winnow.Provider
	path, keyHeader, keyPrefix string
	request                    string
	finished, cutOff           string
	calls, refusals            []string
	// usage is the members of a reply that give the tokens of the input and of the output.
	usage string
}

var formats = []format{
	{
		provider: winnow.OpenAIChat, path: "/v1/chat/completions", keyHeader: "Authorization", keyPrefix: "Bearer ",
		request:  `{"model":"m","max_tokens":8292,"messages":[{"role":"system","content":"rules"},{"role":"user","content":"history"}]}`,
		finished: `{"choices":[{"finish_reason":"stop","message":{"reasoning_content":"hmm","content":%s,"refusal":null,"tool_calls":[],"function_call":null}}]}`,
		cutOff:   `{"choices":[{"finish_reason":"length","message":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":%s}]}}]}`,
		calls: []string{
			`{"choices":[{"finish_reason":"tool_calls","message":{"content":null,"tool_calls":[{"id":"c"}]}}]}`,
			`{"choices":[{"finish_reason":"stop","message":{"content":"Looking.","tool_calls":[{"id":"c"}]}}]}`,
		},
		refusals: []string{
			`{"choices":[{"finish_reason":"stop","message":{"content":null,"refusal":"No."}}]}`,
			`{"choices":[{"finish_reason":"content_filter","message":{"content":"Goal"}}]}`,
		},
		usage: `"usage":{"prompt_tokens":%d,"completion_tokens":%d}`,
	},
	{
		provider: winnow.OpenAIResponses, path: "/v1/responses", keyHeader: "Authorization", keyPrefix: "Bearer ",
		request: `{"model":"m","max_output_tokens":8292,"store":false,"instructions":"rules","input":[{"role":"user","content":"history"}]}`,
		finished: `{"status":"completed","error":null,"incomplete_details":null,"output":[
			{"type":"reasoning","content":[{"type":"reasoning_text","text":"hmm"}]},
			{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"One moment."}]},
			{"type":"message","content":[{"type":"output_text","text":%s}]}]}`,
		cutOff: `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"message","content":[{"type":"output_text","text":%s}]}]}`,
		calls:  []string{`{"status":"completed","output":[{"type":"function_call","name":"read","arguments":"{}"}]}`},
		refusals: []string{
			`{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`,
			`{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}`,
			`{"status":"cancelled","output":[]}`,
		},
		usage: `"usage":{"input_tokens":%d,"output_tokens":%d}`,
	},
	{
		provider: winnow.Anthropic, path: "/v1/messages", keyHeader: "X-Api-Key",
		request:  `{"model":"m","max_tokens":8292,"system":"rules","messages":[{"role":"user","content":"history"}]}`,
		finished: `{"stop_reason":"end_turn","content":[{"type":"thinking","thinking":"hmm","signature":"s"},{"type":"text","text":%s}]}`,
		cutOff:   `{"stop_reason":"max_tokens","content":[{"type":"text","text":%s}]}`,
		calls:    []string{`{"stop_reason":"tool_use","content":[{"type":"text","text":"Looking."},{"type":"tool_use","id":"c","name":"read","input":{}}]}`},
		refusals: []string{`{"stop_reason":"refusal","content":[{"type":"text","text":"Goal"}]}`},
		usage:    `"usage":{"input_tokens":%d,"output_tokens":%d}`,
	},
	{
		provider: winnow.Gemini, path: "/v1beta/models/m:generateContent", keyHeader: "X-Goog-Api-Key",
		request:  `{"generationConfig":{"maxOutputTokens":8292},"systemInstruction":{"parts":[{"text":"rules"}]},"contents":[{"role":"user","parts":[{"text":"history"}]}]}`,
		finished: `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"hmm","thought":true},{"text":%s,"thoughtSignature":"s"}]}}]}`,
		cutOff:   `{"candidates":[{"finishReason":"MAX_TOKENS","content":{"parts":[{"text":%s}]}}]}`,
		calls: []string{
			`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"read"}}]}}]}`,
			`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`,
		},
		refusals: []string{`{"promptFeedback":{"blockReason":"SAFETY"}}`, `{"candidates":[{"finishReason":"RECITATION"}]}`},
		usage:    `"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d}`,
	},
	{
		provider: winnow.Ollama, path: "/api/chat", keyHeader: "Authorization", keyPrefix: "Bearer ",
		request: `{"model":"m","options":{"num_predict":8292},"stream":false,"truncate":false,
			"messages":[{"role":"system","content":"rules"},{"role":"user","content":"history"}]}`,
		finished: `{"done":true,"done_reason":"stop","message":{"thinking":"hmm","content":%s}}`,
		cutOff:   `{"done":true,"done_reason":"length","message":{"content":%s}}`,
		calls:    []string{`{"done":true,"done_reason":"stop","message":{"content":"","tool_calls":[{"function":{"name":"read"}}]}}`},
		refusals: []string{`{"done":true,"done_reason":"unload","message":{"content":""}}`},
		usage:    `"prompt_eval_count":%d,"eval_count":%d`,
	},
	{
		provider: winnow.BedrockConverse, path: "/model/m/converse", keyHeader: "Authorization", keyPrefix: "Bearer ",
		request:  `{"inferenceConfig":{"maxTokens":8292},"system":[{"text":"rules"}],"messages":[{"role":"user","content":[{"text":"history"}]}]}`,
		finished: `{"stopReason":"end_turn","output":{"message":{"content":[{"reasoningContent":{"reasoningText":{"text":"hmm"}}},{"text":%s}]}}}`,
		cutOff:   `{"stopReason":"max_tokens","output":{"message":{"content":[{"text":%s}]}}}`,
		calls:    []string{`{"stopReason":"tool_use","output":{"message":{"content":[{"toolUse":{"name":"read"}}]}}}`, `{"stopReason":"malformed_tool_use"}`},
		refusals: []string{`{"stopReason":"guardrail_intervened","output":{"message":{"content":[{"text":"Sorry."}]}}}`},
		usage:    `"usage":{"inputTokens":%d,"outputTokens":%d}`,
	},
}

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	for _, f := range formats {
		t.Run(string(f.provider), func(t *testing.T) { test(t, f) })
	}
}

// fill puts a text into a reply's template.
func fill(template, text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return fmt.Sprintf(template, quoted)
}

// answer sends a status, a body and pairs of header name and value.
func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (f format) says(text string) http.HandlerFunc { return answer(200, fill(f.finished, text)) }

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func breakConnection(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

type received struct {
	uri, body string
	header    http.Header
}

// script answers each request with its next handler, and then with the last again.
type script struct {
	handlers []http.HandlerFunc
	mu       sync.Mutex
	received []received
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	handler := s.handlers[min(len(s.received), len(s.handlers)-1)]
	s.received = append(s.received, received{r.URL.RequestURI(), string(body), r.Header})
	s.mu.Unlock()
	handler(w, r)
}

func (s *script) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// serve starts a loopback server, and returns a client of it that does not retry.
func (f format) serve(t *testing.T, handlers ...http.HandlerFunc) (summarize.Client, *script) {
	s := &script{handlers: handlers}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return summarize.Client{Provider: f.provider, Model: "m", BaseURL: server.URL, APIKey: key, Retries: -1}, s
}

// RoundTrip serves a request with no socket, so that a test can run on a fake clock.
func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (f format) inMemory(handlers ...http.HandlerFunc) (summarize.Client, *script) {
	s := &script{handlers: handlers}
	return summarize.Client{Provider: f.provider, Model: "m", BaseURL: "http://127.0.0.1", HTTPClient: &http.Client{Transport: s}}, s
}

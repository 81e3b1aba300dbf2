package transport_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

const buried = "The spare key is under pot 4127."

// lookingBack is a history too long for a window of 4,000 tokens, with a detail that no digest keeps.
func lookingBack(steps int) []winnow.Message {
	messages := []winnow.Message{winnow.User("Search the garden.")}
	for n := range steps {
		id, weeds := fmt.Sprint("c", n), strings.Repeat(fmt.Sprintf("There are only weeds in bed %d.\n", n), 30)
		if n == 1 {
			weeds += buried + "\n" + weeds
		}
		messages = append(messages, winnow.Assistant("", winnow.Call(id, "dig", fmt.Sprintf(`{"bed":%d}`, n))), winnow.ToolResult(id, weeds))
	}
	return messages
}

func bodyWith(t *testing.T, format winnow.Provider, frame string, messages []winnow.Message) []byte {
	t.Helper()
	b, err := wire.Decode([]byte(frame), &wire.Options{Format: format})
	require.NoError(t, err)
	body, err := b.Encode(slices.Concat(b.Prompt.Messages, messages))
	require.NoError(t, err)
	return body
}

func TestTheToolIsOfferedAndAnsweredInEveryFormat(t *testing.T) {
	const function = `{"name":"dig","parameters":{"type":"object"}}`
	for _, c := range []struct {
		format      winnow.Provider
		frame, want string
	}{
		{winnow.OpenAIChat, `{"messages":[],"tools":[{"type":"function","function":` + function + `}]}`, `}}},{"type":"function","function":{"name":"winnow_recall"`},
		{winnow.OpenAIChat, ` {"tools":null,"messages":[]}`, `"tools":[{"type":"function","function":{"name":"winnow_recall"`},
		{winnow.OpenAIResponses, `{"input":[],"tools":[ ]}`, `"tools":[{"type":"function","name":"winnow_recall"`},
		{winnow.OpenAIResponses, `{"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"dig"}]}]}]}`,
			`"name":"dig"},{"type":"function","name":"winnow_recall"`},
		{winnow.Anthropic, `{"max_tokens":100,"messages":[]}`, `{"tools":[{"name":"winnow_recall"`},
		{winnow.Gemini, `{"contents":[],"tools":[{"googleSearch":{}},{"functionDeclarations":[` + function + `]}]}`, function + `,{"name":"winnow_recall"`},
		{winnow.Gemini, `{"model":"m","request":{"contents":[]}}`, `"request":{"tools":[{"functionDeclarations":[{"name":"winnow_recall"`},
		{winnow.Ollama, `{"messages":[]}`, `{"tools":[{"type":"function","function":{"name":"winnow_recall"`},
		{winnow.BedrockConverse, `{"messages":[]}`, `{"toolConfig":{"tools":[{"toolSpec":{"name":"winnow_recall"`},
	} {
		fit := func(messages []winnow.Message) string {
			tr, err := transport.New(transport.Options{Window: 4000, OfferRecall: new(true)})
			require.NoError(t, err)
			call, err := tr.Fit(t.Context(), transport.Request{Body: bodyWith(t, c.format, c.frame, messages), Format: c.format})
			require.NoError(t, err)
			require.Equal(t, transport.Fitted, call.Event.Kind, call.Event.Err)
			_, err = wire.Decode(call.Body, &wire.Options{Format: c.format})
			require.NoError(t, err)
			return string(call.Body)
		}
		assert.NotContains(t, fit(lookingBack(2)), "winnow_recall", "nothing has been removed")
		long := lookingBack(30)
		sent := fit(long)
		assert.Contains(t, sent, c.want, c.frame)
		assert.NotContains(t, sent, buried)

		asked := append(long, winnow.Assistant("", winnow.Call("r", "winnow_recall", `{"search":"spare key"}`)))
		for _, result := range [][]winnow.Message{{winnow.ToolResult("r", "no such tool")}, nil} {
			sent = fit(slices.Concat(asked, result))
			assert.Contains(t, sent, buried, c.frame)
			assert.NotContains(t, sent, "no such tool")
		}
	}
}

// post sends a body as a client does, through a new transport, and returns what the provider got.
func post(t *testing.T, opts transport.Options, agent, path string, body []byte, reply string) string {
	t.Helper()
	var got []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got, _ = io.ReadAll(r.Body)
		fmt.Fprint(w, reply)
	}))
	defer server.Close()
	opts.Window, opts.Caller = 4000, func(*http.Request) string { return "gardener" }
	tr, err := transport.New(opts)
	require.NoError(t, err)
	req, err := http.NewRequestWithContext(transport.WithID(t.Context(), "garden"), http.MethodPost, server.URL+path, bytes.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("User-Agent", agent)
	resp, err := tr.RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, reply, string(text))
	return string(got)
}

const chatWithTools = `{"messages":[],"tools":[{"type":"function","function":{"name":"dig"}}]}`

func TestOnlyAKnownClientGetsTheToolUnasked(t *testing.T) {
	for _, c := range []struct {
		agent, frame string
		choice       *bool
		want         bool
	}{
		{"pi/1.11.0 (linux)", chatWithTools, nil, true},
		{"codex_exec/0.177.3", chatWithTools, nil, true},
		{"GeminiCLI/0.72.0/gemini-3", chatWithTools, nil, true},
		{"opencode/1.19.5", chatWithTools, nil, true},
		{"opencode/1.19.5", `{"messages":[]}`, nil, false},
		{"pi/1.11.0 (linux)", chatWithTools, new(false), false},
		{"OpenAI/Python 2.1", chatWithTools, nil, false},
		{"OpenAI/Python 2.1", chatWithTools, new(true), true},
	} {
		sent := post(t, transport.Options{OfferRecall: c.choice}, c.agent, "/v1/chat/completions", bodyWith(t, winnow.OpenAIChat, c.frame, lookingBack(30)), "{}")
		assert.Equal(t, c.want, strings.Contains(sent, "winnow_recall"), c)
		assert.Equal(t, c.want, strings.Contains(sent, "ref "), "references are cited only where they can be read: %v", c)
	}
}

func TestArgumentsThatTheClientDropsAreTakenFromTheReply(t *testing.T) {
	const start, end = `{\"search\":`, `\"spare key\"}`
	for _, c := range []struct {
		format      winnow.Provider
		path, frame string
		reply       string
	}{
		{winnow.OpenAIChat, "/v1/chat/completions", chatWithTools,
			`data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"r","function":{"name":"winnow_recall","arguments":"` + start + `"}}]}}]}` + "\n\n" +
				`data: {"choices":[{"delta":{"tool_calls":[{"index":1,"id":"d","function":{"name":"dig","arguments":"{}"}}]}}]}` + "\n\n" +
				`data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"` + end + `"}}]}}]}` + "\n\ndata: [DONE]\n\n"},
		{winnow.OpenAIChat, "/v1/chat/completions", chatWithTools,
			`{"choices":[{"message":{"tool_calls":[{"id":"r","function":{"name":"winnow_recall","arguments":"` + start + end + `"}}]}}]}`},
		{winnow.OpenAIResponses, "/v1/responses", `{"input":[],"tools":[{"type":"function","name":"dig"}]}`,
			"event: response.output_item.done\n" + `data: {"type":"response.output_item.done","item":{"id":"fc","call_id":"r","name":"winnow_recall","arguments":"` + start + end + `"}}` + "\n\n"},
		{winnow.Anthropic, "/v1/messages", `{"max_tokens":100,"messages":[],"tools":[{"name":"dig","input_schema":{}}]}`,
			`data: {"type":"content_block_start","index":1,"content_block":{"id":"r","name":"winnow_recall","input":{}}}` + "\r\n\r\n" +
				`data: {"type":"content_block_delta","index":1,"delta":{"partial_json":"` + start + end + `"}}` + "\r\n\r\n"},
		{winnow.Anthropic, "/v1/messages", `{"max_tokens":100,"messages":[],"tools":[{"name":"dig","input_schema":{}}]}`,
			`{"content":[{"type":"tool_use","id":"r","name":"winnow_recall","input":{"search":"spare key"}}]}`},
	} {
		// Each request goes through a new transport, as after a restart.
		opts := transport.Options{Conversation: winnow.Options{Store: store.NewMemory(0)}}
		post(t, opts, "opencode/1.19.5", c.path, bodyWith(t, c.format, c.frame, lookingBack(30)), c.reply)
		next := bodyWith(t, c.format, c.frame, append(lookingBack(30),
			winnow.Assistant("", winnow.Call("r", "invalid", `{"tool":"winnow_recall","error":"It is unavailable."}`)), winnow.ToolResult("r", "It is unavailable.")))
		sent := post(t, opts, "opencode/1.19.5", c.path, next, "{}")
		assert.Contains(t, sent, buried, c.reply)
		assert.NotContains(t, sent, "invalid")
		assert.Contains(t, post(t, transport.Options{}, "opencode/1.19.5", c.path, next, "{}"), "were lost on the way")
	}
}

package transport_test

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

func TestOllamasAndBedrocksRoutesAreRead(t *testing.T) {
	const (
		plain    = `{"messages":[{"role":"user","content":"Hi"}]}`
		converse = `{"messages":[{"role":"user","content":[{"text":"Hi"}]}]}`
		profile  = "arn:aws:bedrock:us-east-1:1:application-inference-profile"
	)
	r := newRig(t, transport.Options{}, nil)
	for _, c := range []struct {
		path, body string
		want       transport.Event
	}{
		{"/api/chat", plain, transport.Event{Kind: transport.Fitted, Format: winnow.Ollama}},
		{"/model/us.amazon.nova-pro-v1%3A0/converse", converse, transport.Event{Kind: transport.Fitted, Format: winnow.BedrockConverse, Model: "us.amazon.nova-pro-v1:0"}},
		{"/model/" + profile + "%2Fabc/converse-stream", converse, transport.Event{Kind: transport.Fitted, Format: winnow.BedrockConverse, Model: profile + "/abc"}},
		{"/model/anthropic.claude-x/invoke", plain, transport.Event{Kind: transport.Fitted, Format: winnow.Anthropic, Model: "anthropic.claude-x"}},
		{"/model/" + profile + "%2Fabc/invoke-with-response-stream", plain, transport.Event{Kind: transport.Fitted, Format: winnow.Anthropic, Model: profile + "/abc"}},
		// The profile turns out to hide a Nova model, whose body must not be taken for Anthropic's.
		{"/model/" + profile + "%2Fabc/invoke", converse, transport.Event{Kind: transport.Passed, Format: winnow.Anthropic, Model: profile + "/abc"}},
	} {
		r.do(r.request(t.Context(), c.path, []byte(c.body)))
		events := r.eventsOf()
		got := events[len(events)-1]
		assert.Equal(t, c.want, transport.Event{Kind: got.Kind, Format: got.Format, Model: got.Model}, c.path)
		assert.Equal(t, c.path, r.last().RequestURI)
		assert.Equal(t, c.body, r.last().body)
	}
}

func TestAModelRequestThatCannotBeReadIsReported(t *testing.T) {
	const vertex = "/v1beta1/projects/p/locations/l"
	for target, want := range map[string]string{
		"POST /v1beta/interactions":                                                      "Interactions",
		"POST /v1beta1%2Fprojects%2Fp%2Flocations%2Fl/interactions":                      "Interactions",
		"POST " + vertex + "/publishers/mistralai/models/mistral-large:streamRawPredict": "on Vertex AI",
		"POST " + vertex + "/endpoints/7:rawPredict":                                     "on Vertex AI",
		"POST /model/meta.llama4-scout/invoke":                                           "on Bedrock",
		"POST /v1/completions":                                                           "text completion",
		"POST /api/generate":                                                             "text completion",
		"POST /v2/chat":                                                                  "Cohere",
		"GET /v1/responses":                                                              "WebSocket",
		"GET /v1/realtime?model=m":                                                       "WebSocket",
		"GET /ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent": "WebSocket",

		"GET /notifications":                            "",
		"GET /v1beta/interactions":                      "",
		"POST /v1beta/interactions/abc/cancel":          "",
		"POST /model/amazon.titan-embed-text-v2/invoke": "",
		"POST /model/anthropic.claude-x/count-tokens":   "",
	} {
		var got *http.Request
		reply := &http.Response{Body: http.NoBody}
		r := newRig(t, transport.Options{Base: roundTripper(func(req *http.Request) (*http.Response, error) { got = req; return reply, nil })}, nil)
		method, path, _ := strings.Cut(target, " ")
		body := &spy{Reader: bytes.NewReader(newChat().body())}
		req := r.request(t.Context(), path, nil)
		if req.Method, req.Body = method, body; method == http.MethodGet {
			req.Header.Set("Upgrade", "websocket")
		}
		resp, err := r.RoundTrip(req)
		require.NoError(t, err)
		assert.Same(t, req, got, target)
		assert.Same(t, reply, resp, "an upgraded connection must stay writable")
		assert.Zero(t, body.reads.Load(), target)
		assert.NoError(t, resp.Body.Close())

		events := r.eventsOf()
		if want == "" {
			assert.Empty(t, events, target)
		} else if assert.Len(t, events, 1, target) {
			assert.Equal(t, transport.Passed, events[0].Kind)
			assert.ErrorIs(t, events[0].Err, errors.ErrUnsupported)
			assert.ErrorContains(t, events[0].Err, want)
		}
	}
}

package transport_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/summarize"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

// summaryWindow leaves enough in a fold to be worth a model's call.
const summaryWindow = 16_000

// summarizer answers anything with a summary, in every format at once.
func summarizer(w http.ResponseWriter, req *http.Request) {
	if strings.Contains(req.URL.Path, "/converse") { // Its "output" is not like that of Responses.
		fmt.Fprintf(w, `{"stopReason":"end_turn","output":{"message":{"content":[{"text":%q}]}}}`, testkit.Summary)
		return
	}
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%[1]q},"finish_reason":"stop"}],
		"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":%[1]q}]}],
		"content":[{"type":"text","text":%[1]q}],"stop_reason":"end_turn",
		"done":true,"message":{"content":%[1]q},
		"candidates":[{"content":{"parts":[{"text":%[1]q}]},"finishReason":"STOP"}]}`, testkit.Summary)
}

// talk returns a body that only a fold can bring within summaryWindow.
func talk(t *testing.T, format winnow.Provider) []byte {
	empty, err := wire.Decode([]byte(map[winnow.Provider]string{
		winnow.OpenAIChat: `{"messages":[]}`, winnow.OpenAIResponses: `{"input":[]}`,
		winnow.Anthropic: `{"messages":[]}`, winnow.Gemini: `{"contents":[]}`,
		winnow.Ollama: `{"messages":[]}`, winnow.BedrockConverse: `{"messages":[]}`,
	}[format]), &wire.Options{Format: format})
	require.NoError(t, err)
	messages := []winnow.Message{winnow.User("Think aloud.")}
	for i := range 60 {
		messages = append(messages, winnow.Assistant(strings.Repeat(fmt.Sprintf("This is thought %d of many. ", i), 50)), winnow.User("Go on."))
	}
	body, err := empty.Encode(messages)
	require.NoError(t, err)
	return body
}

func TestSummariesUseTheRequestsEndpointAndCredentials(t *testing.T) {
	const vertex = "/v1/projects/p/locations/l"
	for _, c := range []struct {
		format            winnow.Provider
		path, want, model string
	}{
		{winnow.OpenAIChat, chatPath, chatPath, "small"},
		{winnow.OpenAIChat, "/openai/deployments/big/chat/completions?api-version=1", "/openai/deployments/small/chat/completions?api-version=1", "small"},
		{winnow.OpenAIResponses, "/v1/responses", "/v1/responses", "small"},
		{winnow.Anthropic, "/v1/messages", "/v1/messages", "small"},
		{winnow.Anthropic, vertex + "/publishers/anthropic/models/big:streamRawPredict", vertex + "/publishers/anthropic/models/small:rawPredict", ""},
		{winnow.Gemini, "/v1beta/models/big:streamGenerateContent?alt=sse&key=k", "/v1beta/models/small:generateContent?key=k", ""},
		{winnow.Gemini, "/v1beta/tunedModels/mine:generateContent", "/v1beta/models/small:generateContent", ""},
		{winnow.Gemini, vertex + "/endpoints/7:generateContent", vertex + "/publishers/google/models/small:generateContent", ""},
		{winnow.Ollama, "/api/chat", "/api/chat", "small"},
		{winnow.BedrockConverse, "/model/arn:aws:bedrock:r:1:inference-profile%2Fbig/converse-stream", "/model/small/converse", ""},
		{winnow.Anthropic, "/model/anthropic.claude-big/invoke-with-response-stream", "/model/small/invoke", ""},
	} {
		r := newRig(t, transport.Options{Window: summaryWindow, SummaryModel: "small"}, summarizer)
		req := r.request(t.Context(), c.path, talk(t, c.format), "Authorization", "Bearer sesame")
		req.Host = "virtual.test"
		r.do(req)
		all := r.requests()
		require.Greater(t, len(all), 1, c.path)
		for _, summary := range all[:len(all)-1] {
			assert.Equal(t, c.want, summary.RequestURI)
			assert.Equal(t, "virtual.test", summary.Host)
			assert.Equal(t, "Bearer sesame", summary.Header.Get("Authorization"))
			assert.Equal(t, c.model, gjson.Get(summary.body, "model").Str)
			assert.Equal(t, c.format == winnow.Anthropic && c.model == "", gjson.Get(summary.body, "anthropic_version").Exists())
		}
		assert.Contains(t, r.last().body, testkit.Summary)
		assert.Len(t, r.eventsOf(), 1, "summaries do not go through the transport")
	}
}

// recorder is a store that notes all that it is given.
type recorder struct {
	store.Memory
	to io.Writer
}

func (r *recorder) Swap(ctx context.Context, id string, old, next []byte) error {
	fmt.Fprintln(r.to, id, string(next))
	return r.Memory.Swap(ctx, id, old, next)
}

func TestCredentialsServeOneRequestAndAreNeverKept(t *testing.T) {
	var kept strings.Builder
	r := newRig(t, transport.Options{
		Window: summaryWindow, SummaryModel: "small", Caller: func(*http.Request) string { return "ann" },
		Conversation: winnow.Options{
			Store: &recorder{to: &kept}, Logger: slog.New(slog.NewTextHandler(&kept, nil)),
			// The summary takes one call. A refusal would cancel parallel ones, which could then reach the server
			// after the requests have been counted below.
			Summarizers: winnow.Summarizers{Window: 100 * summaryWindow},
		},
	}, func(w http.ResponseWriter, req *http.Request) {
		http.Error(w, "Bad key: "+req.Header.Get("Authorization")+" for "+req.RequestURI, http.StatusUnauthorized)
	})
	ctx, body := transport.WithID(t.Context(), "one"), talk(t, winnow.OpenAIChat)
	r.do(r.request(ctx, chatPath+"?key=sesame-in-query", body, "Authorization", "Bearer sesame-in-header"))
	require.NotEmpty(t, r.report().Warnings)
	fmt.Fprintf(&kept, "%+v %v", r.eventsOf(), r.report().Warnings)
	assert.NotContains(t, kept.String(), "sesame")

	sent := len(r.requests())
	conversation, err := r.Conversation(ctx)
	require.NoError(t, err)
	decoded, err := wire.Decode([]byte(strings.ReplaceAll(string(body), "thought", "idea")), nil)
	require.NoError(t, err)
	res, err := conversation.Compact(ctx, decoded.Prompt, "")
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(res.Report.Warnings), "only while a request")
	assert.Len(t, r.requests(), sent)
}

func TestASummaryFollowsNoRedirectToAnotherHost(t *testing.T) {
	other := newRig(t, transport.Options{}, summarizer)
	r := newRig(t, transport.Options{Window: summaryWindow, SummaryModel: "small"}, func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); gjson.GetBytes(body, "model").Str == "small" {
			http.Redirect(w, req, other.url+chatPath, http.StatusTemporaryRedirect)
		}
	})
	r.do(r.request(t.Context(), chatPath, talk(t, winnow.OpenAIChat), "X-Api-Key", "sesame"))
	assert.Greater(t, len(r.requests()), 1)
	assert.Empty(t, other.requests())
	assert.Equal(t, winnow.Compacted, r.report().Decision)
}

func TestCancellingDuringASummarySendsNothingMore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, transport.Options{Window: summaryWindow, SummaryModel: "small"}, func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		<-req.Context().Done()
	})
	_, err := r.RoundTrip(r.request(ctx, chatPath, talk(t, winnow.OpenAIChat))) //nolint:bodyclose // there is no response
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, slices.ContainsFunc(r.requests(), func(s seen) bool { return gjson.Get(s.body, "model").Str != "small" }))
}

func TestAHarnessSummarizerMayUseTheSameClient(t *testing.T) {
	var r *rig
	own := winnow.SummarizerFunc(func(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
		return summarize.Client{Provider: winnow.OpenAIChat, Model: "own", BaseURL: r.url, HTTPClient: r.Client()}.Summarize(ctx, req)
	})
	r = newRig(t, transport.Options{Window: summaryWindow, Conversation: winnow.Options{Summarizers: winnow.Summarizers{Main: own}}}, summarizer)
	r.do(r.request(transport.WithID(t.Context(), "one"), chatPath, talk(t, winnow.OpenAIChat)))
	assert.Contains(t, r.last().body, testkit.Summary)
}

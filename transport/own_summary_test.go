package transport_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

// summarizedLoop plays the script with a summary at each compaction.
func summarizedLoop(t *testing.T, model string, serve func(*testkit.Provider) http.HandlerFunc) (*rig, testkit.Log) {
	provider := testkit.NewProvider(testkit.Script{Window: 12_000, Steps: 80, System: script.System, Task: script.Task})
	r := newRig(t, transport.Options{Window: 12_000, SummaryModel: model, Conversation: winnow.Options{Policy: winnow.Policy{Cooldown: -1}}}, serve(provider))
	playAnthropic(r, func(int) {})
	log := provider.Log()
	require.Empty(t, log.Rejections)
	require.Positive(t, log.Summaries)
	require.Contains(t, r.last().body, testkit.Summary)
	return r, log
}

func TestTheSameModelReadsTheHistoryFromItsCache(t *testing.T) {
	plainly := func(p *testkit.Provider) http.HandlerFunc { return p.ServeHTTP }
	price := func(log testkit.Log) float64 {
		return (float64(log.SummaryInput) - 0.9*float64(log.SummaryCached)) / float64(log.Summaries)
	}
	_, other := summarizedLoop(t, "small", plainly)
	r, same := summarizedLoop(t, transport.SameModel, plainly)
	t.Logf("a summary costs %.0f, against %.0f in a prompt of its own", price(same), price(other))
	assert.Less(t, price(same), 0.3*price(other))

	var reported winnow.SummaryUsage
	for _, e := range r.eventsOf(transport.Fitted) {
		reported = reported.Plus(e.Report.Summaries)
	}
	assert.Equal(t, []int{same.Summaries, same.SummaryInput, same.SummaryCached}, []int{reported.Calls, reported.Input, reported.CacheRead})

	all := r.requests()
	for i, req := range all {
		if !strings.Contains(req.body, "handover notes") {
			continue
		}
		last := all[i-1].body
		for _, key := range []string{"model", "system", "tools", "thinking"} {
			assert.Equal(t, gjson.Get(last, key).Raw, gjson.Get(req.body, key).Raw)
		}
		messages := gjson.Get(req.body, "messages").Array()
		require.Len(t, messages, int(gjson.Get(last, "messages.#").Int())+1)
		assert.Contains(t, messages[len(messages)-2].Raw+messages[len(messages)-1].Raw, "cache_control")
	}
}

func TestASummaryFallsBackOnItsOwnPromptIfTheModelCallsATool(t *testing.T) {
	refused := 0
	summarizedLoop(t, "claude-opus-5-5", func(p *testkit.Provider) http.HandlerFunc {
		return func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			if bytes.Contains(body, []byte("Pause the work")) {
				refused++
				fmt.Fprint(w, `{"content":[{"type":"tool_use","id":"t","name":"read","input":{}}],"stop_reason":"tool_use"}`)
				return
			}
			req.Body = io.NopCloser(bytes.NewReader(body))
			p.ServeHTTP(w, req)
		}
	})
	assert.Positive(t, refused)
}

func TestEveryFormatAsksItsOwnModelInOneMoreMessage(t *testing.T) {
	early := winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 50}}}
	for format, path := range map[winnow.Provider][2]string{
		winnow.OpenAIChat:      {"/openai/deployments/big/chat/completions", "/openai/deployments/big/chat/completions"},
		winnow.OpenAIResponses: {"/v1/responses", "/v1/responses"},
		winnow.Anthropic:       {"/v1/messages", "/v1/messages"},
		winnow.Gemini:          {"/v1beta/tunedModels/mine:streamGenerateContent?alt=sse", "/v1beta/tunedModels/mine:generateContent"},
		winnow.Ollama:          {"/api/chat", "/api/chat"},
		winnow.BedrockConverse: {"/model/a%2Fbig/converse-stream", "/model/a%2Fbig/converse"},
	} {
		body := append([]byte(`{"stream":true,`), talk(t, format)[1:]...)
		decoded, err := wire.Decode(body, &wire.Options{Format: format})
		require.NoError(t, err)
		size := winnow.NewMeter(decoded.Prompt, nil).Messages(decoded.Prompt.Messages...)
		for window, own := range map[int]bool{size * 3 / 2: true, summaryWindow: false} {
			r := newRig(t, transport.Options{Window: window, SummaryModel: transport.SameModel, Conversation: early}, summarizer)
			r.do(r.request(t.Context(), path[0], body))
			first := r.requests()[0]
			assert.Equal(t, path[1], first.RequestURI)
			assert.Equal(t, own, strings.Contains(first.body, "Pause the work"), "%s: only a request with room is continued", format)
			assert.False(t, gjson.Get(first.body, "stream").Bool())
			assert.Contains(t, r.last().body, testkit.Summary, format)
		}
	}
}

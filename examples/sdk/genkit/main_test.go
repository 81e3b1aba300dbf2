package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/firebase/genkit/go/ai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

const (
	window = 16_000
	task   = "Survey every file under internal/, and change none of them."
)

// steps is enough to overflow the window.
var steps = testkit.SoakSize(80, 300)

// serve starts a provider on loopback, and returns an agent for it with no Winnow in it.
func serve(t *testing.T) (*testkit.Provider, agent) {
	// With these set, Genkit would start a server of its own and export its traces.
	t.Setenv("GENKIT_ENV", "")
	t.Setenv("GENKIT_TELEMETRY_SERVER", "")
	provider := testkit.NewProvider(testkit.Script{Window: window, Steps: steps, System: system, Task: task})
	server := httptest.NewServer(unquoted(t, provider))
	t.Cleanup(server.Close)
	return provider, agent{url: server.URL, key: "test", model: "gpt-5", client: server.Client(), readFile: testkit.ReadFile}
}

// unquoted decodes tool results, which Genkit sends as JSON, so that the provider can recognise its files.
func unquoted(t *testing.T, provider http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		for i, m := range gjson.GetBytes(body, "messages").Array() {
			if content := m.Get("content").Str; err == nil && m.Get("role").Str == "tool" && gjson.Valid(content) {
				body, err = sjson.SetBytes(body, fmt.Sprintf("messages.%d.content", i), gjson.Parse(content).String())
			}
		}
		assert.NoError(t, err)
		r.Body = io.NopCloser(bytes.NewReader(body))
		provider.ServeHTTP(w, r)
	}
}

func TestLongLoopIsNeverRefused(t *testing.T) {
	for name, options := range map[string][]ai.GenerateOption{
		"whole":    nil,
		"streamed": {ai.WithStreaming(func(context.Context, *ai.ModelResponseChunk) error { return nil })},
	} {
		t.Run(name, func(t *testing.T) {
			provider, a := serve(t)
			compactor, err := transport.New(transport.Options{Window: window})
			require.NoError(t, err)
			defer compactor.Close()
			a.client = compactor.Client()

			answer, err := a.run(t.Context(), task, options...)
			log := provider.Log()
			for _, r := range log.Rejections {
				t.Errorf("refused after step %d: %s", r.Step, r.Message)
			}
			require.NoError(t, err)
			assert.Equal(t, testkit.Done, answer)
			assert.Equal(t, steps+1, log.Replies)
			assert.Less(t, log.Rewrites, steps/8, "a request should extend the last, but at a compaction")
		})
	}
}

func TestLongLoopOverflowsWithoutWinnow(t *testing.T) {
	provider, a := serve(t)
	_, err := a.run(t.Context(), task)
	require.Error(t, err)
	require.Len(t, provider.Log().Rejections, 1)
	assert.Contains(t, provider.Log().Rejections[0].Message, "maximum context length is 16000 tokens")
}

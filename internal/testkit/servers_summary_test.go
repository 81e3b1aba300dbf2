package testkit_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/summarize"
)

// summary asks for a summary of about that many tokens, with an output limit.
func summary(t *testing.T, server testkit.Server, format winnow.Provider, input, output int) (winnow.Summary, error) {
	client := summarize.Client{
		Provider: format, Model: testkit.Model, BaseURL: server.URL,
		HTTPClient: &http.Client{Transport: testkit.Transport()}, Retries: -1,
	}
	return client.Summarize(t.Context(), winnow.SummaryRequest{System: "Write notes.", User: strings.Repeat(" file", input), MaxTokens: output - 1, Spare: 1})
}

func TestASummaryOfACutPromptIsRefusedOnARealServer(t *testing.T) {
	eachServer(t, testkit.Brief, func(t *testing.T, server testkit.Server, _ bool) {
		for _, format := range server.Formats {
			got, err := summary(t, server, format, testkit.Window/2, limit)
			assert.NoError(t, err, format)
			assert.Greater(t, got.Usage.Input, 1000, format)
			assert.Equal(t, winnow.Summary{Text: testkit.Reply, Usage: got.Usage}, got, format)
			for _, input := range []int{testkit.Window + 100, 3 * testkit.Window} {
				_, err = summary(t, server, format, input, limit)
				assert.Regexp(t, "cut the prompt|exceeds the (available )?context", err, "%s, %d tokens", format, input)
			}
		}
	})
}

func TestASummaryThatWasCutOffSaysSoOnARealServer(t *testing.T) {
	eachServer(t, testkit.Endless, func(t *testing.T, server testkit.Server, _ bool) {
		for _, format := range server.Formats {
			// The first reply reaches its limit, and the second the end of the window.
			for _, input := range []int{100, testkit.Window - limit} {
				got, err := summary(t, server, format, input, limit)
				assert.NoError(t, err, "%s, %d tokens", format, input)
				assert.True(t, got.CutOff, "%s, %d tokens", format, input)
			}
		}
	})
}

// Ollama gives up on a model that repeats one token, and answers 200. Its Responses API is left
// out, because that calls the reply complete.
func TestASummaryThatOllamaGaveUpOnSaysSoOnARealServer(t *testing.T) {
	t.Parallel()
	server := testkit.Ollama(t, testkit.Stuck)
	for _, format := range []winnow.Provider{winnow.Ollama, winnow.OpenAIChat, winnow.Anthropic} {
		got, err := summary(t, server, format, 100, limit)
		assert.NoError(t, err, format)
		assert.True(t, got.CutOff, format)
	}
}

package transport_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

func withContext(t *testing.T, body []byte, tokens int) []byte {
	body, err := sjson.SetBytes(body, "options.num_ctx", tokens)
	require.NoError(t, err)
	return body
}

func TestOllamasWindowIsNoMoreThanTheRequestAsksFor(t *testing.T) {
	r := newRig(t, transport.Options{Window: 100_000}, nil)
	for asked, want := range map[int]int{0: 100_000, 8192: 8192, 200_000: 100_000} {
		r.do(r.request(t.Context(), "/api/chat", withContext(t, talk(t, winnow.Ollama), asked)))
		assert.Equal(t, want, r.report().Window)
		assert.Less(t, r.report().After, want)
	}
}

func TestASummaryAsksOllamaForTheSameWindow(t *testing.T) {
	r := newRig(t, transport.Options{Window: 100_000, SummaryModel: "small"}, summarizer)
	r.do(r.request(t.Context(), "/api/chat", withContext(t, talk(t, winnow.Ollama), summaryWindow)))
	require.Greater(t, len(r.requests()), 1)
	for _, sent := range r.requests() {
		assert.EqualValues(t, summaryWindow, gjson.Get(sent.body, "options.num_ctx").Int())
	}
}

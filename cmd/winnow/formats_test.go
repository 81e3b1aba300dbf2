package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/wire"
)

// madeUp returns a body of about 10,000 tokens, made by adding messages to an empty one.
func madeUp(t *testing.T, format winnow.Provider, empty string) string {
	body, err := wire.Decode([]byte(empty), &wire.Options{Format: format})
	require.NoError(t, err)
	raw, err := body.Encode(gen.Spec{Provider: format, Traits: gen.Parallel, Steps: 30, Window: 4000}.Messages())
	require.NoError(t, err)
	return string(raw)
}

func TestOllamasAndBedrocksBodiesAreDetectedAndCompacted(t *testing.T) {
	for _, format := range []winnow.Provider{winnow.Ollama, winnow.BedrockConverse} {
		body := madeUp(t, format, `{"messages":[]}`)
		for _, input := range []string{body, gjson.Get(body, "messages").Raw} {
			assert.Equal(t, input, succeed(t, input, "compact", "-").stdout)
			first := succeed(t, input, "compact", "--window", "4k", "--json", "-")
			assert.Equal(t, "compacted", gjson.Get(first.stderr, "decision").Str)
			census := succeed(t, first.stdout, "count", "--json", "-").stdout
			assert.EqualValues(t, format, gjson.Get(census, "format").Str)
			assert.Equal(t, gjson.Get(first.stderr, "after").Int(), gjson.Get(census, "tokens").Int())
		}
		assert.Len(t, lines(succeed(t, body, "replay", "--emit", "--window", "4k", "--format", string(format), "-").stdout), 31)
	}
}

func TestOllamasWindowIsTheDefault(t *testing.T) {
	body := madeUp(t, winnow.Ollama, `{"options":{"num_ctx":4096},"messages":[]}`)
	assert.EqualValues(t, 4096, gjson.Get(succeed(t, body, "count", "--json", "-").stdout, "window").Int())
	assert.EqualValues(t, 4096, gjson.Get(succeed(t, body, "compact", "--json", "-").stderr, "window").Int())
	assert.EqualValues(t, 9000, gjson.Get(succeed(t, body, "count", "--json", "--window", "9k", "-").stdout, "window").Int())
	assert.Contains(t, succeed(t, body, "replay", "--emit", "-").stdout, "<context-digest>")
	assert.Contains(t, succeed(t, body, "replay", "-").stdout, "window by the model;")
}

func TestNoDefaultOverridesTheCacheTermsOfARequest(t *testing.T) {
	for args, want := range map[string]winnow.Cache{
		"compact -":                           {},
		"compact - --cache-write 2":           {WritePrice: 2},
		"serve --upstream http://127.0.0.1:1": {},
	} {
		var c config
		require.NoError(t, c.parse(strings.Fields(args), func(string) string { return "" }))
		assert.Equal(t, want, c.settings.Options.Cache, args)
	}
}

func TestTheWindowIsTheModelsAndNothingIsCutForAGuess(t *testing.T) {
	body := func(model string, words int) string {
		return `{"model":"` + model + `","max_tokens":64000,"messages":[{"role":"user","content":"` + strings.Repeat("pears ", words) + `"}]}`
	}
	for model, room := range map[string]int{"gpt-4o": 64_000, "gpt-5-2025-08-07": 272_000, "unlisted": 136_000} {
		counted := succeed(t, body(model, 1), "count", "--json", "-")
		assert.EqualValues(t, room, gjson.Get(counted.stdout, "window").Int(), model)
		assert.Equal(t, model == "unlisted", strings.Contains(counted.stderr, "window is not known"), model)
		assert.EqualValues(t, room, gjson.Get(succeed(t, body(model, 1), "replay", "--json", "-").stdout, "transcripts.0.window").Int(), model)
	}
	long := body("gpt-4.1", 150_000)
	assert.True(t, strings.TrimSpace(succeed(t, long, "compact", "-").stdout) == long, "it fits the model")
	refused := runWith(t, command{}, body("unlisted", 150_000), "compact", "-")
	assert.Equal(t, outcome{exitFailed, "", "winnow: standard input: the model's window is not known; give --window\n"}, refused)
}

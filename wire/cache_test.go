package wire_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/strategies"
)

func terms(read, write float64, lifetime time.Duration) winnow.Cache {
	return winnow.Cache{ReadPrice: read, WritePrice: write, Lifetime: lifetime}
}

func TestCacheTermsFollowTheRequestAndTheModel(t *testing.T) {
	const (
		sonnet   = `"model":"claude-sonnet-4-6",`
		longHead = `"system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral","ttl":"1h"}}],`
	)
	short, long := terms(0.1, 1.25, 5*time.Minute), terms(0.1, 2, time.Hour)
	for body, want := range map[string]winnow.Cache{
		marked(sonnet, "a b c"):                                                short,
		marked(sonnet, "a b c:1h"):                                             long,
		marked(sonnet, "a b:1h c:5m"):                                          long,
		marked(sonnet+longHead, "a b c"):                                       long,
		marked(sonnet+longHead, "a b c:5m"):                                    short,
		marked(sonnet+`"cache_control":{"type":"ephemeral","ttl":"1h"},`, "a"): long,
		marked(`"model":"claude-opus-5-5",`, "a"):                              terms(0.05, 1.25, 5*time.Minute),
		marked(`"model":"claude-fable-5-1",`, "a:1h"):                          terms(0.025, 2, time.Hour),
		marked(`"model":"anthropic/claude-sonnet-4.6","n":1,`, "a:1h"):         long,
		marked(`"model":"kimi-k2","system":"s",`, "a:1h"):                      terms(0, 0, time.Hour),

		`{"model":"gpt-5.6","input":"hi"}`:                                       terms(0.1, 1.25, 30*time.Minute),
		`{"model":"gpt-5.6","input":"hi","prompt_cache_options":{"ttl":"12h"}}`:  terms(0.1, 1.25, 12*time.Hour),
		`{"model":"gpt-5.5","input":"hi"}`:                                       terms(0.1, 1, 24*time.Hour),
		`{"model":"gpt-5","messages":[],"prompt_cache_retention":"24h"}`:         terms(0.1, 1, 24*time.Hour),
		`{"model":"gpt-4.1","messages":[],"prompt_cache_retention":"in_memory"}`: terms(0.25, 1, 5*time.Minute),
		`{"model":"gpt-4o","messages":[],"prompt_cache_retention":"-1h"}`:        terms(0.5, 1, 0),
		`{"model":"gemini-3-pro","contents":[]}`:                                 terms(0.1, 1, 0),
		`{"model":"gpt-5","messages":[],"keep_alive":"2h"}`:                      terms(0, 0, 2*time.Hour),
		`{"messages":[],"keep_alive":600}`:                                       terms(0, 0, 10*time.Minute),
		`{"messages":[],"keep_alive":-1}`:                                        terms(0, 0, 365*24*time.Hour),
		`{"modelId":"us.anthropic.claude-sonnet-4-6","messages":[{"role":"user","content":[{"text":"a"},{"cachePoint":{"ttl":"1h"}}]}]}`: long,
		`{"model":"gpt-5.4","input":"hi"}`:                                      terms(0.1, 1, 24*time.Hour),
		`{"model":"gpt-5.4","input":"hi","prompt_cache_retention":"in_memory"}`: terms(0.1, 1, 5*time.Minute),
		`{"model":"gpt-6.1-sol","input":"hi"}`:                                  terms(0.05, 1.25, 30*time.Minute),
		`{"model":"gemini-4-pro","contents":[]}`:                                terms(0.05, 1, 0),
		`{"model":"deepseek-v4-flash","messages":[]}`:                           terms(0.02, 1, 0),
		marked(`"model":"claude-sonnet-5-5",`, "a"):                             terms(0.05, 1.25, 5*time.Minute),
		`{"model":"openai/gpt-oss-120b","messages":[]}`:                         {},
	} {
		assert.Equal(t, want, decode(t, "", body).Prompt.Cache, body)
	}
}

// A compaction that is not worth its cache is made once that cache has expired, and no sooner.
func TestAnHoursCacheIsNotGivenUpAfterFiveMinutes(t *testing.T) {
	history := gen.Spec{Provider: winnow.Anthropic, Steps: 30, Window: 4000}.Messages()
	afterAPause := func(ttl string, opts winnow.Options) (decision winnow.Decision) {
		synctest.Test(t, func(t *testing.T) {
			p := decode(t, "", `{"model":"claude-sonnet-4-6","cache_control":{"ttl":"`+ttl+`"},"messages":[]}`).Prompt
			p.Messages = history
			size := winnow.NewMeter(p, nil).Messages(history...)
			opts.MinGain = new(1.0)
			conversation, err := winnow.New(size*100/78, strategies.Staged{}, &opts)
			require.NoError(t, err)
			res, err := conversation.Fit(t.Context(), p)
			require.NoError(t, err)
			require.NotEqual(t, winnow.Compacted, res.Report.Decision)

			time.Sleep(20 * time.Minute)
			res, err = conversation.Fit(t.Context(), p)
			require.NoError(t, err)
			decision = res.Report.Decision
		})
		return decision
	}
	assert.Equal(t, winnow.Compacted, afterAPause("5m", winnow.Options{}))
	assert.NotEqual(t, winnow.Compacted, afterAPause("1h", winnow.Options{}))
	assert.Equal(t, winnow.Compacted, afterAPause("1h", winnow.Options{Cache: winnow.Cache{Lifetime: time.Minute}}))
}

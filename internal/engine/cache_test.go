package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestPricesAndMinGainDecideAPassThatCouldWait(t *testing.T) {
	dear := winnow.Cache{ReadPrice: 0.001, WritePrice: 100}
	for name, c := range map[string]struct {
		steps int
		opts  winnow.Options
		want  winnow.Decision
	}{
		"large gain":                {70, winnow.Options{}, winnow.Compacted},
		"small gain":                {1, winnow.Options{}, winnow.Skipped},
		"dear writes":               {60, winnow.Options{Cache: dear}, winnow.Skipped},
		"no cache":                  {60, winnow.Options{Cache: winnow.Cache{ReadPrice: 1, WritePrice: 1}}, winnow.Compacted},
		"every pass":                {1, winnow.Options{Cache: dear, MinGain: new(0.0)}, winnow.Compacted},
		"over the minimum gain":     {21, winnow.Options{Cache: dear, MinGain: new(0.2)}, winnow.Compacted},
		"under the minimum gain":    {19, winnow.Options{MinGain: new(0.2)}, winnow.Skipped},
		"does not fit without it":   {1, winnow.Options{Cache: dear, MinGain: new(1.0), Policy: winnow.Policy{Window: 80_000}}, winnow.Compacted},
		"trigger of the user's own": {30, winnow.Options{Cache: dear, Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 80}}}, winnow.Compacted},
	} {
		t.Run(name, func(t *testing.T) {
			model := &fakeModel{}
			c.opts.Summarizers = model.only()
			res := newConversation(t, &folding{steps: c.steps}, c.opts).expect(c.want, promptOf(85))
			if c.want == winnow.Skipped {
				assert.Equal(t, historyOf(85), res.Messages)
				assert.Zero(t, model.calls.Load())
			}
		})
	}
}

func TestTheCacheLastsAsLongAsTheModelsOwn(t *testing.T) {
	for model, want := range map[string]winnow.Decision{"gpt-5.5": winnow.Skipped, "gpt-4o": winnow.Compacted} {
		synctest.Test(t, func(t *testing.T) {
			c, p := newConversation(t, &folding{steps: 1}, winnow.Options{}), promptOf(70)
			p.Model = model
			c.expect(winnow.Skipped, p)
			time.Sleep(time.Hour)
			c.expect(want, p)
		})
	}
}

func TestExpiredCacheIsEditedFreely(t *testing.T) {
	for lifetime, cache := range map[time.Duration]winnow.Cache{5 * time.Minute: {}, time.Hour: {Lifetime: time.Hour}} {
		synctest.Test(t, func(t *testing.T) {
			opts := winnow.Options{Store: &flakyStore{}, Cache: cache}
			c := newConversation(t, &folding{steps: 1}, opts)
			// Every request renews the cache, also one that is too soon to be saved.
			for _, pause := range []time.Duration{0, lifetime, lifetime / 20, lifetime} {
				time.Sleep(pause)
				c.expect(winnow.Skipped, promptOf(60))
			}
			time.Sleep(lifetime * 6 / 5)
			newConversation(t, &folding{steps: 1}, opts).expect(winnow.Compacted, promptOf(60))
			c.expect(winnow.Skipped, promptOf(61))
		})
	}
}

func TestSkippedPassIsNotRehearsedAtEveryCall(t *testing.T) {
	s := &folding{steps: 1}
	c := newConversation(t, s, winnow.Options{})
	c.expect(winnow.Wait, promptOf(40))
	assert.Zero(t, s.runs.Load())
	for steps := 60; steps < 80; steps++ {
		c.expect(winnow.Skipped, promptOf(steps))
	}
	assert.InDelta(t, 5, s.runs.Load(), 2)
}

func TestRequestsExtendEachOtherBetweenRareCompactions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &flakyStore{}
		c := newConversation(t, strategies.Staged{}, winnow.Options{Store: s})
		history, last, compactions := historyOf(140), historyOf(0), 0
		for end := 2; end <= len(history); end += 2 {
			res := c.fit(winnow.Prompt{Messages: history[:end]})
			if res.Report.Decision == winnow.Compacted {
				compactions++
			} else {
				require.Equal(t, last, res.Messages[:len(last)], end)
			}
			last = res.Messages
		}
		assert.Positive(t, compactions)
		assert.Less(t, compactions, 14)
		assert.Less(t, int(s.saves.Load()), 70, "most calls save nothing")
	})
}

func TestChangeOfNotesTakesAPassAlong(t *testing.T) {
	c := newConversation(t, &folding{steps: 1}, winnow.Options{})
	c.expect(winnow.Skipped, promptOf(60))
	require.NoError(t, c.Pin(t.Context(), "Use tabs."))
	res := c.expect(winnow.Compacted, promptOf(60))
	assert.Len(t, winnow.OutlineOf(res.Messages).Steps, 59, "the cache was lost anyway")
	assert.Equal(t, res.Messages, c.expect(winnow.Wait, promptOf(60)).Messages)
}

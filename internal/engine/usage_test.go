package engine_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func (c conversation) observe(sent winnow.Result, input int) {
	c.t.Helper()
	require.NoError(c.t, c.Observe(c.t.Context(), sent, winnow.Usage{Input: input}))
}

func (c conversation) recover(p winnow.Prompt, r winnow.Rejection) winnow.Result {
	c.t.Helper()
	res, err := c.Recover(c.t.Context(), p, r)
	require.NoError(c.t, err)
	require.Equal(c.t, winnow.Compacted, res.Report.Decision)
	return res
}

func TestReportedUsageCorrectsTheEstimate(t *testing.T) {
	ten, twenty := sizeOf(promptOf(10)), sizeOf(promptOf(20))
	for _, c := range []struct{ reported, next int }{
		{2 * ten, 2 * twenty},
		{ten / 2, ten/2 + twenty - ten}, // what is new is never taken for less than its estimate
	} {
		opts := winnow.Options{Store: &flakyStore{}}
		conv := newConversation(t, &folding{}, opts)
		conv.observe(conv.fit(promptOf(10)), c.reported)
		assert.Equal(t, c.reported, conv.status().Budget.Used)

		conv = newConversation(t, &folding{}, opts)
		assert.Equal(t, c.reported, conv.fit(promptOf(10)).Report.Before)
		assert.Equal(t, c.next, conv.fit(promptOf(20)).Report.Before)
		other := winnow.Prompt{Messages: historyOf(20), Model: "another"}
		assert.Equal(t, sizeOf(other), conv.fit(other).Report.Before)
	}
}

func TestCompactionAimsInTheProvidersTokens(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Target: 30}})
	res := c.expect(winnow.Wait, promptOf(48))
	c.observe(res, 2*res.Report.After)
	res = c.expect(winnow.Compacted, promptOf(49))
	assert.InDelta(t, 14_000, sizeOf(winnow.Prompt{Messages: res.Messages}), 1000)
}

func TestImplausibleUsageIsIgnored(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{})
	res := c.fit(promptOf(30))
	for why, input := range map[string]int{"summed over a turn": 4 * res.Report.After, "without the cache": 300, "missing": 0, "negative": -1} {
		require.ErrorContains(t, c.Observe(t.Context(), res, winnow.Usage{Input: input}), "implausible", why)
	}
	require.ErrorContains(t, c.Observe(t.Context(), winnow.Result{}, winnow.Usage{Input: 100}), "needs a Result")

	remote := c.fit(winnow.Prompt{Messages: historyOf(3), Remote: true})
	c.observe(remote, 3*remote.Report.After)
	assert.Equal(t, res.Report.After, c.expect(winnow.Wait, promptOf(30)).Report.After)
}

func TestUsageFromBeforeACompactionStartsNoOther(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{MinGain: new(0.0), Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 90}, Target: 20}})
	old := c.expect(winnow.Wait, promptOf(85))
	c.observe(old, old.Report.After)
	res := c.expect(winnow.Compacted, promptOf(91))
	c.observe(old, old.Report.After) // it arrives late
	assert.Equal(t, res.Report.After, c.status().Budget.Used)
	assert.Less(t, c.expect(winnow.Wait, promptOf(92)).Report.Before, 22_000)
}

func TestRecoveryFromTooManyTokens(t *testing.T) {
	size := sizeOf(promptOf(40))
	for name, c := range map[string]struct {
		rejection winnow.Rejection
		// most is the largest request, by our estimate, that may follow.
		most int
	}{
		"no figures":         {winnow.Rejection{}, size - 1},
		"a smaller limit":    {winnow.Rejection{Cause: winnow.TooManyTokens, Limit: 30_000}, 29_000},
		"a larger count":     {winnow.Rejection{Cause: winnow.TooManyTokens, Size: 3 * size, Limit: window}, 33_000},
		"figures that agree": {winnow.Rejection{Cause: winnow.TooManyTokens, Size: size, Limit: window}, size - 1},
		"negative figures":   {winnow.Rejection{Size: -1, Limit: -1}, size - 1},
	} {
		t.Run(name, func(t *testing.T) {
			model := &fakeModel{}
			opts := winnow.Options{Store: &flakyStore{}, Summarizers: model.only(), MinGain: new(1.0)}
			conv := newConversation(t, strategies.Staged{}, opts)
			p := winnow.Prompt{Messages: historyOf(40), Reserve: 1000}
			conv.expect(winnow.Wait, p)
			conv.say("now") // must not bring a model in
			res := conv.recover(p, c.rejection)
			assert.LessOrEqual(t, sizeOf(winnow.Prompt{Messages: res.Messages}), c.most)
			assert.Zero(t, model.calls.Load())
			assert.Equal(t, []string{"recovery completed"}, conv.runs())

			conv = newConversation(t, strategies.Staged{}, opts)
			assert.Equal(t, res.Messages, conv.fit(p).Messages)
			for steps := 45; steps < 100; steps += 5 {
				p.Messages = historyOf(steps)
				assert.LessOrEqual(t, sizeOf(winnow.Prompt{Messages: conv.fit(p).Messages}), c.most)
			}
		})
	}
}

func TestRepeatedRecoveryShrinksUntilItCannot(t *testing.T) {
	c, p := newConversation(t, strategies.Staged{}, winnow.Options{}), promptOf(40)
	last := c.fit(p)
	for range 100 {
		res, err := c.Recover(t.Context(), p, winnow.Rejection{})
		if err != nil {
			assert.Equal(t, "tokens", requireTooLarge(t, err).Unit)
			assert.Equal(t, last.Messages, c.fit(p).Messages, "a guess that leaves no room is not kept")
			return
		}
		require.Less(t, sizeOf(winnow.Prompt{Messages: res.Messages}), sizeOf(winnow.Prompt{Messages: last.Messages}))
		last = res
	}
	t.Fatal("it never gave up")
}

func TestRepeatedRecoveryOfAFedBackHistory(t *testing.T) {
	c := newConversation(t, &folding{steps: 1}, winnow.Options{Policy: winnow.Policy{Target: 95}})
	last, err := c.Compact(t.Context(), promptOf(60), "")
	require.NoError(t, err)
	p := winnow.Prompt{Messages: last.Messages}
	for range 6 {
		res := c.recover(p, winnow.Rejection{})
		require.Less(t, len(res.Messages), len(last.Messages))
		last = res
	}
	assert.Equal(t, textOf(last.Messages), textOf(c.fit(promptOf(60)).Messages))
}

func TestLearntWindowEndsWithTheModelOrTheSetting(t *testing.T) {
	c, p := newConversation(t, &folding{}, winnow.Options{}), promptOf(40)
	c.recover(p, winnow.Rejection{Limit: 30_000})
	assert.Equal(t, 30_000, c.status().Budget.Window)
	assert.Equal(t, window, c.fit(winnow.Prompt{Messages: p.Messages, Model: "larger"}).Report.Window)
	c.set(func(p *winnow.Policy) { p.Window = 50_000 })
	assert.Equal(t, 50_000, c.fit(p).Report.Window)
}

func TestRecoveryWithCompactionOffLearnsAndFails(t *testing.T) {
	c, p := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Mode: winnow.ModeOff}}), promptOf(40)
	_, err := c.Recover(t.Context(), p, winnow.Rejection{Limit: 10_000})
	assert.Equal(t, 10_000, requireTooLarge(t, err).Limit)
	c.say("now")
	assert.Equal(t, 10_000, c.expect(winnow.Compacted, p).Report.Window)
}

func TestRecoveryLearnsFromTheRequestThatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, model := running(t, winnow.Options{})
		sent := c.expect(winnow.Deferred, promptOf(71))
		model.finish()
		report := c.recover(promptOf(71), winnow.Rejection{}).Report
		assert.True(t, report.Summarized, "the prepared compaction serves")
		assert.InEpsilon(t, sent.Report.After*9/10, report.Window, 0.01)
	})
}

func TestRecoveryThatCannotHelpIsAnError(t *testing.T) {
	for _, r := range []winnow.Rejection{
		{Cause: "throttled"}, {Cause: winnow.TooManyImages}, {Cause: winnow.StaleReasoning},
		{Cause: winnow.TooManyBytes, Limit: 10}, {Limit: 5}, {Size: math.MaxInt},
	} {
		c := newConversation(t, &folding{}, winnow.Options{})
		before := c.fit(promptOf(10))
		_, err := c.Recover(t.Context(), promptOf(10), r)
		require.Error(t, err, r)
		assert.Equal(t, before, c.fit(promptOf(10)), r)
		assert.Empty(t, c.ledger())
	}
}

func TestRecoveryStripsStaleReasoningForGood(t *testing.T) {
	for _, provider := range []winnow.Provider{winnow.Anthropic, winnow.OpenAIResponses, winnow.OpenAIChat, winnow.Gemini} {
		prompt := func(steps int) winnow.Prompt {
			return winnow.Prompt{Provider: provider, Messages: withThinking(historyOf(steps))}
		}
		model := &fakeModel{}
		c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), MinGain: new(0.0)})
		c.say("30") // passed, and no reason to call a model now
		res := c.recover(prompt(40), winnow.Rejection{Cause: winnow.StaleReasoning})
		assert.Equal(t, textOf(historyOf(40)), textOf(res.Messages), provider)
		assert.Zero(t, model.calls.Load())
		c.say("off")
		assert.Equal(t, 2, countKind(c.fit(prompt(42)).Messages, winnow.KindReasoning), provider)
	}
}

func TestRecoveryReplacesGeminiSignaturesOnce(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{})
	p := winnow.Prompt{Provider: winnow.Gemini, Messages: historyOf(3)}
	p.Messages[2].Parts[0].Signature = strings.Repeat("stale", 20)
	stale := winnow.Rejection{Cause: winnow.StaleReasoning}
	assert.Equal(t, "skip_thought_signature_validator", c.recover(p, stale).Messages[2].Parts[0].Signature)
	_, err := c.Recover(t.Context(), p, stale)
	require.Error(t, err, "the same request again would be rejected again")
}

// shots returns a history with a small screenshot of that many bytes in each result.
func shots(n, bytes int) winnow.Prompt {
	p, data := promptOf(0), strings.Repeat("A", bytes)
	for i := range n {
		result := winnow.ToolResult(fmt.Sprint(i), "A screenshot.")
		result.Parts[0].Media = []winnow.Media{{MIME: "image/png", Data: data, Width: 200, Height: 200}}
		p.Messages = append(p.Messages, winnow.Assistant("", winnow.Call(fmt.Sprint(i), "look", "{}")), result)
	}
	return p
}

func bulk(messages []winnow.Message) (bytes, images int) {
	for _, m := range messages {
		for _, p := range m.Parts {
			bytes, images = bytes+len(p.Text), images+len(p.Media)
			for _, media := range p.Media {
				bytes += len(media.Data)
			}
		}
	}
	return bytes, images
}

func TestBytesAndImagesAreBudgets(t *testing.T) {
	anthropic := func(p winnow.Prompt) winnow.Prompt {
		p.Provider = winnow.Anthropic
		return p
	}
	for name, c := range map[string]struct {
		prompt        winnow.Prompt
		opts          winnow.Options
		bytes, images int
	}{
		"Anthropic's bytes":  {anthropic(shots(42, 800_000)), winnow.Options{}, 30e6, 42},
		"Anthropic's images": {anthropic(shots(101, 100)), winnow.Options{}, 30e6, 100},
		"bytes of images":    {shots(20, 10_000), winnow.Options{MaxBytes: 100_000}, 100_000, 20},
		"images":             {shots(20, 100), winnow.Options{MaxImages: 8}, 30e6, 8},
	} {
		t.Run(name, func(t *testing.T) {
			model := &fakeModel{}
			c.opts.Summarizers = model.only()
			c.opts.Policy = winnow.Policy{Window: 10 * window, Trigger: winnow.Trigger{Percent: 80}, MinSpan: -1}
			res := newConversation(t, strategies.Staged{}, c.opts).expect(winnow.Compacted, c.prompt)
			bytes, images := bulk(res.Messages)
			assert.LessOrEqual(t, bytes, c.bytes)
			assert.LessOrEqual(t, images, c.images)
			assert.Len(t, res.Messages[len(res.Messages)-1].Parts[0].Media, 1, "the newest stays")
			assert.Equal(t, len(c.prompt.Messages), len(res.Messages), "far below the trigger, no step is folded")
			assert.Zero(t, model.calls.Load())
		})
	}

	bytes, _ := bulk(newConversation(t, &folding{}, winnow.Options{MaxBytes: 50_000}).expect(winnow.Compacted, promptOf(30)).Messages)
	assert.LessOrEqual(t, bytes, 50_000, "text alone")

	_, err := newConversation(t, strategies.NoCompact{}, winnow.Options{MaxImages: 2}).Fit(t.Context(), shots(3, 100))
	assert.Equal(t, "images", requireTooLarge(t, err).Unit)
}

func TestRecoveryFromTooManyBytesOrImages(t *testing.T) {
	for _, c := range []struct {
		rejection     winnow.Rejection
		bytes, images int
	}{
		{winnow.Rejection{Cause: winnow.TooManyBytes}, 199_999, 20},
		{winnow.Rejection{Cause: winnow.TooManyBytes, Limit: 60_000}, 60_000, 20},
		{winnow.Rejection{Cause: winnow.TooManyImages}, 300_000, 19},
		{winnow.Rejection{Cause: winnow.TooManyImages, Limit: 5}, 300_000, 5},
	} {
		model := &fakeModel{}
		conv := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Window: 10 * window}})
		conv.expect(winnow.Wait, shots(20, 10_000))
		results := []winnow.Result{conv.recover(shots(20, 10_000), c.rejection)}
		assert.Zero(t, model.calls.Load())
		for n := 21; n < 50; n++ {
			results = append(results, conv.fit(shots(n, 10_000)))
		}
		for _, res := range results {
			bytes, images := bulk(res.Messages)
			require.LessOrEqual(t, bytes, c.bytes, c.rejection)
			require.LessOrEqual(t, images, c.images, c.rejection)
		}
	}
}

func TestAModelsNameIsReadInAnyLetterCase(t *testing.T) {
	for model, keepsThinking := range map[string]bool{"claude-opus-5-5": false, "Claude-Opus-5-5": false, "CLAUDE-SONNET-4-5": true} {
		c := newConversation(t, &folding{}, winnow.Options{})
		res := c.expect(winnow.Compacted, winnow.Prompt{Model: model, Messages: withThinking(historyOf(95))})
		assert.Equal(t, keepsThinking, countKind(res.Messages, winnow.KindReasoning) > 0, model)
	}
}

package winnow_test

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

func (c polConv) observe(sent winnow.Result, input int) {
	c.t.Helper()
	require.NoError(c.t, c.Observe(c.t.Context(), sent, winnow.Usage{Input: input}))
}

func (c polConv) recover(p winnow.Prompt, r winnow.Rejection) winnow.Result {
	c.t.Helper()
	res, err := c.Recover(c.t.Context(), p, r)
	require.NoError(c.t, err)
	require.Equal(c.t, winnow.Compacted, res.Report.Decision)
	return res
}

func TestReportedUsageCorrectsTheEstimate(t *testing.T) {
	ten, twenty := polSize(polPrompt(10)), polSize(polPrompt(20))
	for _, c := range []struct{ reported, next int }{
		{2 * ten, 2 * twenty},
		{ten / 2, ten/2 + twenty - ten}, // what is new is never taken for less than its estimate
	} {
		opts := winnow.Options{Store: &polStore{}}
		conv := polNew(t, &polFold{}, opts)
		conv.observe(conv.fit(polPrompt(10)), c.reported)
		assert.Equal(t, c.reported, conv.status().Budget.Used)

		conv = polNew(t, &polFold{}, opts)
		assert.Equal(t, c.reported, conv.fit(polPrompt(10)).Report.Before)
		assert.Equal(t, c.next, conv.fit(polPrompt(20)).Report.Before)
		other := winnow.Prompt{Messages: polHistory(20), Model: "another"}
		assert.Equal(t, polSize(other), conv.fit(other).Report.Before)
	}
}

func TestCompactionAimsInTheProvidersTokens(t *testing.T) {
	c := polNew(t, &polFold{}, winnow.Options{Policy: winnow.Policy{Target: 30}})
	res := c.expect(winnow.Wait, polPrompt(48))
	c.observe(res, 2*res.Report.After)
	res = c.expect(winnow.Compacted, polPrompt(49))
	assert.InDelta(t, 14_000, polSize(winnow.Prompt{Messages: res.Messages}), 1000)
}

func TestImplausibleUsageIsIgnored(t *testing.T) {
	c := polNew(t, &polFold{}, winnow.Options{})
	res := c.fit(polPrompt(30))
	for why, input := range map[string]int{"summed over a turn": 4 * res.Report.After, "without the cache": 300, "missing": 0, "negative": -1} {
		require.ErrorContains(t, c.Observe(t.Context(), res, winnow.Usage{Input: input}), "implausible", why)
	}
	require.ErrorContains(t, c.Observe(t.Context(), winnow.Result{}, winnow.Usage{Input: 100}), "needs a Result")

	remote := c.fit(winnow.Prompt{Messages: polHistory(3), Remote: true})
	c.observe(remote, 3*remote.Report.After)
	assert.Equal(t, res.Report.After, c.expect(winnow.Wait, polPrompt(30)).Report.After)
}

func TestUsageFromBeforeACompactionStartsNoOther(t *testing.T) {
	c := polNew(t, &polFold{}, winnow.Options{MinGain: new(0.0), Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 90}, Target: 20}})
	old := c.expect(winnow.Wait, polPrompt(85))
	c.observe(old, old.Report.After)
	res := c.expect(winnow.Compacted, polPrompt(91))
	c.observe(old, old.Report.After) // it arrives late
	assert.Equal(t, res.Report.After, c.status().Budget.Used)
	assert.Less(t, c.expect(winnow.Wait, polPrompt(92)).Report.Before, 22_000)
}

func TestRecoveryFromTooManyTokens(t *testing.T) {
	size := polSize(polPrompt(40))
	for name, c := range map[string]struct {
		rejection winnow.Rejection
		// most is the largest request, by our estimate, that may follow.
		most int
	}{
		"no figures":         {winnow.Rejection{}, size - 1},
		"a smaller limit":    {winnow.Rejection{Cause: winnow.TooManyTokens, Limit: 30_000}, 29_000},
		"a larger count":     {winnow.Rejection{Cause: winnow.TooManyTokens, Size: 3 * size, Limit: polWindow}, 33_000},
		"figures that agree": {winnow.Rejection{Cause: winnow.TooManyTokens, Size: size, Limit: polWindow}, size - 1},
		"negative figures":   {winnow.Rejection{Size: -1, Limit: -1}, size - 1},
	} {
		t.Run(name, func(t *testing.T) {
			model := &polModel{}
			opts := winnow.Options{Store: &polStore{}, Summarizers: model.only(), MinGain: new(1.0)}
			conv := polNew(t, strategies.Staged{}, opts)
			p := winnow.Prompt{Messages: polHistory(40), Reserve: 1000}
			conv.expect(winnow.Wait, p)
			conv.say("now") // must not bring a model in
			res := conv.recover(p, c.rejection)
			assert.LessOrEqual(t, polSize(winnow.Prompt{Messages: res.Messages}), c.most)
			assert.Zero(t, model.calls.Load())
			assert.Equal(t, []string{"recovery completed"}, conv.runs())

			conv = polNew(t, strategies.Staged{}, opts)
			assert.Equal(t, res.Messages, conv.fit(p).Messages)
			for steps := 45; steps < 100; steps += 5 {
				p.Messages = polHistory(steps)
				assert.LessOrEqual(t, polSize(winnow.Prompt{Messages: conv.fit(p).Messages}), c.most)
			}
		})
	}
}

func TestRepeatedRecoveryShrinksUntilItCannot(t *testing.T) {
	c, p := polNew(t, strategies.Staged{}, winnow.Options{}), polPrompt(40)
	last := c.fit(p)
	for range 100 {
		res, err := c.Recover(t.Context(), p, winnow.Rejection{})
		if err != nil {
			assert.Equal(t, "tokens", polTooLarge(t, err).Unit)
			assert.Equal(t, last.Messages, c.fit(p).Messages, "a guess that leaves no room is not kept")
			return
		}
		require.Less(t, polSize(winnow.Prompt{Messages: res.Messages}), polSize(winnow.Prompt{Messages: last.Messages}))
		last = res
	}
	t.Fatal("it never gave up")
}

func TestRepeatedRecoveryOfAFedBackHistory(t *testing.T) {
	c := polNew(t, &polFold{steps: 1}, winnow.Options{Policy: winnow.Policy{Target: 95}})
	last, err := c.Compact(t.Context(), polPrompt(60), "")
	require.NoError(t, err)
	p := winnow.Prompt{Messages: last.Messages}
	for range 6 {
		res := c.recover(p, winnow.Rejection{})
		require.Less(t, len(res.Messages), len(last.Messages))
		last = res
	}
	assert.Equal(t, polText(last.Messages), polText(c.fit(polPrompt(60)).Messages))
}

func TestLearntWindowEndsWithTheModelOrTheSetting(t *testing.T) {
	c, p := polNew(t, &polFold{}, winnow.Options{}), polPrompt(40)
	c.recover(p, winnow.Rejection{Limit: 30_000})
	assert.Equal(t, 30_000, c.status().Budget.Window)
	assert.Equal(t, polWindow, c.fit(winnow.Prompt{Messages: p.Messages, Model: "larger"}).Report.Window)
	c.set(func(p *winnow.Policy) { p.Window = 50_000 })
	assert.Equal(t, 50_000, c.fit(p).Report.Window)
}

func TestRecoveryWithCompactionOffLearnsAndFails(t *testing.T) {
	c, p := polNew(t, &polFold{}, winnow.Options{Policy: winnow.Policy{Mode: winnow.ModeOff}}), polPrompt(40)
	_, err := c.Recover(t.Context(), p, winnow.Rejection{Limit: 10_000})
	assert.Equal(t, 10_000, polTooLarge(t, err).Limit)
	c.say("now")
	assert.Equal(t, 10_000, c.expect(winnow.Compacted, p).Report.Window)
}

func TestRecoveryLearnsFromTheRequestThatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, model := polRunning(t, winnow.Options{})
		sent := c.expect(winnow.Deferred, polPrompt(71))
		model.finish()
		report := c.recover(polPrompt(71), winnow.Rejection{}).Report
		assert.True(t, report.Summarized, "the prepared compaction serves")
		assert.InEpsilon(t, sent.Report.After*9/10, report.Window, 0.01)
	})
}

func TestRecoveryThatCannotHelpIsAnError(t *testing.T) {
	for _, r := range []winnow.Rejection{
		{Cause: "throttled"}, {Cause: winnow.TooManyImages}, {Cause: winnow.StaleReasoning},
		{Cause: winnow.TooManyBytes, Limit: 10}, {Limit: 5}, {Size: math.MaxInt},
	} {
		c := polNew(t, &polFold{}, winnow.Options{})
		before := c.fit(polPrompt(10))
		_, err := c.Recover(t.Context(), polPrompt(10), r)
		require.Error(t, err, r)
		assert.Equal(t, before, c.fit(polPrompt(10)), r)
		assert.Empty(t, c.ledger())
	}
}

func TestRecoveryStripsStaleReasoningForGood(t *testing.T) {
	for _, provider := range []winnow.Provider{winnow.Anthropic, winnow.OpenAIResponses, winnow.OpenAIChat, winnow.Gemini} {
		prompt := func(steps int) winnow.Prompt {
			return winnow.Prompt{Provider: provider, Messages: polThinking(polHistory(steps))}
		}
		model := &polModel{}
		c := polNew(t, &polFold{}, winnow.Options{Summarizers: model.only(), MinGain: new(0.0)})
		c.say("30") // passed, and no reason to call a model now
		res := c.recover(prompt(40), winnow.Rejection{Cause: winnow.StaleReasoning})
		assert.Equal(t, polText(polHistory(40)), polText(res.Messages), provider)
		assert.Zero(t, model.calls.Load())
		c.say("off")
		assert.Equal(t, 2, polCount(c.fit(prompt(42)).Messages, winnow.KindReasoning), provider)
	}
}

func TestRecoveryReplacesGeminiSignaturesOnce(t *testing.T) {
	c := polNew(t, &polFold{}, winnow.Options{})
	p := winnow.Prompt{Provider: winnow.Gemini, Messages: polHistory(3)}
	p.Messages[2].Parts[0].Signature = strings.Repeat("stale", 20)
	stale := winnow.Rejection{Cause: winnow.StaleReasoning}
	assert.Equal(t, "skip_thought_signature_validator", c.recover(p, stale).Messages[2].Parts[0].Signature)
	_, err := c.Recover(t.Context(), p, stale)
	require.Error(t, err, "the same request again would be rejected again")
}

// polShots returns a history with a small screenshot of that many bytes in each result.
func polShots(n, bytes int) winnow.Prompt {
	p, data := polPrompt(0), strings.Repeat("A", bytes)
	for i := range n {
		result := winnow.ToolResult(fmt.Sprint(i), "A screenshot.")
		result.Parts[0].Media = []winnow.Media{{MIME: "image/png", Data: data, Width: 200, Height: 200}}
		p.Messages = append(p.Messages, winnow.Assistant("", winnow.Call(fmt.Sprint(i), "look", "{}")), result)
	}
	return p
}

func polBulk(messages []winnow.Message) (bytes, images int) {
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
		"Anthropic's bytes":  {anthropic(polShots(42, 800_000)), winnow.Options{}, 30e6, 42},
		"Anthropic's images": {anthropic(polShots(101, 100)), winnow.Options{}, 30e6, 100},
		"bytes of images":    {polShots(20, 10_000), winnow.Options{MaxBytes: 100_000}, 100_000, 20},
		"images":             {polShots(20, 100), winnow.Options{MaxImages: 8}, 30e6, 8},
	} {
		t.Run(name, func(t *testing.T) {
			model := &polModel{}
			c.opts.Summarizers = model.only()
			c.opts.Policy = winnow.Policy{Window: 10 * polWindow, Trigger: winnow.Trigger{Percent: 80}, MinSpan: -1}
			res := polNew(t, strategies.Staged{}, c.opts).expect(winnow.Compacted, c.prompt)
			bytes, images := polBulk(res.Messages)
			assert.LessOrEqual(t, bytes, c.bytes)
			assert.LessOrEqual(t, images, c.images)
			assert.Len(t, res.Messages[len(res.Messages)-1].Parts[0].Media, 1, "the newest stays")
			assert.Equal(t, len(c.prompt.Messages), len(res.Messages), "far below the trigger, no step is folded")
			assert.Zero(t, model.calls.Load())
		})
	}

	bytes, _ := polBulk(polNew(t, &polFold{}, winnow.Options{MaxBytes: 50_000}).expect(winnow.Compacted, polPrompt(30)).Messages)
	assert.LessOrEqual(t, bytes, 50_000, "text alone")

	_, err := polNew(t, strategies.NoCompact{}, winnow.Options{MaxImages: 2}).Fit(t.Context(), polShots(3, 100))
	assert.Equal(t, "images", polTooLarge(t, err).Unit)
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
		model := &polModel{}
		conv := polNew(t, &polFold{}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Window: 10 * polWindow}})
		conv.expect(winnow.Wait, polShots(20, 10_000))
		results := []winnow.Result{conv.recover(polShots(20, 10_000), c.rejection)}
		assert.Zero(t, model.calls.Load())
		for n := 21; n < 50; n++ {
			results = append(results, conv.fit(polShots(n, 10_000)))
		}
		for _, res := range results {
			bytes, images := polBulk(res.Messages)
			require.LessOrEqual(t, bytes, c.bytes, c.rejection)
			require.LessOrEqual(t, images, c.images, c.rejection)
		}
	}
}

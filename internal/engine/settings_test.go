package engine_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestParseTrigger(t *testing.T) {
	for text, want := range map[string]winnow.Trigger{
		"70": {Percent: 70}, "70%": {Percent: 70}, " 99.5% ": {Percent: 99.5}, "0.5": {Percent: 0.5}, "on": {Percent: 80}, "ON": {Percent: 80},
		"400k": {Tokens: 400_000}, "400K": {Tokens: 400_000}, "1.5m": {Tokens: 1_500_000}, "1.5M": {Tokens: 1_500_000},
		"1000": {Tokens: 1000}, "1k": {Tokens: 1000}, "120001": {Tokens: 120_001},
	} {
		got, err := winnow.ParseTrigger(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"", "0", "0%", "100", "100%", "101", "999", "0.5k", "2000%", "-5", "+5", "1e4", "0x50", "nan", "inf",
		"k", "%", "70%%", "70 %", "5km", "1.2.3", "1,000", "off", "99999m", strings.Repeat("9", 5000),
	} {
		_, err := winnow.ParseTrigger(text)
		require.Error(t, err, text)
		assert.Less(t, len(err.Error()), 200)
	}
}

func TestTriggerReadsItsOwnText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := winnow.Trigger{Tokens: rapid.IntRange(1, 2_000_000).Draw(t, "thousands")*1000 + rapid.SampledFrom([]int{0, 1, 500}).Draw(t, "rest")}
		if rapid.Bool().Draw(t, "percent") {
			want = winnow.Trigger{Percent: rapid.Float64Range(0.001, 99.999).Draw(t, "value")}
		}
		got, err := winnow.ParseTrigger(want.String())
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestBadPolicyIsRefusedAndChangesNothing(t *testing.T) {
	for want, p := range map[string]winnow.Policy{
		`mode "sometimes"`:       {Mode: "sometimes"},
		"target is 96%":          {Target: 96},
		"target is -1%":          {Target: -1},
		"minimum batch is 4%":    {MinBatch: 4},
		"minimum batch is 81%":   {MinBatch: 81},
		"window is -1":           {Window: -1},
		"at least 1,000 tokens":  {Trigger: winnow.Trigger{Tokens: 999}},
		"a trigger is":           {Trigger: winnow.Trigger{Tokens: 5000, Percent: 50}},
		"above 0 and below 100":  {Trigger: winnow.Trigger{Percent: math.NaN()}},
		"below the trigger, 70%": {Trigger: winnow.Trigger{Percent: 70}, Target: 70, Window: 100_001},
		"below the trigger, 30k": {Trigger: winnow.Trigger{Tokens: 30_000}, Target: 30},
	} {
		_, err := winnow.New(window, &folding{}, &winnow.Options{Policy: p})
		require.ErrorContains(t, err, want)

		c := newConversation(t, &folding{}, winnow.Options{})
		before := c.status()
		require.ErrorContains(t, c.Configure(t.Context(), func(own *winnow.Policy) { *own = p }), want)
		assert.Equal(t, before, c.status())
		assert.Empty(t, c.ledger())
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string]winnow.Options{
		"Options.ID":          {Store: &flakyStore{}},
		"Options.MinGain":     {MinGain: new(1.5)},
		"Options.Cache":       {Cache: winnow.Cache{ReadPrice: math.NaN()}},
		"MaxImages":           {MaxImages: -1},
		"Options.Summarizers": {Summarizers: winnow.Summarizers{Timeout: -1}},
	} {
		_, err := winnow.New(window, &folding{}, &opts)
		require.ErrorContains(t, err, want)
	}
	_, err := winnow.New(-1, &folding{}, nil)
	require.ErrorContains(t, err, "window")
	_, err = winnow.New(window, nil, nil)
	require.ErrorContains(t, err, "strategy")
	require.Error(t, newConversation(t, &folding{}, winnow.Options{}).Configure(t.Context(), nil))
}

func TestBadPromptIsNamed(t *testing.T) {
	for want, p := range map[string]winnow.Prompt{
		"must not be negative":  {Reserve: -1},
		"Prompt.Window":         {Window: -1},
		`provider "bedrock"`:    {Provider: "bedrock"},
		"message 2 has no role": {Messages: append(historyOf(0), winnow.Message{})},
	} {
		_, err := newConversation(t, &folding{}, winnow.Options{}).Fit(t.Context(), p)
		require.ErrorContains(t, err, want)
	}
}

// everyCall returns the error of each method that reads the state.
func everyCall(ctx context.Context, c *winnow.Conversation) map[string]error {
	errs, p := map[string]error{}, promptOf(6)
	_, errs["Fit"] = c.Fit(ctx, p)
	_, errs["Status"] = c.Status(ctx)
	_, errs["Ledger"] = c.Ledger(ctx)
	errs["Pin"], errs["Unpin"] = c.Pin(ctx, "note"), c.Unpin(ctx, "other")
	_, errs["Compact"] = c.Compact(ctx, p, "")
	_, errs["EndTurn"] = c.EndTurn(ctx, p, winnow.TurnEnd{})
	_, errs["Recover"] = c.Recover(ctx, p, winnow.Rejection{})
	errs["Configure"] = c.Configure(ctx, func(p *winnow.Policy) { p.MinSpan++ })
	return errs
}

func TestZeroConversationFailsWithoutPanic(t *testing.T) {
	var c winnow.Conversation
	for name, err := range everyCall(t.Context(), &c) {
		require.ErrorContains(t, err, "not made by New", name)
	}
	assert.Contains(t, c.Command(t.Context(), "on"), "not made by New")
	require.NoError(t, c.Close())
}

func TestOwnSettingsLieOverSharedDefaults(t *testing.T) {
	opts := winnow.Options{Store: &flakyStore{}, Policy: winnow.Policy{Target: 30, Cooldown: time.Hour}}
	shared := winnow.Policy{Mode: winnow.ModeAuto, Target: 30, MinBatch: 25, MinSpan: 8000, Cooldown: time.Hour, Window: window}
	c := newConversation(t, &folding{}, opts)
	assert.Equal(t, shared, c.status().Policy)

	own := winnow.Policy{Mode: winnow.ModeOff, Trigger: winnow.Trigger{Percent: 70}, Target: 10, MinBatch: 50, MinSpan: -1, Cooldown: -1, Window: 50_000}
	c.set(func(p *winnow.Policy) {
		assert.Zero(t, *p)
		*p = own
	})
	assert.Equal(t, own, c.status().Policy)
	assert.Equal(t, own, newConversation(t, &folding{}, opts).status().Policy, "after a restart")

	opts.ID = "another"
	assert.Equal(t, shared, newConversation(t, &folding{}, opts).status().Policy, "a new id")

	c.set(func(p *winnow.Policy) { *p = winnow.Policy{} })
	assert.Equal(t, shared, c.status().Policy)
}

func TestSettingWhatIsAlreadySetWritesNothing(t *testing.T) {
	s := &flakyStore{}
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	for range 3 {
		c.set(func(p *winnow.Policy) { p.Window = 50_000 })
	}
	assert.EqualValues(t, 1, s.saves.Load())
	assert.Len(t, c.ledger(), 1)
}

func TestTriggerIsInclusive(t *testing.T) {
	p := promptOf(20)
	for _, c := range []struct {
		policy winnow.Policy
		want   winnow.Decision
	}{
		{winnow.Policy{Trigger: winnow.Trigger{Tokens: sizeOf(p)}}, winnow.Compacted},
		{winnow.Policy{Trigger: winnow.Trigger{Tokens: sizeOf(p) + 1}}, winnow.Wait},
		{winnow.Policy{Trigger: winnow.Trigger{Percent: 20}, Window: 5 * sizeOf(p)}, winnow.Compacted},
		{winnow.Policy{Trigger: winnow.Trigger{Percent: 20}, Window: 5*sizeOf(p) + 1}, winnow.Wait},
	} {
		newConversation(t, &folding{}, winnow.Options{Policy: c.policy}).expect(c.want, p)
	}
}

func TestTriggerAppliesToTheWindowLessTheReserve(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 80}}})
	p := promptOf(45)
	c.expect(winnow.Wait, p)
	p.Reserve = window / 2
	assert.Equal(t, window/2, c.expect(winnow.Compacted, p).Report.Window)
}

func TestTriggerBelowTheFirstRungMeetsTheTarget(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 40}, Target: 20}})
	c.expect(winnow.Wait, promptOf(35))
	assert.LessOrEqual(t, c.expect(winnow.Compacted, promptOf(41)).Report.After, 20_000)
}

func TestDefaultTargetStaysWellBelowALowTrigger(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 20}}})
	assert.Less(t, c.expect(winnow.Compacted, promptOf(21)).Report.After, 16_000)
}

func TestTargetJustBelowTheTriggerIsHonoured(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 70}, Target: 65}})
	assert.InDelta(t, 64_000, c.expect(winnow.Compacted, promptOf(71)).Report.After, 1000)
}

func TestSettingsTakeEffectAtTheNextCall(t *testing.T) {
	s := &folding{}
	c := newConversation(t, s, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 90}}})
	c.expect(winnow.Wait, promptOf(70))
	c.set(func(p *winnow.Policy) { p.Trigger, p.Target, p.MinBatch = winnow.Trigger{Percent: 60}, 10, 40 })
	assert.LessOrEqual(t, c.expect(winnow.Compacted, promptOf(70)).Report.After, 10_000)
	assert.Equal(t, 10_000, s.last.Load().Target)
	assert.Equal(t, 40, s.last.Load().MinBatch)
}

func TestMinimumBatchFoldsMoreThanTheTargetNeeds(t *testing.T) {
	// Replies, unlike results, go only by being folded.
	history := historyOf(0)
	for i := range 70 {
		history = append(history, winnow.Assistant(outputOf(i)), winnow.User("Go on."))
	}
	for _, batch := range []int{60, 80} {
		c := newConversation(t, strategies.Staged{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 69}, Target: 68, MinBatch: batch}})
		res := c.expect(winnow.Compacted, winnow.Prompt{Messages: history})
		assert.LessOrEqual(t, len(winnow.OutlineOf(res.Messages).Steps), 70*(100-batch)/100)
	}
}

func TestPassedTriggerCompactsOnceWhateverItFrees(t *testing.T) {
	opts := winnow.Options{Store: &flakyStore{}}
	c := newConversation(t, &folding{steps: 1}, opts)
	c.expect(winnow.Wait, promptOf(40))
	// The replica that takes the setting has not seen the history.
	newConversation(t, &folding{}, opts).set(func(p *winnow.Policy) { p.Trigger.Tokens = sizeOf(promptOf(41)) })
	c.expect(winnow.Compacted, promptOf(41))
	c.expect(winnow.Skipped, promptOf(43))
}

func TestTriggerThatIsNotYetPassedForcesNothingLater(t *testing.T) {
	c := newConversation(t, &folding{steps: 1}, winnow.Options{})
	c.set(func(p *winnow.Policy) { p.Trigger.Percent = 40 })
	c.expect(winnow.Wait, promptOf(30))
	c.expect(winnow.Skipped, promptOf(41))
}

func TestSwitchToAMuchSmallerWindowFitsAtOnce(t *testing.T) {
	model := &fakeModel{}
	c := newConversation(t, strategies.Staged{}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Window: 1_000_000}})
	c.expect(winnow.Wait, promptOf(300))
	c.set(func(p *winnow.Policy) { p.Window = 20_000 })
	small := c.expect(winnow.Compacted, promptOf(300))
	assert.Equal(t, 20_000, small.Report.Window)
	if asked := model.asked.Load(); assert.NotNil(t, asked) {
		assert.Less(t, quarterCounter.Count(asked.System+asked.User)+asked.MaxTokens, 20_000)
	}

	c.set(func(p *winnow.Policy) { p.Window = 24_000 })
	assert.Equal(t, textOf(small.Messages), textOf(c.expect(winnow.Wait, promptOf(300)).Messages), "a little more room is not worth a compaction")
	c.set(func(p *winnow.Policy) { p.Window = 200_000 })
	assert.Greater(t, c.expect(winnow.Compacted, promptOf(300)).Report.After, 20_000)
}

func TestModesThatStartNothing(t *testing.T) {
	for mode, decision := range map[winnow.Mode]winnow.Decision{winnow.ModeOff: winnow.Off, winnow.ModeObserve: winnow.WouldCompact} {
		t.Run(string(mode), func(t *testing.T) {
			model, s := &fakeModel{}, &flakyStore{}
			c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: model.only(), Policy: winnow.Policy{Mode: mode}})
			p := promptOf(95)
			assert.Equal(t, p.Messages, c.expect(decision, p).Messages)
			c.endTurn(decision, p, winnow.TurnEnd{})

			p = promptOf(110)
			res, err := c.Fit(t.Context(), p)
			assert.Equal(t, sizeOf(p), requireTooLarge(t, err).Size)
			assert.Equal(t, p.Messages, res.Messages)
			assert.Equal(t, sizeOf(p), c.status().Budget.Used, "the status shows the overflow")
			refs, err := s.Refs(t.Context(), chatID)
			require.NoError(t, err)
			assert.Empty(t, refs)
			assert.Zero(t, model.calls.Load())

			manual, err := c.Compact(t.Context(), p, "")
			require.NoError(t, err)
			assert.True(t, manual.Report.Summarized)
			assert.Equal(t, textOf(manual.Messages), textOf(c.fit(p).Messages), "the mode undoes nothing")
		})
	}
}

func TestObserveReportsWhatAutoDoes(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{Policy: winnow.Policy{Mode: winnow.ModeObserve}})
	would := c.expect(winnow.WouldCompact, promptOf(92)).Report
	c.set(func(p *winnow.Policy) { p.Mode = winnow.ModeAuto })
	did := c.expect(winnow.Compacted, promptOf(92)).Report

	require.NotEmpty(t, did.Removed)
	for i := range did.Removed {
		did.Removed[i].Ref = "" // an observer is cited nothing, as nothing was archived
	}
	assert.Positive(t, did.Duration)
	did.Decision, did.Duration = winnow.WouldCompact, 0
	assert.Equal(t, did, would)
}

func TestManualCompactionPassesOnItsInstructions(t *testing.T) {
	model := &fakeModel{}
	c := newConversation(t, strategies.Staged{}, winnow.Options{Summarizers: winnow.Summarizers{Main: model, Instructions: "Name every file."}})
	res, err := c.Compact(t.Context(), promptOf(40), "Keep the timings.")
	require.NoError(t, err)
	assert.True(t, res.Report.Summarized)
	assert.Less(t, res.Report.After, res.Report.Before)
	asked := model.asked.Load()
	assert.Contains(t, asked.System+asked.User, "Name every file.")
	assert.Contains(t, asked.System+asked.User, "Keep the timings.")
}

func TestManualCompactionWithNothingToDo(t *testing.T) {
	for strategy, want := range map[winnow.Compactor]winnow.Decision{&folding{}: winnow.Skipped, strategies.NoCompact{}: winnow.Off} {
		res, err := newConversation(t, strategy, winnow.Options{}).Compact(t.Context(), promptOf(1), "")
		require.NoError(t, err)
		assert.Equal(t, want, res.Report.Decision)
		assert.Equal(t, historyOf(1), res.Messages)
	}
}

func TestHistoryOnTheServerIsLeftAlone(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{})
	p := winnow.Prompt{Messages: historyOf(90), Remote: true}
	assert.Equal(t, p.Messages, c.expect(winnow.Skipped, p).Messages)
	c.endTurn(winnow.Skipped, p, winnow.TurnEnd{})
	_, err := c.Compact(t.Context(), p, "")
	require.ErrorContains(t, err, "the server holds")
}

func TestMinimumSpanSparesTheModel(t *testing.T) {
	for span, summarized := range map[int]bool{0: false, 6000: false, 4000: true, -1: true} {
		c := newConversation(t, &folding{steps: 5}, winnow.Options{Summarizers: (&fakeModel{}).only(), MinGain: new(0.0)})
		c.set(func(p *winnow.Policy) { p.MinSpan = span })
		assert.Equal(t, summarized, c.expect(winnow.Compacted, promptOf(60)).Report.Summarized, span)
	}
}

func TestCooldownDefersWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := &fakeModel{}
		opts := winnow.Options{Store: &flakyStore{}, Summarizers: model.only(), MinGain: new(0.0), Policy: winnow.Policy{Target: 20}}
		c := newConversation(t, &folding{}, opts)
		c.expect(winnow.Compacted, promptOf(60))
		time.Sleep(2*time.Minute - time.Nanosecond)
		c.expect(winnow.Deferred, promptOf(100))
		newConversation(t, &folding{}, opts).expect(winnow.Deferred, promptOf(100))
		time.Sleep(time.Nanosecond)
		assert.True(t, c.expect(winnow.Compacted, promptOf(100)).Report.Summarized)

		c.expect(winnow.Deferred, promptOf(140))
		c.set(func(p *winnow.Policy) { p.Cooldown = -1 })
		assert.True(t, c.expect(winnow.Compacted, promptOf(140)).Report.Summarized)
		assert.EqualValues(t, 3, model.calls.Load())
	})
}

func TestSpanAndCooldownNeverBlockFittingAndYieldToManual(t *testing.T) {
	for name, policy := range map[string]winnow.Policy{"span": {MinSpan: 10 * window, Cooldown: -1}, "cooldown": {Cooldown: time.Hour}} {
		for _, blind := range []bool{false, true} {
			model := &fakeModel{}
			c := newConversation(t, &folding{blind: blind}, winnow.Options{Summarizers: model.only(), Policy: policy})
			manual := func(steps int) {
				res, err := c.Compact(t.Context(), promptOf(steps), "")
				require.NoError(t, err)
				assert.True(t, res.Report.Summarized, name)
			}
			manual(10)
			assert.False(t, c.expect(winnow.Compacted, promptOf(130)).Report.Summarized, name)
			manual(131)
			assert.EqualValues(t, 2, model.calls.Load(), name)
		}
	}
}

func TestStrategyThatNeedsItsModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := &fakeModel{err: errDown}
		c := newConversation(t, &folding{blind: true}, winnow.Options{Summarizers: model.only(), MinGain: new(0.0), Policy: winnow.Policy{MinSpan: 65_000}})
		c.expect(winnow.Wait, promptOf(60))
		assert.Equal(t, []error{errDown}, c.expect(winnow.Skipped, promptOf(70)).Report.Warnings)
		c.expect(winnow.Deferred, promptOf(95))
		assert.EqualValues(t, 1, model.calls.Load(), "a failure starts the cooldown too")

		model.err = nil
		time.Sleep(2 * time.Minute)
		assert.True(t, c.expect(winnow.Compacted, promptOf(95)).Report.Summarized)
		assert.Equal(t, []string{"threshold failed", "threshold completed"}, c.runs())
	})
}

func TestRequestThatCannotFitForgetsNothing(t *testing.T) {
	model := &fakeModel{}
	c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only()})
	p := promptOf(30)
	p.System = strings.Repeat("word", window)
	res, err := c.Fit(t.Context(), p)
	assert.Contains(t, requireTooLarge(t, err).What, "system prompt")
	assert.Equal(t, winnow.Blocked, res.Report.Decision)
	assert.Less(t, len(res.Messages), len(p.Messages))
	c.endTurn(winnow.Blocked, p, winnow.TurnEnd{})
	assert.Zero(t, model.calls.Load())

	assert.Equal(t, historyOf(30), c.expect(winnow.Wait, promptOf(30)).Messages)
}

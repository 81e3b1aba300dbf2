package engine_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// running returns a conversation whose model is busy with promptOf(70) in the background.
func running(t *testing.T, opts winnow.Options) (conversation, *fakeModel) {
	model := slowModel()
	opts.Summarizers, opts.MinGain = model.only(), new(0.0)
	c := newConversation(t, &folding{}, opts)
	c.StartTurn()
	c.endTurn(winnow.Started, promptOf(70), winnow.TurnEnd{})
	synctest.Wait()
	require.EqualValues(t, 1, model.calls.Load())
	return c, model
}

func (m *fakeModel) finish() {
	close(m.gate)
	synctest.Wait()
}

func TestNextFitTakesUpThePreparedSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []winnow.Report
		c, model := running(t, winnow.Options{AfterCompact: func(_ context.Context, r winnow.Report) { reports = append(reports, r) }})
		assert.True(t, c.status().Running)
		model.finish()
		assert.False(t, c.status().Running)
		assert.Empty(t, reports)
		c.endTurn(winnow.Skipped, promptOf(70), winnow.TurnEnd{})

		res := c.expect(winnow.Compacted, promptOf(71))
		assert.True(t, res.Report.Summarized)
		assert.Contains(t, textOf(res.Messages), "Summary number 1")
		assert.InDelta(t, sizeOf(promptOf(71)), res.Report.Before, 10)
		assert.NotEmpty(t, res.Report.Removed)
		assert.Equal(t, res.Messages, c.expect(winnow.Wait, promptOf(71)).Messages)
		assert.Equal(t, []winnow.Report{res.Report}, reports)
		assert.Equal(t, []string{"background completed"}, c.runs())
		assert.EqualValues(t, 1, model.calls.Load())
	})
}

func TestNoRunStartsAtTheWrongMoment(t *testing.T) {
	for end, want := range map[winnow.TurnEnd]winnow.Decision{
		{Aborted: true}: winnow.Skipped, {Subagent: true}: winnow.Skipped, {Queued: true}: winnow.Deferred,
	} {
		c := newConversation(t, &folding{}, winnow.Options{MinGain: new(0.0)})
		c.StartTurn()
		c.endTurn(want, promptOf(70), end)
		assert.Empty(t, c.ledger())
		c.endTurn(winnow.Wait, promptOf(30), winnow.TurnEnd{})
		c.endTurn(winnow.Started, promptOf(70), winnow.TurnEnd{})
	}
}

func TestNoRunStartsOnceTheNextTurnHas(t *testing.T) {
	var c conversation
	model, s := &fakeModel{}, &flakyStore{}
	c = newConversation(t, &folding{}, winnow.Options{
		Store: s, Summarizers: model.only(), MinGain: new(0.0),
		BeforeCompact: func(context.Context, winnow.Report) error {
			c.StartTurn()
			return nil
		},
	})
	c.endTurn(winnow.Deferred, promptOf(70), winnow.TurnEnd{})
	assert.Equal(t, []string{"background cancelled"}, c.runs(), "the turn began while the run was planned")

	s.onLoad = c.StartTurn
	c.endTurn(winnow.Deferred, promptOf(70), winnow.TurnEnd{})
	assert.Len(t, c.ledger(), 1, "the turn began while the state was loaded")
	assert.Zero(t, model.calls.Load())
}

func TestOneAttemptForEachEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := &fakeModel{err: errDown}
		c := newConversation(t, &folding{blind: true}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Cooldown: -1}})
		for turn := range 2 {
			c.StartTurn()
			c.endTurn(winnow.Started, promptOf(70), winnow.TurnEnd{})
			synctest.Wait()
			c.endTurn(winnow.Skipped, promptOf(70), winnow.TurnEnd{})
			assert.EqualValues(t, turn+1, model.calls.Load())
		}
		assert.Equal(t, []string{"background failed", "background failed"}, c.runs())
	})
}

func TestOneRunAtATimeAcrossReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts, idle := winnow.Options{Store: &flakyStore{}, MinGain: new(0.0)}, &fakeModel{}
		opts.Summarizers = idle.only()
		other := newConversation(t, &folding{}, opts)
		other.fit(promptOf(1))
		first, model := running(t, opts)

		for _, c := range []conversation{first, other} {
			c.StartTurn()
			assert.Equal(t, historyOf(72), c.expect(winnow.Deferred, promptOf(72)).Messages, "Fit does not wait")
			c.endTurn(winnow.Deferred, promptOf(73), winnow.TurnEnd{})
		}
		model.finish()
		res := other.expect(winnow.Compacted, promptOf(74))
		assert.Equal(t, res.Messages, first.expect(winnow.Wait, promptOf(74)).Messages)
		assert.EqualValues(t, 1, model.calls.Load()+idle.calls.Load())
	})
}

func TestMessagesThatArriveDuringARunStay(t *testing.T) {
	for _, fedBack := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			model := slowModel()
			c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), MinGain: new(0.0), Policy: winnow.Policy{Target: 20, MinSpan: 10 * window}})
			history := historyOf(60)
			if res := c.expect(winnow.Compacted, winnow.Prompt{Messages: history}); fedBack {
				history = res.Messages
			}
			c.set(func(p *winnow.Policy) { p.MinSpan = -1 })
			history = slices.Concat(history, stepsBetween(60, 110))
			reused := slices.Clone(history)
			c.endTurn(winnow.Started, winnow.Prompt{Messages: reused}, winnow.TurnEnd{})
			clear(reused)

			later := append([]winnow.Message{winnow.User("And the toast?")}, stepsBetween(110, 115)...)
			history = slices.Concat(history, later)
			c.expect(winnow.Deferred, winnow.Prompt{Messages: history})
			model.finish()
			res := c.expect(winnow.Compacted, winnow.Prompt{Messages: history})
			assert.True(t, res.Report.Summarized)
			assert.Equal(t, later, res.Messages[len(res.Messages)-len(later):])
			assert.InDelta(t, 25_000, res.Report.After, 2000)
			assert.Equal(t, res.Messages, c.expect(winnow.Wait, winnow.Prompt{Messages: slices.Concat(historyOf(110), later)}).Messages)
			assert.Equal(t, res.Messages, c.expect(winnow.Wait, winnow.Prompt{Messages: res.Messages}).Messages)
		})
	}
}

func TestPreparedSummaryIsNotAppliedToAnotherHistory(t *testing.T) {
	edited := historyOf(71)
	edited[4] = winnow.Assistant("", winnow.Call("c1", "probe", "something else"))
	for _, history := range [][]winnow.Message{edited, historyOf(60)} {
		synctest.Test(t, func(t *testing.T) {
			c, model := running(t, winnow.Options{})
			model.finish()
			assert.Equal(t, history, c.fit(winnow.Prompt{Messages: history}).Messages)
		})
	}
}

func TestThinkingThatArrivedDuringARunIsStripped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prompt := func(steps int) winnow.Prompt {
			return winnow.Prompt{Provider: winnow.Anthropic, Messages: withThinking(historyOf(steps))}
		}
		model := slowModel()
		c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), MinGain: new(0.0)})
		c.endTurn(winnow.Started, prompt(70), winnow.TurnEnd{})
		assert.Equal(t, 73, countKind(c.expect(winnow.Deferred, prompt(73)).Messages, winnow.KindReasoning))
		model.finish()
		assert.Zero(t, countKind(c.expect(winnow.Compacted, prompt(74)).Messages, winnow.KindReasoning))
		assert.Equal(t, 2, countKind(c.fit(prompt(76)).Messages, winnow.KindReasoning), "later thinking is kept")
	})
}

func TestRewindPastAViewThatWasNeverSentKeepsThinking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := winnow.Prompt{Provider: winnow.Anthropic, Messages: withThinking(historyOf(20))}
		c := newConversation(t, &folding{}, winnow.Options{})
		c.say("now")
		c.endTurn(winnow.Started, p, winnow.TurnEnd{})
		synctest.Wait()
		fork := p
		fork.Messages = slices.Concat(p.Messages[:20], withThinking(stepsBetween(100, 115)))
		assert.Equal(t, fork.Messages, c.expect(winnow.Wait, fork).Messages)

		// Once it has been sent, later thinking may be bound to it.
		c.expect(winnow.Compacted, p)
		assert.Zero(t, countKind(c.expect(winnow.Compacted, fork).Messages, winnow.KindReasoning))
	})
}

func TestOverflowDuringARunWaitsForNoModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, model := running(t, winnow.Options{})
		res := c.expect(winnow.Compacted, promptOf(110))
		assert.False(t, res.Report.Summarized)
		synctest.Wait()
		assert.Equal(t, []string{"background cancelled", "overflow completed"}, c.runs())
		assert.Equal(t, res.Messages, c.fit(promptOf(110)).Messages)
		assert.EqualValues(t, 1, model.calls.Load())
	})
}

func TestRunThatAnotherReplicaOvertakesIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := winnow.Options{Store: &flakyStore{}}
		c, model := running(t, opts)
		res, err := newConversation(t, &folding{}, opts).Compact(t.Context(), promptOf(71), "")
		require.NoError(t, err)
		model.finish()
		assert.Equal(t, res.Messages, c.fit(promptOf(71)).Messages)
		assert.Equal(t, []string{"background failed", "manual completed"}, c.runs())
	})
}

func TestChangesDuringARunAreNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := winnow.Options{Store: &flakyStore{}}
		c, model := running(t, opts)
		require.NoError(t, c.Pin(t.Context(), "Use tabs."))
		newConversation(t, &folding{}, opts).say("target 15")
		model.finish()
		text := textOf(c.expect(winnow.Compacted, promptOf(71)).Messages)
		assert.Contains(t, text, "Use tabs.")
		assert.Contains(t, text, "Summary number 1")
		assert.Equal(t, 15, c.status().Policy.Target)
		assert.Equal(t, []string{"background completed", "settings completed"}, c.runs())
	})
}

func TestRunOutlivesItsContextAndAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, s := slowModel(), &flakyStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: model.only(), MinGain: new(0.0)})
		ctx, cancel := context.WithCancel(t.Context())
		_, err := c.EndTurn(ctx, promptOf(70), winnow.TurnEnd{})
		require.NoError(t, err)
		cancel()
		s.down.Store(true)
		model.finish()
		s.down.Store(false)

		report := c.expect(winnow.Compacted, promptOf(70)).Report
		assert.True(t, report.Summarized)
		require.Len(t, report.Warnings, 1)
		require.ErrorIs(t, report.Warnings[0], errDown)
		assert.EqualValues(t, 1, model.calls.Load())
	})
}

// synctest fails a test that ends with a goroutine still waiting.
func TestCloseLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := winnow.Options{Store: &flakyStore{}, Summarizers: slowModel().only(), Policy: winnow.Policy{Target: 1}}
		c := newConversation(t, strategies.Staged{}, opts)
		c.endTurn(winnow.Started, promptOf(97), winnow.TurnEnd{})
		synctest.Wait()
		start := time.Now()
		require.NoError(t, c.Close())
		assert.Zero(t, time.Since(start))
		assert.Equal(t, []string{"background cancelled"}, newConversation(t, &folding{}, opts).runs())

		c.StartTurn()
		c.endTurn(winnow.Skipped, promptOf(98), winnow.TurnEnd{})
		c.expect(winnow.Wait, promptOf(5))
	})
}

func TestOverlappingCallsMakeOneSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := slowModel()
		c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Cooldown: -1}})
		first, second := c.fitLater(t.Context(), promptOf(95)), c.fitLater(t.Context(), promptOf(95))
		synctest.Wait()
		assert.True(t, c.status().Running, "the status does not wait")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Fit(ctx, promptOf(95))
		require.ErrorIs(t, err, context.DeadlineExceeded, "a wait for the turn can be cancelled")

		model.finish()
		a, err := first()
		require.NoError(t, err)
		b, err := second()
		require.NoError(t, err)
		assert.Equal(t, a.Messages, b.Messages)
		assert.EqualValues(t, 1, model.calls.Load())
	})
}

func TestEveryMethodAtOnce(t *testing.T) {
	ctx, history := t.Context(), historyOf(160)
	c := newConversation(t, strategies.Staged{}, winnow.Options{
		Store: &flakyStore{}, Summarizers: (&fakeModel{}).only(), Policy: winnow.Policy{Window: 30_000, Cooldown: -1, MinSpan: -1},
	})
	var wg sync.WaitGroup
	for _, call := range []func(winnow.Prompt) error{
		func(p winnow.Prompt) error {
			res, err := c.Fit(ctx, p)
			if err != nil {
				return err
			}
			assert.Equal(t, p.Messages[len(p.Messages)-1], res.Messages[len(res.Messages)-1])
			return c.Observe(ctx, res, winnow.Usage{Input: res.Report.After})
		},
		func(p winnow.Prompt) error { _, err := c.Compact(ctx, p, ""); return err },
		func(p winnow.Prompt) error { c.StartTurn(); _, err := c.EndTurn(ctx, p, winnow.TurnEnd{}); return err },
		func(winnow.Prompt) error { _, err := c.Recall(ctx, `{"search":"step 0003"}`); return err },
		func(winnow.Prompt) error { c.say("70"); c.say("now"); c.say("status"); return c.Pin(ctx, "note") },
		func(winnow.Prompt) error { _, _ = c.Ledger(ctx); return c.Unpin(ctx, "note") },
	} {
		wg.Go(func() {
			for end := 22; end < len(history); end += 30 {
				assert.NoError(t, call(winnow.Prompt{Messages: history[:end]}))
			}
		})
	}
	wg.Wait()
	require.NoError(t, c.Close())
	assert.False(t, c.status().Running)
}

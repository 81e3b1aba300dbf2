package engine_test

import (
	"bytes"
	"context"
	"errors"
	"log"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestHooksSurroundACompaction(t *testing.T) {
	var c conversation
	var before, after []winnow.Report
	model := &fakeModel{}
	c = newConversation(t, &folding{}, winnow.Options{
		Summarizers: model.only(),
		BeforeCompact: func(_ context.Context, r winnow.Report) error {
			assert.Zero(t, model.calls.Load())
			assert.Empty(t, c.ledger())
			before = append(before, r)
			return nil
		},
		AfterCompact: func(_ context.Context, r winnow.Report) {
			c.say("target 20")
			after = append(after, r)
		},
	})
	c.expect(winnow.Wait, promptOf(10))
	did := c.expect(winnow.Compacted, promptOf(95)).Report
	c.expect(winnow.Wait, promptOf(95))

	assert.Equal(t, []winnow.Report{did}, after)
	require.Len(t, before, 1)
	assert.Equal(t, winnow.WouldCompact, before[0].Decision)
	assert.Equal(t, did.Before, before[0].Before)
	assert.InDelta(t, did.After, before[0].After, 200)
	assert.Len(t, before[0].Removed, len(did.Removed))
}

func TestVetoStopsEveryKindOfCompaction(t *testing.T) {
	model, veto := &fakeModel{}, errors.New("not during a review")
	c := newConversation(t, &folding{}, winnow.Options{
		Summarizers:   model.only(),
		BeforeCompact: func(context.Context, winnow.Report) error { return veto },
	})
	p := promptOf(95)
	res := c.expect(winnow.Blocked, p)
	assert.Contains(t, res.Report.Reason, veto.Error())
	assert.Equal(t, p.Messages, res.Messages)
	c.endTurn(winnow.Blocked, p, winnow.TurnEnd{})

	res, err := c.Compact(t.Context(), p, "")
	require.NoError(t, err)
	assert.Equal(t, winnow.Blocked, res.Report.Decision)

	_, err = c.Fit(t.Context(), promptOf(110))
	assert.Contains(t, requireTooLarge(t, err).What, "vetoed")
	assert.Zero(t, model.calls.Load())
	assert.Empty(t, c.ledger())

	c.say("now")
	c.expect(winnow.Blocked, promptOf(10))
	veto = nil
	c.expect(winnow.Wait, promptOf(10))
	c.expect(winnow.Compacted, p)
}

func workout(t *testing.T, logger *slog.Logger) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{ID: "ticket-42", Logger: logger, Summarizers: (&fakeModel{err: errDown}).only()})
	require.NoError(t, c.Pin(t.Context(), secret))
	c.fit(promptOf(5))
	c.fit(winnow.Prompt{Messages: append(historyOf(5), winnow.ToolResult("stray", secret))})
	_, err := c.Compact(t.Context(), promptOf(95), secret)
	require.NoError(t, err)
	c.expect(winnow.Wait, promptOf(96))
}

func TestLogHasDecisionsAndNoMessageText(t *testing.T) {
	var out bytes.Buffer
	workout(t, slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug})))
	assert.Regexp(t, `level=INFO msg="winnow: compacted" id=ticket-42 .* before=\d+ after=\d+`, out.String())
	assert.Contains(t, out.String(), `level=DEBUG msg="winnow: wait"`)
	assert.Regexp(t, `level=WARN .*connection refused`, out.String())
	assert.NotContains(t, out.String(), secret)
}

func TestNothingIsLoggedByDefault(t *testing.T) {
	var out bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&out) // where the default slog logger writes
	workout(t, nil)
	assert.Empty(t, out.String())
}

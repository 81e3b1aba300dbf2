package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
)

// brokenStore panics at every write to the archive.
type brokenStore struct{ store.Memory }

func (*brokenStore) Put(context.Context, string, map[string]string) error { panic("boom") }

type brokenLog struct{ slog.Handler }

func (brokenLog) Enabled(context.Context, slog.Level) bool { panic("boom") }

func TestAPanicInACallbackIsAWarning(t *testing.T) {
	for name, opts := range map[string]winnow.Options{
		"Files":        {Files: func(winnow.Part) []winnow.FileAccess { panic("boom") }},
		"Counter":      {Counter: tokens.CounterFunc(func(string) int { panic("boom") })},
		"AfterCompact": {AfterCompact: func(context.Context, winnow.Report) { panic("boom") }},
		"Logger":       {Logger: slog.New(brokenLog{})},
		"store":        {ID: chatID, Store: &brokenStore{}},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := winnow.New(window, strategies.Staged{}, &opts)
			require.NoError(t, err)
			res, err := c.Fit(t.Context(), promptOf(120))
			require.NoError(t, err)
			assert.Equal(t, winnow.Compacted, res.Report.Decision)
			assert.ErrorContains(t, errors.Join(res.Report.Warnings...), name+" panicked: boom")
		})
	}
}

func TestAPanicInABackgroundRunReachesTheNextReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// EndTurn's last save is slow, so a run that did not wait for EndTurn would panic before it reports.
		slow := &hangingStore{}
		slow.delay.Store(int64(time.Millisecond))
		c := newConversation(t, &folding{}, winnow.Options{Store: slow, Files: func(winnow.Part) []winnow.FileAccess { panic("boom") }})
		report := c.endTurn(winnow.Started, promptOf(95), winnow.TurnEnd{})
		assert.Empty(t, report.Warnings)

		time.Sleep(time.Second)
		res := c.expect(winnow.Compacted, promptOf(95))
		assert.ErrorContains(t, errors.Join(res.Report.Warnings...), "Options.Files panicked")
	})
}

func TestAPanicInAnEditOrAVetoChangesNothing(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{BeforeCompact: func(context.Context, winnow.Report) error { panic("boom") }})
	assert.Contains(t, c.expect(winnow.Blocked, promptOf(95)).Report.Reason, "BeforeCompact panicked")
	require.ErrorContains(t, c.Configure(t.Context(), func(*winnow.Policy) { panic("boom") }), "panicked")
	assert.Empty(t, c.ledger())
}

func TestANilPointerIsNoStrategyAndNoStore(t *testing.T) {
	_, err := winnow.New(window, (*folding)(nil), nil)
	require.ErrorContains(t, err, "no strategy")
	_, err = winnow.New(window, &folding{}, &winnow.Options{ID: chatID, Store: (*store.Folder)(nil)})
	require.ErrorContains(t, err, "Options.Store")
}

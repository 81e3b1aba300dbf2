package engine_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/strategies"
)

// hangingStore is a store that can stop answering, and then ignores its context too.
type hangingStore struct {
	flakyStore
	// delay is how long each load and each save takes, and calls counts them.
	delay atomic.Int64
	calls atomic.Int32
}

func (s *hangingStore) wait() {
	s.calls.Add(1)
	time.Sleep(time.Duration(s.delay.Load()))
}

func (s *hangingStore) Load(ctx context.Context, id string) ([]byte, error) {
	s.wait()
	return s.flakyStore.Load(ctx, id)
}

func (s *hangingStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.wait()
	return s.flakyStore.Swap(ctx, id, old, next)
}

// fitWithin makes a call under a deadline, and returns how long it took.
func (c conversation) fitWithin(limit time.Duration, p winnow.Prompt) (winnow.Result, time.Duration) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), limit)
	defer cancel()
	started := time.Now()
	res, err := c.Fit(ctx, p)
	require.NoError(c.t, err)
	return res, time.Since(started)
}

func TestAHungSummarizerGetsHalfOfTheDeadlineOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		deaf := winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
			calls.Add(1)
			time.Sleep(time.Hour)
			return winnow.Summary{}, nil
		})
		for _, strategy := range []winnow.Compactor{&folding{}, strategies.Staged{}} {
			calls.Store(0)
			c := newConversation(t, strategy, winnow.Options{Summarizers: winnow.Summarizers{Main: deaf}})
			res, took := c.fitWithin(30*time.Second, promptOf(97))
			assert.Equal(t, winnow.Compacted, res.Report.Decision)
			assert.Equal(t, 15*time.Second, took)
			require.Len(t, res.Report.WarningTexts, 1)
			assert.Contains(t, res.Report.WarningTexts[0], "share of the request's time")

			asked := calls.Load()
			res, took = c.fitWithin(30*time.Second, promptOf(200))
			assert.Equal(t, winnow.Compacted, res.Report.Decision)
			assert.Zero(t, took, "the timeout counts towards the cooldown")
			assert.Equal(t, asked, calls.Load())
		}
		time.Sleep(time.Hour)
	})
}

func TestAHungStoreCostsOneRequestAShareOfItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &hangingStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		require.NoError(t, c.Pin(t.Context(), note))
		c.fit(promptOf(1))
		s.delay.Store(int64(time.Hour))
		s.calls.Store(0)

		var waited time.Duration
		for steps := 2; steps < 90; steps += 8 {
			res, took := c.fitWithin(8*time.Second, promptOf(steps))
			assert.Contains(t, textOf(res.Messages), note)
			assert.NotEmpty(t, res.Report.Warnings)
			waited += took
		}
		assert.Equal(t, 2*time.Second, waited)
		assert.EqualValues(t, 1, s.calls.Load())

		s.delay.Store(0)
		time.Sleep(time.Minute)
		assert.Empty(t, c.fit(promptOf(90)).Report.Warnings)
		restarted := newConversation(t, &folding{}, winnow.Options{Store: s})
		restarted.expect(winnow.Wait, promptOf(90))
		page, err := restarted.Recall(t.Context(), `{"search":"from step 0003"}`)
		require.NoError(t, err)
		assert.Contains(t, page, "from step 0003", "what was removed meanwhile has been archived")
		time.Sleep(time.Hour)
	})
}

func TestAHungStoreDoesNotFailTheFirstRequestOrLoseWhatItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &hangingStore{}
		require.NoError(t, newConversation(t, &folding{}, winnow.Options{Store: s}).Pin(t.Context(), note))
		s.delay.Store(int64(time.Hour))
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		started := time.Now()
		res := c.expect(winnow.Compacted, promptOf(80))
		assert.Equal(t, 10*time.Second, time.Since(started), "even a call with no deadline does not wait for ever")
		assert.Contains(t, res.Report.WarningTexts[0], "pinned notes")

		s.delay.Store(0)
		time.Sleep(time.Hour)
		assert.Contains(t, textOf(c.fit(promptOf(81)).Messages), note)
	})
}

func TestAStatusThatWaitsForAHungStoreDoesNotHoldUpARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &hangingStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		c.fit(promptOf(1))
		s.delay.Store(int64(time.Hour))
		go func() { _, _ = c.Status(t.Context()) }()
		synctest.Wait()

		_, took := c.fitWithin(8*time.Second, promptOf(2))
		assert.LessOrEqual(t, took, 4*time.Second)
		time.Sleep(2 * time.Hour)
	})
}

// meddlingRanker finds no passage good, after it has run with the context that it was given.
type meddlingRanker func(context.Context)

func (r meddlingRanker) Rank(ctx context.Context, _ string, passages []string) ([]float64, error) {
	r(ctx)
	return make([]float64, len(passages)), nil
}

func TestARankerThatWaitsForAHungStoreDoesNotHoldUpARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &hangingStore{}
		var c conversation
		c = newConversation(t, &folding{}, winnow.Options{Store: s, Ranker: meddlingRanker(func(ctx context.Context) {
			s.delay.Store(int64(time.Hour))
			_, _ = c.Status(ctx)
		})})
		c.expect(winnow.Compacted, promptOf(80))
		go func() { _, _ = c.Recall(t.Context(), `{"search":"0003 step"}`) }()
		synctest.Wait()
		require.NotZero(t, s.delay.Load(), "the ranker is at work")
		defer time.Sleep(2 * time.Hour)

		_, took := c.fitWithin(8*time.Second, promptOf(81))
		assert.LessOrEqual(t, took, 4*time.Second)
	})
}

// lateStore saves at once and answers late.
type lateStore struct {
	flakyStore
	late atomic.Bool
}

func (s *lateStore) Swap(ctx context.Context, id string, old, next []byte) error {
	err := s.flakyStore.Swap(ctx, id, old, next)
	if s.late.Swap(false) {
		time.Sleep(time.Minute)
	}
	return err
}

func TestASaveWhoseAnswerWasLostDoesNotUndoLaterWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &lateStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		s.late.Store(true)
		c.fit(promptOf(1))
		c.expect(winnow.Compacted, promptOf(80))
		time.Sleep(time.Minute)
		assert.Empty(t, c.expect(winnow.Wait, promptOf(81)).Report.Warnings)
	})
}

func TestALateAnswerToTheStartOfASummaryDoesNotFailTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &lateStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: (&fakeModel{}).only()})
		c.fit(promptOf(1))
		s.late.Store(true)
		res, _ := c.fitWithin(8*time.Second, promptOf(80))
		assert.Equal(t, winnow.Compacted, res.Report.Decision)
		time.Sleep(time.Hour)
		c.fit(promptOf(81))
	})
}

func TestWarningsShowInJSON(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Summarizers: (&fakeModel{err: errDown}).only()})
	data, err := json.Marshal(c.expect(winnow.Compacted, promptOf(80)).Report)
	require.NoError(t, err)
	var read winnow.Report
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, []string{errDown.Error()}, read.WarningTexts)
	assert.Equal(t, 1, read.Summaries.Calls)
}

// meteredStore counts the bytes of state that move, and can lose its checkpoints' notes.
type meteredStore struct {
	flakyStore
	moved     int
	losesNote bool
}

func (s *meteredStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.moved += len(old) + len(next)
	return s.flakyStore.Swap(ctx, id, old, next)
}

func (s *meteredStore) Get(ctx context.Context, id, ref string) (string, error) {
	if s.losesNote && archive.Checkpoint.Owns(ref) {
		return "", winnow.ErrNotFound
	}
	text, err := s.flakyStore.Get(ctx, id, ref)
	s.moved += len(text)
	return text, err
}

func TestATurnWithNoCompactionMovesNoCheckpoint(t *testing.T) {
	s := &meteredStore{}
	c := newConversation(t, strategies.Staged{}, winnow.Options{Store: s})
	c.expect(winnow.Compacted, promptOf(300))
	s.moved = 0
	res := c.expect(winnow.Wait, promptOf(301))
	require.NoError(t, c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After}))
	assert.Positive(t, s.moved)
	assert.Less(t, s.moved, 4<<10)

	assert.Equal(t, res.Messages, newConversation(t, strategies.Staged{}, winnow.Options{Store: s}).expect(winnow.Wait, promptOf(301)).Messages)
	s.losesNote = true
	newConversation(t, strategies.Staged{}, winnow.Options{Store: s}).expect(winnow.Compacted, promptOf(301))
}

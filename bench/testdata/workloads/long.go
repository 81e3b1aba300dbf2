package main

import (
	"context"
	"slices"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

// longRun takes the agent through its steps with a Fit and an Observe at each. It measures percentiles
// of Fit, and the mean bytes that a turn with no compaction moves to and from the store.
func longRun(_ string, figures map[string]float64) error {
	ctx, counted := context.Background(), &countingStore{Store: store.NewMemory(1 << 30)}
	conv, err := winnow.New(window, strategies.Staged{}, &winnow.Options{ID: id, Store: counted})
	if err != nil {
		return err
	}
	history := opening()
	var times []time.Duration
	moved, quiet := 0, 0
	for n := range steps {
		history, counted.moved = append(history, step(n)...), 0
		start := time.Now()
		res, err := conv.Fit(ctx, winnow.Prompt{Messages: history})
		if times = append(times, time.Since(start)); err != nil {
			return err
		}
		if err := conv.Observe(ctx, res, winnow.Usage{Input: res.Report.After}); err != nil {
			return err
		}
		if res.Report.Decision != winnow.Compacted {
			moved, quiet = moved+counted.moved, quiet+1
		}
	}
	slices.Sort(times)
	for unit, share := range map[string]float64{"ms/p50": 0.5, "ms/p99": 0.99, "ms/slowest": 1} {
		figures[unit] = milliseconds(times[int(share*(steps-1))])
	}
	figures["B/turn"] = float64(moved / quiet)
	return nil
}

// countingStore counts the bytes that go to a store and come from it.
type countingStore struct {
	winnow.Store
	moved, put int
}

func (s *countingStore) Load(ctx context.Context, id string) ([]byte, error) {
	data, err := s.Store.Load(ctx, id)
	s.moved += len(data)
	return data, err
}

func (s *countingStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.moved += len(old) + len(next)
	return s.Store.Swap(ctx, id, old, next)
}

func (s *countingStore) Put(ctx context.Context, id string, texts map[string]string) error {
	for _, text := range texts {
		s.moved, s.put = s.moved+len(text), s.put+len(text)
	}
	return s.Store.Put(ctx, id, texts)
}

func (s *countingStore) Get(ctx context.Context, id, ref string) (string, error) {
	text, err := s.Store.Get(ctx, id, ref)
	s.moved += len(text)
	return text, err
}

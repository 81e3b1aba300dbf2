package bench

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

// countingStore counts the bytes that go to a store and come from it.
type countingStore struct {
	winnow.Store
	moved atomic.Int64
}

func (s *countingStore) Load(ctx context.Context, id string) ([]byte, error) {
	data, err := s.Store.Load(ctx, id)
	s.moved.Add(int64(len(data)))
	return data, err
}

func (s *countingStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.moved.Add(int64(len(old) + len(next)))
	return s.Store.Swap(ctx, id, old, next)
}

func (s *countingStore) Put(ctx context.Context, id string, texts map[string]string) error {
	for _, text := range texts {
		s.moved.Add(int64(len(text)))
	}
	return s.Store.Put(ctx, id, texts)
}

func (s *countingStore) Get(ctx context.Context, id, ref string) (string, error) {
	text, err := s.Store.Get(ctx, id, ref)
	s.moved.Add(int64(len(text)))
	return text, err
}

// BenchmarkLongRun takes an agent through 3,000 steps in a window of a million tokens, with a Fit and an
// Observe at each. It reports percentiles of Fit, and the mean bytes that a turn with no compaction moved
// to and from the store. It uses only the first release's API, so that it can be run against that too.
func BenchmarkLongRun(b *testing.B) {
	const steps = 3000
	for _, lines := range []int{30, 100} {
		b.Run(fmt.Sprint("lines=", lines), func(b *testing.B) {
			history := []winnow.Message{winnow.System(system), winnow.User(task)}
			for n := range steps {
				history = append(history, newStep(n, lines).winnow()...)
			}
			var times []time.Duration
			var moved, quiet int64
			for b.Loop() {
				s := &countingStore{Store: store.NewMemory(1 << 30)}
				conversation, err := winnow.New(1_000_000, strategies.Staged{}, &winnow.Options{ID: "long", Store: s})
				require.NoError(b, err)
				for n := range steps {
					started := time.Now()
					res, err := conversation.Fit(b.Context(), winnow.Prompt{Messages: history[:4+2*n]})
					times = append(times, time.Since(started))
					require.NoError(b, err)
					require.NoError(b, conversation.Observe(b.Context(), res, winnow.Usage{Input: res.Report.After}))
					if bytes := s.moved.Swap(0); res.Report.Decision != winnow.Compacted {
						moved, quiet = moved+bytes, quiet+1
					}
				}
			}
			slices.Sort(times)
			for name, share := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99, "max-ms": 1} {
				b.ReportMetric(times[int(share*float64(len(times)-1))].Seconds()*1000, name)
			}
			b.ReportMetric(float64(moved/quiet), "B/turn")
		})
	}
}

package compact

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/llm"
)

// HasModel reports whether there is a model at all.
func HasModel(m llm.Summarizers) bool { return m.Main != nil || m.Cheap != nil }

// Lease returns how long a compaction with these models may take. After that, the process that ran
// it is assumed to have ended.
func Lease(m llm.Summarizers) time.Duration {
	const rest = time.Minute // This is for all that a run does besides the summary.
	return min(cmp.Or(m.Timeout, defaultTimeout), math.MaxInt64-rest) + rest
}

// wrapModels returns m with each model replaced by a function of it.
func wrapModels(m llm.Summarizers, replace func(llm.SummarizerFunc) llm.SummarizerFunc) llm.Summarizers {
	for _, model := range []*llm.Summarizer{&m.Main, &m.Cheap} {
		if *model != nil {
			*model = replace((*model).Summarize)
		}
	}
	return m
}

// Contained returns models that turn a panic into an error.
func Contained(m llm.Summarizers) llm.Summarizers {
	return wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			return contain.Get("the summarizer", func() (llm.Summary, error) { return model(ctx, req) })
		}
	})
}

// ErrNotNow is the error of a model in a rehearsal, where no real call may be made.
var ErrNotNow = errors.New("winnow: no model is called in this run")

// probing returns models that only note that they were wanted, and then fail.
func probing(m llm.Summarizers, wanted *atomic.Bool) llm.Summarizers {
	return wrapModels(m, func(llm.SummarizerFunc) llm.SummarizerFunc {
		return func(context.Context, llm.SummaryRequest) (llm.Summary, error) {
			wanted.Store(true)
			return llm.Summary{}, ErrNotNow
		}
	})
}

// metered returns models that count their use, and a function that reads the count.
func metered(m llm.Summarizers, count func(string) int) (llm.Summarizers, func() compaction.SummaryUsage) {
	var mu sync.Mutex
	var total compaction.SummaryUsage
	add := func(u compaction.SummaryUsage) compaction.SummaryUsage {
		mu.Lock()
		defer mu.Unlock()
		total = total.Plus(u)
		return total
	}
	return wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			add(compaction.SummaryUsage{Calls: 1, Input: count(req.System) + count(req.User)})
			reply, err := model(ctx, req)
			add(compaction.SummaryUsage{Output: count(reply.Text)})
			return reply, err
		}
	}), func() compaction.SummaryUsage { return add(compaction.SummaryUsage{}) }
}

// recording returns models that remember their replies, and other models that give those
// replies again without making a call.
func recording(m llm.Summarizers) (record, replay llm.Summarizers) {
	var mu sync.Mutex
	replies := map[llm.SummaryRequest]llm.Summary{}
	record = wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			reply, err := model(ctx, req)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[req] = reply
			}
			return reply, err
		}
	})
	replay = wrapModels(m, func(llm.SummarizerFunc) llm.SummarizerFunc {
		return func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			mu.Lock()
			defer mu.Unlock()
			if reply, ok := replies[req]; ok {
				return reply, nil
			}
			return llm.Summary{}, ErrNotNow
		}
	})
	return record, replay
}

var errOutOfTime = errors.New("it did not answer in its share of the request's time")

// until returns models that give up at a time, even if those of m do not.
func until(m llm.Summarizers, deadline time.Time) llm.Summarizers {
	return wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			wait := time.Until(deadline)
			if wait <= 0 {
				return llm.Summary{}, errOutOfTime
			}
			return contain.Within(ctx, "the summarizer", wait, errOutOfTime, func(ctx context.Context) (llm.Summary, error) { return model(ctx, req) })
		}
	})
}

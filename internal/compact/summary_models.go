package compact

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// HasModel reports whether there is a model at all.
func HasModel(m llm.Summarizers) bool { return m.Main != nil || m.Cheap != nil || m.Own != nil }

// Lease returns how long a compaction with these models may take. After that, the process that ran
// it is assumed to have ended.
func Lease(m llm.Summarizers) time.Duration {
	const rest = time.Minute // This is for all that a run does besides the summary.
	return min(cmp.Or(m.Timeout, defaultTimeout), math.MaxInt64-rest) + rest
}

// wrapModels returns m with each model replaced by a function of it.
func wrapModels(m llm.Summarizers, replace func(llm.SummarizerFunc) llm.SummarizerFunc) llm.Summarizers {
	for _, model := range []*llm.Summarizer{&m.Main, &m.Cheap, &m.Own} {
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
func metered(m llm.Summarizers, meter *history.Meter) (llm.Summarizers, func() compaction.SummaryUsage) {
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
			// The call counts at once, because it may never return.
			estimate := meter.Text(req.System) + meter.Text(req.User)
			if req.History != nil {
				estimate += meter.Request(req.History)
			}
			add(compaction.SummaryUsage{Calls: 1, Input: estimate})
			reply, err := model(ctx, req)
			if u := reply.Usage; u.Input > 0 {
				add(compaction.SummaryUsage{Input: u.Input - estimate, CacheRead: u.CacheRead, Output: u.Output})
			} else {
				add(compaction.SummaryUsage{Output: meter.Text(reply.Text)})
			}
			return reply, err
		}
	}), func() compaction.SummaryUsage { return add(compaction.SummaryUsage{}) }
}

// overheard returns models that note what they are shown, and a function that returns it all.
func overheard(m llm.Summarizers) (llm.Summarizers, func() string) {
	var mu sync.Mutex
	var shown strings.Builder
	note := func(req llm.SummaryRequest) string {
		mu.Lock()
		defer mu.Unlock()
		shown.WriteString(req.System + req.User)
		for _, message := range req.History {
			for _, p := range message.Parts {
				shown.WriteString(p.Text)
			}
		}
		return shown.String()
	}
	return wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			note(req)
			return model(ctx, req)
		}
	}), func() string { return note(llm.SummaryRequest{}) }
}

// recording returns models that remember their replies, and other models that give those
// replies again without making a call.
func recording(m llm.Summarizers) (record, replay llm.Summarizers) {
	var mu sync.Mutex
	replies := map[[2]string]llm.Summary{}
	record = wrapModels(m, func(model llm.SummarizerFunc) llm.SummarizerFunc {
		return func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			reply, err := model(ctx, req)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[[2]string{req.System, req.User}] = reply
			}
			return reply, err
		}
	})
	replay = wrapModels(m, func(llm.SummarizerFunc) llm.SummarizerFunc {
		return func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			mu.Lock()
			defer mu.Unlock()
			if reply, ok := replies[[2]string{req.System, req.User}]; ok {
				return reply, nil
			}
			return llm.Summary{}, ErrNotNow
		}
	})
	return record, replay
}

var errNoRoom = errors.New("the request has no room for one more message")

// onSent returns models whose own is asked with the messages as they are sent, which may differ from those
// that a strategy works on. The newest step is left out: the provider has not cached it, and the user may
// yet take it back.
func (p *Pass) onSent(m llm.Summarizers) llm.Summarizers {
	if own := m.Own; own != nil {
		m.Own = llm.SummarizerFunc(func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			if steps := history.OutlineOf(p.Sent).Steps; req.History != nil && len(steps) > 0 {
				req.History = slices.Clip(p.Sent[:steps[len(steps)-1].Start])
				size := p.SizeOf(req.History)
				// The usage may be the provider's own count, so only the difference from it is estimated.
				size.Tokens += p.Request.Tokens - p.Request.Used() + p.Request.Meter.Text(req.User)
				if size.Exceeds(p.Limit, "") != nil || size.Tokens+req.MaxTokens > p.Limit.Tokens+p.Reserve {
					return llm.Summary{}, errNoRoom
				}
			}
			return own.Summarize(ctx, req)
		})
	}
	return m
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

package summary

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/contain"
)

// Request has the fields of winnow.SummaryRequest, which documents them.
type Request struct {
	System, User     string
	MaxTokens, Spare int
}

// Reply has the fields of winnow.Summary, which documents them.
type Reply struct {
	Text             string
	CutOff, ToolCall bool
}

// Model answers one prompt with text.
type Model func(context.Context, Request) (Reply, error)

// Models has the fields of winnow.Summarizers, which documents them.
type Models struct {
	Main, Cheap      Model
	Window, Parallel int
	Timeout          time.Duration
	Instructions     string
}

// Any reports whether there is a model at all.
func (m Models) Any() bool { return m.Main != nil || m.Cheap != nil }

// Lease returns how long a compaction with these models may take. After that, the process that ran
// it is assumed to have ended.
func (m Models) Lease() time.Duration {
	const rest = time.Minute // This is for all that a run does besides the summary.
	return min(cmp.Or(m.Timeout, defaultTimeout), math.MaxInt64-rest) + rest
}

// wrap returns m with each model replaced by a function of it.
func (m Models) wrap(replace func(Model) Model) Models {
	for _, model := range []*Model{&m.Main, &m.Cheap} {
		if *model != nil {
			*model = replace(*model)
		}
	}
	return m
}

// Contained returns models that turn a panic into an error.
func (m Models) Contained() Models {
	return m.wrap(func(model Model) Model {
		return func(ctx context.Context, req Request) (Reply, error) {
			return contain.Get("the summarizer", func() (Reply, error) { return model(ctx, req) })
		}
	})
}

// ErrNotNow is the error of a model in a rehearsal, where no real call may be made.
var ErrNotNow = errors.New("winnow: no model is called in this run")

// Probe returns models that only note that they were wanted, and then fail.
func (m Models) Probe(wanted *atomic.Bool) Models {
	return m.wrap(func(Model) Model {
		return func(context.Context, Request) (Reply, error) {
			wanted.Store(true)
			return Reply{}, ErrNotNow
		}
	})
}

// Usage counts calls of the models, and the tokens that went in and came out.
type Usage struct{ Calls, Input, Output int }

// Plus returns the sum of two usages.
func (u Usage) Plus(o Usage) Usage {
	return Usage{u.Calls + o.Calls, u.Input + o.Input, u.Output + o.Output}
}

// Metered returns models that count their use, and a function that reads the count.
func (m Models) Metered(count func(string) int) (Models, func() Usage) {
	var mu sync.Mutex
	var total Usage
	add := func(u Usage) Usage {
		mu.Lock()
		defer mu.Unlock()
		total = total.Plus(u)
		return total
	}
	return m.wrap(func(model Model) Model {
		return func(ctx context.Context, req Request) (Reply, error) {
			add(Usage{Calls: 1, Input: count(req.System) + count(req.User)})
			reply, err := model(ctx, req)
			add(Usage{Output: count(reply.Text)})
			return reply, err
		}
	}), func() Usage { return add(Usage{}) }
}

// Record returns models that remember their replies, and other models that give those
// replies again without making a call.
func (m Models) Record() (record, replay Models) {
	var mu sync.Mutex
	replies := map[Request]Reply{}
	record = m.wrap(func(model Model) Model {
		return func(ctx context.Context, req Request) (Reply, error) {
			reply, err := model(ctx, req)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[req] = reply
			}
			return reply, err
		}
	})
	replay = m.wrap(func(Model) Model {
		return func(_ context.Context, req Request) (Reply, error) {
			mu.Lock()
			defer mu.Unlock()
			if reply, ok := replies[req]; ok {
				return reply, nil
			}
			return Reply{}, ErrNotNow
		}
	})
	return record, replay
}

var errOutOfTime = errors.New("it did not answer in its share of the request's time")

// Until returns models that give up at a time, even if those of m do not.
func (m Models) Until(deadline time.Time) Models {
	return m.wrap(func(model Model) Model {
		return func(ctx context.Context, req Request) (Reply, error) {
			wait := time.Until(deadline)
			if wait <= 0 {
				return Reply{}, errOutOfTime
			}
			return contain.Within(ctx, "the summarizer", wait, errOutOfTime, func(ctx context.Context) (Reply, error) { return model(ctx, req) })
		}
	})
}

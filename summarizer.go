package winnow

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Summarizer is a model that answers one prompt with text. It is called
// concurrently and should return when ctx ends. Nothing that it does can harm
// the conversation: on an error, a panic, a hang or a useless reply, the digest
// is made without it and the report says why.
type Summarizer interface {
	Summarize(ctx context.Context, req SummaryRequest) (Summary, error)
}

// SummarizerFunc adapts a function to [Summarizer].
type SummarizerFunc func(context.Context, SummaryRequest) (Summary, error)

// Summarize calls f.
func (f SummarizerFunc) Summarize(ctx context.Context, req SummaryRequest) (Summary, error) {
	return f(ctx, req)
}

// SummaryRequest is a complete prompt, to be sent as it is and with no tools.
type SummaryRequest struct {
	// System and User are the texts of the two messages.
	System, User string
	// MaxTokens is the output limit to ask for.
	MaxTokens int
	// Spare is how many more tokens the model's window has room for, such as for
	// its reasoning. Zero means that it is not known.
	Spare int
}

// Summary is a model's reply to a [SummaryRequest].
type Summary struct {
	Text string
	// CutOff says that the reply did not finish, and ToolCall that it called a
	// tool. Either way it is not used.
	CutOff, ToolCall bool
}

// Summarizers are the models that a strategy may use. With neither model,
// compaction works by rule alone; with one, it stands in for the other.
type Summarizers struct {
	// Main serves [AutoCompact], and Cheap serves [Microcompact].
	Main, Cheap Summarizer
	// Window is the smaller of their windows, in tokens. Longer input is split.
	// Zero means the conversation's window.
	Window int
	// Parallel is the most calls in flight at once. Zero means 4.
	Parallel int
	// Timeout bounds one summary, all its calls together. Zero means 2 minutes.
	Timeout time.Duration
	// Instructions say what every summary should attend to.
	Instructions string
}

func (s Summarizers) any() bool { return s.Main != nil || s.Cheap != nil }

// lease is how long a run may take before its process is taken to have ended.
func (s Summarizers) lease() time.Duration {
	const usualTimeout, rest = 2 * time.Minute, time.Minute
	return min(cmp.Or(s.Timeout, usualTimeout), math.MaxInt64-rest) + rest
}

// each returns s with every model replaced by a function of it.
func (s Summarizers) each(replace func(Summarizer) SummarizerFunc) Summarizers {
	for _, model := range []*Summarizer{&s.Main, &s.Cheap} {
		if *model != nil {
			*model = replace(*model)
		}
	}
	return s
}

// probe returns summarizers that only note that they were wanted.
func (s Summarizers) probe(wanted *atomic.Bool) Summarizers {
	return s.each(func(Summarizer) SummarizerFunc {
		return func(context.Context, SummaryRequest) (Summary, error) {
			wanted.Store(true)
			return Summary{}, errNotNow
		}
	})
}

// recorded returns summarizers that remember their replies, and others that give
// those replies again without calling a model.
func (s Summarizers) recorded() (record, replay Summarizers) {
	var mu sync.Mutex
	replies := map[SummaryRequest]Summary{}
	record = s.each(func(model Summarizer) SummarizerFunc {
		return func(ctx context.Context, req SummaryRequest) (Summary, error) {
			reply, err := model.Summarize(ctx, req)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[req] = reply
			}
			return reply, err
		}
	})
	replay = s.each(func(Summarizer) SummarizerFunc {
		return func(_ context.Context, req SummaryRequest) (Summary, error) {
			mu.Lock()
			defer mu.Unlock()
			if reply, ok := replies[req]; ok {
				return reply, nil
			}
			return Summary{}, errNotNow
		}
	})
	return record, replay
}

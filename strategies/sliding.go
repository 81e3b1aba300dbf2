package strategies

import (
	"cmp"
	"context"

	"github.com/winnow/winnow"
)

const (
	defaultKeep = 2
	defaultFrom = 0.75
)

// keep returns the number of steps to keep, which always includes the newest.
func keep(n int) int { return max(cmp.Or(n, defaultKeep), 1) }

// SlidingWindow keeps the opening and the last few steps, and forgets the rest
// but for the newest user message and what is pinned. Its one phase is 1.
type SlidingWindow struct {
	// Keep is the number of steps to keep. Zero means 2.
	Keep int
	// From is the ratio of the window, inclusive, from which it acts. Zero means 0.75.
	From float64
}

// Threshold returns the ratio from which it acts.
func (s SlidingWindow) Threshold() float64 { return cmp.Or(s.From, defaultFrom) }

// Compact implements [winnow.Compactor].
func (s SlidingWindow) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	if err := ctx.Err(); err != nil {
		return winnow.Result{}, err
	}
	h := newWorkspace(req)
	if h.Force || h.Budget.Ratio() >= s.Threshold() {
		older := len(h.older(keep(s.Keep)))
		h.drop(0, func(step int) bool { return step < older })
	}
	return h.result(req.Messages, winnow.Report{Phase: 1}), nil
}

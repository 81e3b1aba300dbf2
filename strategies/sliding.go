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

// SlidingWindow keeps the opening and the last few steps. Of the other steps, it keeps only the
// user's first input, the user's newest message and whatever is pinned. It always reports phase 1.
type SlidingWindow struct {
	// Keep is the number of steps to keep. Zero means 2.
	Keep int
	// From is the share of the window at which it starts to act. Zero means 0.75.
	From float64
}

// Threshold implements [winnow.Thresholder]. It returns From, or its default.
func (s SlidingWindow) Threshold() float64 { return cmp.Or(s.From, defaultFrom) }

// Compact implements [winnow.Compactor].
func (s SlidingWindow) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	if err := ctx.Err(); err != nil {
		return winnow.Result{}, err
	}
	w := newWorkspace(req)
	if w.Force || w.Budget.Ratio() >= s.Threshold() {
		older := len(w.older(keep(s.Keep)))
		w.drop(0, func(step int) bool { return step < older })
	}
	return w.result(req.Messages, winnow.Report{Phase: 1}), nil
}

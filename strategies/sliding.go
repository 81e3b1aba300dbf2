package strategies

import (
	"cmp"
	"context"
	"slices"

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
	req = req.WithDefaults()
	res := winnow.Result{Messages: req.Messages}
	if !req.Force && req.Budget.Ratio() < s.Threshold() {
		return res, nil
	}
	old := len(winnow.OutlineOf(req.Messages).Steps) - keep(s.Keep)
	if messages, dropped := req.Drop(0, func(step int) bool { return step < old }); slices.Contains(dropped, true) {
		res.Messages, res.Report.Phase = messages, 1
	}
	return res, nil
}

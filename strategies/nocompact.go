package strategies

import (
	"context"
	"math"

	"github.com/winnow/winnow"
)

// NoCompact leaves the history as it is. Over the window, Fit returns it with a
// [*winnow.TooLargeError].
type NoCompact struct{}

// Compact implements [winnow.Compactor].
func (NoCompact) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	return winnow.Result{Messages: req.Messages}, nil
}

// Threshold is infinite: no usage starts a compaction.
func (NoCompact) Threshold() float64 { return math.Inf(1) }

package strategies

import (
	"context"
	"math"

	"github.com/winnow/winnow"
)

// NoCompact leaves the history as it is. If the history does not fit the window,
// [winnow.Conversation.Fit] returns it together with a [*winnow.TooLargeError].
type NoCompact struct{}

// Compact implements [winnow.Compactor].
func (NoCompact) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	return winnow.Result{Messages: req.Messages}, nil
}

// Threshold implements [winnow.Thresholder]. It returns infinity, so no usage starts a compaction.
func (NoCompact) Threshold() float64 { return math.Inf(1) }

package state

import (
	"math"
	"time"

	"github.com/winnow/winnow/internal/history"
)

// This file holds what a provider has told about one model: how it really
// counts a request, and the limits that its rejections have shown.

const (
	// A count is believed if it is from leastScale to mostScale times the estimate,
	// give or take the unseenTokens that a provider may add by itself. A count outside
	// that range is a sum over several calls, or leaves out the cache, or comes from a
	// server that has cut the prompt.
	leastScale, mostScale, unseenTokens = 0.4, 2.5, 8000
	// MostRejectedScale bounds what a rejection can teach. It is higher, because the
	// count in a rejection is surely that of one call.
	MostRejectedScale = 2 * mostScale
	// scaleTokens is the least estimate from which a ratio means anything.
	scaleTokens = 2000
)

// Sent identifies a request that was sent, and holds its estimate.
type Sent struct {
	Model string
	// Len is the number of messages, and Hash identifies them.
	Len  int
	Hash history.Hash
	// Estimate is the request's tokens before any calibration.
	Estimate int
}

// Calibration is what has been learnt about the model that Counted names.
type Calibration struct {
	// The provider counted Tokens in the request Counted.
	Counted Sent
	Tokens  int
	// Ratio is the number of the provider's tokens to one of ours, or 0 if it is unknown.
	Ratio   float64
	Limits  Limits
	Plateau Plateau
}

// For returns what holds at a time, for a model and under a configured window. That is nothing if c
// was learnt about another model.
func (c Calibration) For(model string, window int, now time.Time) Calibration {
	if c.Counted.Model != model {
		return Calibration{Counted: Sent{Model: model}}
	}
	c.Limits = c.Limits.at(window, now)
	return c
}

// Scale returns the factor for an estimate. It is never below 1, because an estimate
// that was high once may not be high again.
func (c Calibration) Scale() float64 { return max(c.Ratio, 1) }

// Used returns the tokens in a request, given its chain and its estimate. If the
// request starts with the one that the provider counted, only the rest is estimated.
func (c Calibration) Used(chain history.Chain, estimate int) int {
	if c.Tokens > 0 && chain.Starts(c.Counted.Len, c.Counted.Hash) {
		return max(c.Tokens+int(math.Ceil(float64(estimate-c.Counted.Estimate)*c.Scale())), 1)
	}
	return int(math.Ceil(float64(estimate) * c.Scale()))
}

func (c Calibration) counted(sent Sent, tokens int, most float64) Calibration {
	c.Counted, c.Tokens = sent, tokens
	if sent.Estimate >= scaleTokens {
		c.Ratio = min(float64(tokens)/float64(sent.Estimate), most)
	}
	return c
}

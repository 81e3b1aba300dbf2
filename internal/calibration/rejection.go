package calibration

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/policy"
)

// Cause is why a provider refused a request.
type Cause string

// The causes. Package winnow documents them.
const (
	TooManyTokens  Cause = "too-many-tokens"
	TooManyBytes   Cause = "too-many-bytes"
	TooManyImages  Cause = "too-many-images"
	StaleReasoning Cause = "stale-reasoning"
)

// Rejection is a provider's refusal. Size and Limit are zero if it did not give them.
type Rejection struct {
	Cause       Cause
	Size, Limit int
}

// Refused describes the request that a provider rejected.
type Refused struct {
	Request
	// Size is the request's size as it was believed to be, with calibrated tokens.
	Size meter.Size
	// Window is the configured window, and Reserve is the part of it that was left for the reply.
	Window, Reserve int
}

// When a provider names no limit, it is guessed as a percentage of what was refused.
const guessedTokens, guessedBulk = 90, 75

// Rejected returns c with a limit lowered, or the count raised, so that the refused
// request no longer fits.
func (c Calibration) Rejected(sent Refused, r Rejection, now time.Time) (Calibration, error) {
	c = c.For(sent.Model, sent.Window, now)
	c.Limits.Under = sent.Window
	guess := func(size, percent int) int {
		c.Limits.Until = now.Add(GuessLifetime)
		return max(policy.PercentOf(size, percent), 1)
	}
	below := func(size int) int {
		if r.Limit > 0 && r.Limit < size {
			return r.Limit
		}
		return guess(size, guessedBulk)
	}
	switch r.Cause {
	case StaleReasoning:
		// No limit is at fault.
	case TooManyBytes:
		c.Limits.Bytes = below(sent.Size.Bytes)
	case TooManyImages:
		if sent.Size.Images < 2 {
			return c, errors.New("winnow: the rejected request has no images to spare")
		}
		c.Limits.Images = below(sent.Size.Images)
	case TooManyTokens, "":
		used, window := sent.Size.Tokens, c.Limits.Within(meter.Size{Tokens: sent.Window}).Tokens
		if r.Size > used {
			used = min(r.Size, math.MaxInt32)
			c = c.counted(sent.Request, used, MostRejectedScale)
		}
		if r.Limit > 0 && r.Limit < window {
			c.Limits.Tokens, window = r.Limit, r.Limit
		}
		if used <= window-sent.Reserve {
			c.Limits.Tokens = guess(used, guessedTokens) + sent.Reserve
		}
	default:
		return c, fmt.Errorf("winnow: unknown cause of rejection %q", r.Cause)
	}
	return c, nil
}

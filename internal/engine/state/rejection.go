package state

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

// Refused describes the request that a provider rejected.
type Refused struct {
	Sent
	// Size is the request's size as it was believed to be, with calibrated tokens.
	Size history.Size
	// Window is the configured window, and Reserve is the part of it that was left for the reply.
	Window, Reserve int
}

// When a provider names no limit, it is guessed as a percentage of what was refused.
const guessedTokens, guessedBulk = 90, 75

// Rejected returns c with a limit lowered, or the count raised, so that the refused
// request no longer fits.
func (c Calibration) Rejected(sent Refused, r llm.Rejection, now time.Time) (Calibration, error) {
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
	case llm.StaleReasoning:
		// No limit is at fault.
	case llm.TooManyBytes:
		c.Limits.Bytes = below(sent.Size.Bytes)
	case llm.TooManyImages:
		if sent.Size.Images < 2 {
			return c, errors.New("winnow: the rejected request has no images to spare")
		}
		c.Limits.Images = below(sent.Size.Images)
	case llm.TooManyTokens, "":
		used, window := sent.Size.Tokens, c.Limits.Within(history.Size{Tokens: sent.Window}).Tokens
		if r.Size > used {
			used = min(r.Size, math.MaxInt32)
			c = c.counted(sent.Sent, used, MostRejectedScale)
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

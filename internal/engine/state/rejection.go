package state

import (
	"cmp"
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
	// Window is the configured window, and Reserve is the output that was asked for.
	Window, Reserve int
	// Room returns the room that the request has under some learnt limits.
	Room func(Limits) Room
}

// When a provider names no limit, it is guessed as a percentage of what was refused.
const guessedTokens, guessedBulk = 90, 75

// Rejected returns c with a limit lowered, or the count raised, so that the refused
// request no longer fits.
func (c Calibration) Rejected(sent Refused, r llm.Rejection, now time.Time) (Calibration, error) {
	c = c.For(sent.Model, sent.Window, now)
	c.Limits.Under = cmp.Or(sent.Window, NoWindow)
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
		used := sent.Size.Tokens
		if r.Size > used {
			used = min(r.Size, math.MaxInt32)
			c = c.counted(sent.Sent, used, MostRejectedScale)
		}
		named := c.Limits
		if r.InputOnly {
			named.Input = r.Limit
		} else {
			named.Tokens = r.Limit
		}
		if r.Limit > 0 && sent.Room(named).Tokens < sent.Room(c.Limits).Tokens {
			c.Limits = named
		}
		if room := sent.Room(c.Limits); used <= room.Tokens {
			c.Limits.Input = guess(used, guessedTokens)
			// This provider does count an output limit that was taken for a ceiling.
			if left := r.Limit - sent.Reserve; room.Ceiling && !r.InputOnly && left > r.Limit/20 {
				c.Limits.Input = min(c.Limits.Input, left)
			}
		}
	default:
		return c, fmt.Errorf("winnow: unknown cause of rejection %q", r.Cause)
	}
	return c, nil
}

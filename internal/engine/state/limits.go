package state

import (
	"cmp"
	"math"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
)

// Limits are what a provider has shown that it accepts. A zero field is unknown.
type Limits struct {
	// Size holds the limits. Its Tokens is a whole window, with the reserve for output.
	history.Size
	// Under is the window that was configured when they were learnt, or 0 if that is not known.
	Under int
	// Until is when they expire. It is zero if the provider itself named them all.
	Until time.Time
}

// These are how long a limit holds that the provider did not name. A wrong guess after a rejection is
// soon put right by another rejection. A server that cuts prompts gives no such sign.
const (
	GuessLifetime = time.Hour
	cutLifetime   = 24 * time.Hour
)

// at returns the limits that still hold at a time, and under a configured window.
func (l Limits) at(window int, now time.Time) Limits {
	if !l.Until.IsZero() && now.After(l.Until) {
		return Limits{}
	}
	if l.Under != 0 && l.Under != window {
		l.Tokens = 0
	}
	if l.Size == (history.Size{}) {
		return Limits{}
	}
	return l
}

// Within returns the limits that are configured, lowered to those that were learnt. In both, Tokens is
// a whole window. A zero limit that is configured means none.
func (l Limits) Within(configured history.Size) history.Size {
	lower := func(a, b int) int { return min(cmp.Or(a, math.MaxInt), cmp.Or(b, math.MaxInt)) }
	return history.Size{Tokens: lower(configured.Tokens, l.Tokens), Bytes: lower(configured.Bytes, l.Bytes), Images: lower(configured.Images, l.Images)}
}

// Public returns the limits as a conversation's status shows them.
func (l Limits) Public() compaction.Limits {
	return compaction.Limits{Window: l.Tokens, Bytes: l.Bytes, Images: l.Images, Until: l.Until}
}

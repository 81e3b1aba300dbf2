package state

import (
	"cmp"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
)

// Limits are what a provider has shown that it accepts. A zero field is unknown.
type Limits struct {
	// Size holds the limits. Its Tokens is a whole window, with the reserve for output.
	history.Size
	// Input bounds the tokens of the prompt alone.
	Input int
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
	if l.Under != 0 && l.Under != cmp.Or(window, NoWindow) {
		l.Tokens, l.Input = 0, 0
	}
	if l.Size == (history.Size{}) && l.Input == 0 {
		return Limits{}
	}
	return l
}

// Public returns the limits as a conversation's status shows them, given the last request's reserve.
func (l Limits) Public(reserve int) compaction.Limits {
	if l.Tokens == 0 && l.Input > 0 {
		l.Tokens = l.Input + reserve
	}
	return compaction.Limits{Window: l.Tokens, Input: l.Input, Bytes: l.Bytes, Images: l.Images, Until: l.Until}
}

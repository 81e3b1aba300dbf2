// Package policy says when a conversation compacts, and how far. It gives the settings their defaults,
// checks them, reads them from the slash command, and decides from numbers alone whether a compaction is
// due and whether it is worth the prompt cache that it loses. It does no I/O.
//
// A call is decided in two steps. [Consider] says whether a compaction is worth rehearsing at all. If it is,
// the engine tries one without a model, and [Weigh] says whether that trial is worth making real.
package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/winnow/winnow/compaction"
)

// These are the bounds of the settings that are percentages, and the default batch.
const (
	LeastTarget  = 1
	MostTarget   = 95
	LeastBatch   = 5
	MostBatch    = 80
	DefaultBatch = 25
)

// By default a compaction leaves the history targetShare percent of the room that the opening and the
// overhead leave. It is a share of that room rather than of the window, so that a large system prompt does
// not squeeze out the whole history. The first tokens of a digest are worth the most, so in a small window
// the history gets leastTarget tokens, or half of the room if that is less.
const targetShare, leastTarget = 24, 4000

// DefaultTarget returns the usage to come back to if no target is set. Fixed is the
// number of tokens that no compaction can free.
func DefaultTarget(fixed, window int) int {
	room := max(window-fixed, 0)
	return fixed + max(PercentOf(room, targetShare), min(leastTarget, room/2))
}

// Default returns the policy of a conversation that has no settings.
func Default(window int) compaction.Policy {
	return compaction.Policy{Mode: compaction.ModeAuto, MinBatch: DefaultBatch, MinSpan: 8000, Cooldown: 2 * time.Minute, Window: window}
}

// Over returns p with its zero fields taken from base.
func Over(p, base compaction.Policy) compaction.Policy {
	return compaction.Policy{
		Mode: cmp.Or(p.Mode, base.Mode), Trigger: cmp.Or(p.Trigger, base.Trigger), Target: cmp.Or(p.Target, base.Target),
		MinBatch: cmp.Or(p.MinBatch, base.MinBatch), MinSpan: cmp.Or(p.MinSpan, base.MinSpan),
		Cooldown: cmp.Or(p.Cooldown, base.Cooldown), Window: cmp.Or(p.Window, base.Window),
	}
}

// Validate checks a policy whose defaults are filled in.
func Validate(p compaction.Policy) error {
	if err := ValidateEach(p); err != nil {
		return err
	}
	t := p.Trigger
	if t.Percent > 0 && float64(p.Target) >= t.Percent || t.Tokens > 0 && PercentOf(p.Window, p.Target) >= t.Tokens {
		return fmt.Errorf("winnow: target %d%% must be below the trigger, %s", p.Target, t)
	}
	return nil
}

// ValidateEach checks each setting without regard to the others.
func ValidateEach(p compaction.Policy) error {
	switch {
	case p.Window < 0:
		return fmt.Errorf("winnow: window is %d tokens; it must not be negative", p.Window)
	case p.Mode != compaction.ModeAuto && p.Mode != compaction.ModeObserve && p.Mode != compaction.ModeOff:
		return fmt.Errorf("winnow: mode %q is not auto, observe or off", p.Mode)
	case p.Target < 0 || p.Target > MostTarget:
		return fmt.Errorf("winnow: target is %d%%; it must be from %d to %d", p.Target, LeastTarget, MostTarget)
	case p.MinBatch < LeastBatch || p.MinBatch > MostBatch:
		return fmt.Errorf("winnow: minimum batch is %d%%; it must be from %d to %d", p.MinBatch, LeastBatch, MostBatch)
	case p.Trigger == compaction.Trigger{}:
		return nil
	}
	return p.Trigger.Validate()
}

// Required returns the highest stage whose rung the usage exceeds, or 0 if there is none.
func Required(used, window int) compaction.Stage {
	return compaction.Stage(len(compaction.Budget{Used: used, Window: window}.RequiredStages()))
}

// PercentOf returns a percentage of n, rounded down. It works in integers, so it is
// exact at the rungs, and it cannot overflow for any window.
func PercentOf(n, percent int) int { return n/100*percent + n%100*percent/100 }

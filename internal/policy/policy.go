// Package policy holds the settings that say when a conversation compacts and how
// far: the ladder of stages, the trigger and the target. It gives them their
// defaults and checks them. Package decide applies them.
package policy

import (
	"cmp"
	"fmt"
	"time"
)

// Mode says whether a conversation starts compactions by itself.
type Mode string

// The modes.
const (
	Auto    Mode = "auto"
	Observe Mode = "observe"
	Off     Mode = "off"
)

// Policy has the fields of winnow.Policy, which documents them.
type Policy struct {
	Mode                      Mode
	Trigger                   Trigger
	Target, MinBatch, MinSpan int
	Cooldown                  time.Duration
	Window                    int
}

// These are the bounds of the settings that are percentages, and the default batch.
const (
	LeastTarget  = 1
	MostTarget   = 95
	LeastBatch   = 5
	MostBatch    = 80
	DefaultBatch = 25
)

// DefaultShare is the default target, in percent of the room that the opening and
// the overhead leave. It is a share of that room rather than of the window, so that
// a large system prompt does not squeeze out the whole history.
const DefaultShare = 34

// DefaultTarget returns the usage to come back to if no target is set. Fixed is the
// number of tokens that no compaction can free.
func DefaultTarget(fixed, window int) int {
	return fixed + PercentOf(max(window-fixed, 0), DefaultShare)
}

// Default returns the policy of a conversation that has no settings.
func Default(window int) Policy {
	return Policy{Mode: Auto, MinBatch: DefaultBatch, MinSpan: 8000, Cooldown: 2 * time.Minute, Window: window}
}

// Over returns p with its zero fields taken from base.
func (p Policy) Over(base Policy) Policy {
	return Policy{
		Mode: cmp.Or(p.Mode, base.Mode), Trigger: cmp.Or(p.Trigger, base.Trigger), Target: cmp.Or(p.Target, base.Target),
		MinBatch: cmp.Or(p.MinBatch, base.MinBatch), MinSpan: cmp.Or(p.MinSpan, base.MinSpan),
		Cooldown: cmp.Or(p.Cooldown, base.Cooldown), Window: cmp.Or(p.Window, base.Window),
	}
}

// Validate checks a policy whose defaults are filled in.
func (p Policy) Validate() error {
	if err := p.ValidateEach(); err != nil {
		return err
	}
	t := p.Trigger
	if t.Percent > 0 && float64(p.Target) >= t.Percent || t.Tokens > 0 && PercentOf(p.Window, p.Target) >= t.Tokens {
		return fmt.Errorf("winnow: target %d%% must be below the trigger, %s", p.Target, t)
	}
	return nil
}

// ValidateEach checks each setting without regard to the others.
func (p Policy) ValidateEach() error {
	switch {
	case p.Window <= 0:
		return fmt.Errorf("winnow: window is %d tokens; it must be above zero", p.Window)
	case p.Mode != Auto && p.Mode != Observe && p.Mode != Off:
		return fmt.Errorf("winnow: mode %q is not auto, observe or off", p.Mode)
	case p.Target < 0 || p.Target > MostTarget:
		return fmt.Errorf("winnow: target is %d%%; it must be from %d to %d", p.Target, LeastTarget, MostTarget)
	case p.MinBatch < LeastBatch || p.MinBatch > MostBatch:
		return fmt.Errorf("winnow: minimum batch is %d%%; it must be from %d to %d", p.MinBatch, LeastBatch, MostBatch)
	case p.Trigger == Trigger{}:
		return nil
	}
	return p.Trigger.validate()
}

package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Mode says whether a conversation starts compactions by itself. No mode undoes
// one, and a manual compaction works in all.
type Mode string

// The modes.
const (
	ModeAuto Mode = "auto"
	// ModeObserve reports what [ModeAuto] would do.
	ModeObserve Mode = "observe"
	ModeOff     Mode = "off"
)

// Policy says when a conversation compacts, and how far. A zero field takes its
// value from [Options.Policy], and failing that the default given here.
type Policy struct {
	// Mode is [ModeAuto] by default.
	Mode Mode `json:"mode,omitempty"`
	// Trigger is the usage, inclusive, at which stages run in order until the
	// target is met. By default the strategy's own thresholds decide.
	Trigger Trigger `json:"trigger,omitzero"`
	// Target is the usage to come back to, in percent from 1 to 95, below the
	// trigger. It includes the system prompt, the tools and the digest. By default
	// it is the opening and overhead, plus a share of the room that they leave.
	Target int `json:"target,omitempty"`
	// MinBatch is the least to fold at once, in percent of the steps' tokens from
	// 5 to 80. The default is 25.
	MinBatch int `json:"min_batch,omitempty"`
	// MinSpan is the fewest tokens that are worth a model call; less is folded
	// without one. The default is 8,000, and a negative value means no minimum.
	MinSpan int `json:"min_span,omitempty"`
	// Cooldown is the least time between summaries. The default is 2 minutes, and
	// a negative value means none.
	Cooldown time.Duration `json:"cooldown,omitempty"`
	// Window replaces the one given to [New], for a change of model.
	Window int `json:"window,omitempty"`
}

// over returns p with its zero fields taken from base.
func (p Policy) over(base Policy) Policy {
	return Policy{
		Mode: cmp.Or(p.Mode, base.Mode), Trigger: cmp.Or(p.Trigger, base.Trigger), Target: cmp.Or(p.Target, base.Target),
		MinBatch: cmp.Or(p.MinBatch, base.MinBatch), MinSpan: cmp.Or(p.MinSpan, base.MinSpan),
		Cooldown: cmp.Or(p.Cooldown, base.Cooldown), Window: cmp.Or(p.Window, base.Window),
	}
}

func defaultPolicy(window int) Policy {
	return Policy{Mode: ModeAuto, MinBatch: 25, MinSpan: 8000, Cooldown: 2 * time.Minute, Window: window}
}

// Configure changes this conversation's own policy, from the next call on. edit
// gets only what was set for it: a field set back to zero follows the defaults
// again. It must not call the conversation. A new trigger that the usage has
// already passed compacts at the first chance, and a new window drops what
// rejections taught about the old one.
func (c *Conversation) Configure(ctx context.Context, edit func(*Policy)) error {
	if edit == nil {
		return errors.New("winnow: Configure needs a function")
	}
	return c.update(ctx, func(s *state) error { return s.configure(edit, c.opts.Policy) })
}

func (s *state) configure(edit func(*Policy), defaults Policy) error {
	own := s.Policy
	if edit(&s.Policy); s.Policy == own {
		return nil
	}
	was, is := own.over(defaults), s.Policy.over(defaults)
	if err := is.validate(); err != nil {
		return err
	}
	if is.Window != was.Window {
		s.Learnt.Window = 0
	}
	if is.Trigger != was.Trigger || is.Mode != was.Mode {
		s.arm(is)
	}
	s.Skipped = 0
	now := clock()
	s.record(Entry{Reason: FromSettings, Status: Completed, Started: now, Ended: now, Policy: s.Policy})
	return nil
}

// arm has the next call compact, whatever that frees, if it finds p's trigger
// passed. Only that call can tell: the saved usage may be behind.
func (s *state) arm(p Policy) {
	switch {
	case s.Due == FromManual:
	case p.Trigger == Trigger{}:
		s.Due = ""
	default:
		s.Due = FromThreshold
	}
}

// validate takes a policy with its defaults filled in.
func (p Policy) validate() error {
	if err := p.validateEach(); err != nil {
		return err
	}
	t := p.Trigger
	if t.Percent > 0 && float64(p.Target) >= t.Percent || t.Tokens > 0 && percentOf(p.Window, p.Target) >= t.Tokens {
		return fmt.Errorf("winnow: target %d%% must be below the trigger, %s", p.Target, t)
	}
	return nil
}

// validateEach checks each setting without regard to the others.
func (p Policy) validateEach() error {
	switch {
	case p.Window <= 0:
		return fmt.Errorf("winnow: window is %d tokens; it must be above zero", p.Window)
	case p.Mode != ModeAuto && p.Mode != ModeObserve && p.Mode != ModeOff:
		return fmt.Errorf("winnow: mode %q is not auto, observe or off", p.Mode)
	case p.Target < 0 || p.Target > 95:
		return fmt.Errorf("winnow: target is %d%%; it must be from 1 to 95", p.Target)
	case p.MinBatch < 5 || p.MinBatch > 80:
		return fmt.Errorf("winnow: minimum batch is %d%%; it must be from 5 to 80", p.MinBatch)
	case p.Trigger == Trigger{}:
		return nil
	}
	return p.Trigger.validate()
}

package winnow

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// Status is where a conversation stands.
type Status struct {
	// Budget is the last request's. Used is zero before the first, and within 5% of
	// the window if another process made that request.
	Budget Budget
	// Policy is the one in force, with its defaults filled in.
	Policy Policy
	// Saved is the tokens that the last compaction freed.
	Saved int
	// Running says that a compaction is in progress.
	Running bool
}

// Status returns where the conversation stands, without waiting for a call in progress.
func (c *Conversation) Status(ctx context.Context) (Status, error) {
	s, err := c.snapshot(ctx)
	if err != nil {
		return Status{}, err
	}
	return c.status(&s), nil
}

func (c *Conversation) status(s *state) Status {
	st := Status{Policy: s.Policy.over(c.opts.Policy), Running: s.running()}
	st.Budget = Budget{s.Used, max(min(st.Policy.Window, cmp.Or(s.Learnt.Window, math.MaxInt))-s.Reserve, 0)}
	for _, e := range slices.Backward(s.Ledger) {
		if e.Status == Completed && e.Reason != FromSettings {
			st.Saved = max(e.Before-e.After, 0)
			break
		}
	}
	return st
}

// passed reports whether the usage has reached a trigger that the policy sets.
func (s Status) passed() bool {
	trigger := s.Policy.Trigger.tokens(s.Budget.Window)
	return trigger > 0 && s.Budget.Used >= trigger
}

// String returns one line for a status bar, such as
//
//	62% of 200k · auto · trigger 80% · target 25% · last saved 91k
func (s Status) String() string {
	target := "default"
	if s.Policy.Target > 0 {
		target = fmt.Sprint(s.Policy.Target, "%")
	}
	line := fmt.Sprintf("%.0f%% of %s · %s · trigger %s · target %s", 100*s.Budget.Ratio(), roughly(s.Budget.Window),
		s.Policy.Mode, cmp.Or(s.Policy.Trigger.String(), "default"), target)
	if s.Saved > 0 {
		line += " · last saved " + roughly(s.Saved)
	}
	if s.Running {
		line += " · compacting"
	}
	return line
}

func roughly(tokens int) string {
	if tokens < 1000 {
		return fmt.Sprint(tokens)
	}
	return Trigger{Tokens: (tokens + 500) / 1000 * 1000}.String()
}

package report

import (
	"cmp"
	"fmt"

	"github.com/winnow/winnow/internal/calibration"
	"github.com/winnow/winnow/internal/policy"
)

// Status is where a conversation stands.
type Status struct {
	Used, Window int
	Policy       policy.Policy
	Saved        int
	Running      bool
	Learnt       calibration.Limits
}

// PastTrigger reports whether the policy sets a trigger and the usage has reached it.
func (s Status) PastTrigger() bool {
	trigger := s.Policy.Trigger.In(s.Window)
	return trigger > 0 && s.Used >= trigger
}

// String returns one line for a status bar.
func (s Status) String() string {
	target := "default"
	if s.Policy.Target > 0 {
		target = fmt.Sprint(s.Policy.Target, "%")
	}
	line := fmt.Sprintf("%.0f%% of %s · %s · trigger %s · target %s", 100*policy.Ratio(s.Used, s.Window), roughly(s.Window),
		s.Policy.Mode, cmp.Or(s.Policy.Trigger.String(), "default"), target)
	if s.Saved > 0 {
		line += " · last saved " + roughly(s.Saved)
	}
	if limits := s.Learnt.String(); limits != "" {
		line += " · " + limits
	}
	if s.Running {
		line += " · compacting"
	}
	return line
}

// roughly writes a number of tokens to the nearest thousand, as in 91k.
func roughly(tokens int) string {
	if tokens < 1000 {
		return fmt.Sprint(tokens)
	}
	return policy.Trigger{Tokens: (tokens + 500) / 1000 * 1000}.String()
}

package winnow

import (
	"fmt"

	"github.com/winnow/winnow/internal/policy"
)

// Stage is a rung of the ladder. A higher stage frees more and forgets more.
type Stage int

// The stages, lowest first. They are required above 60, 70, 80, 90 and 95% of the window.
const (
	// BudgetReduce trims old tool results, which is cheap and loses little.
	BudgetReduce = Stage(policy.BudgetReduce)
	// Snip replaces file reads that are out of date with stubs.
	Snip = Stage(policy.Snip)
	// Microcompact folds the older steps into the digest.
	Microcompact = Stage(policy.Microcompact)
	// ContextCollapse moves the remaining file reads into the digest's inventory.
	ContextCollapse = Stage(policy.ContextCollapse)
	// AutoCompact folds everything but the newest step into the digest.
	AutoCompact = Stage(policy.AutoCompact)
)

// Stages returns every stage, lowest first.
func Stages() []Stage {
	return []Stage{BudgetReduce, Snip, Microcompact, ContextCollapse, AutoCompact}
}

// Percent returns the usage above which the stage is required, or 0 for an unknown stage.
func (s Stage) Percent() int { return policy.Stage(s).Percent() }

// String returns the stage's name, such as "budget-reduce".
func (s Stage) String() string { return policy.Stage(s).String() }

// MarshalText implements [encoding.TextMarshaler].
func (s Stage) MarshalText() ([]byte, error) {
	if s.Percent() == 0 {
		return nil, fmt.Errorf("winnow: unknown %s", s)
	}
	return []byte(s.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Stage) UnmarshalText(text []byte) error {
	stage, err := policy.ParseStage(string(text))
	if err == nil {
		*s = Stage(stage)
	}
	return err
}

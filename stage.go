package winnow

import (
	"fmt"
	"slices"
	"strconv"
)

// Stage is a rung of the ladder. Higher stages free more and forget more.
type Stage int

// The stages, lowest first.
const (
	// BudgetReduce trims old tool results, which is cheap and loses little.
	BudgetReduce Stage = iota + 1
	// Snip replaces file reads that are out of date.
	Snip
	// Microcompact folds the older steps into the digest.
	Microcompact
	// ContextCollapse moves the remaining file reads into the digest's inventory.
	ContextCollapse
	// AutoCompact folds everything but the newest step.
	AutoCompact
)

// Stages returns every stage, lowest first.
func Stages() []Stage {
	return []Stage{BudgetReduce, Snip, Microcompact, ContextCollapse, AutoCompact}
}

func (s Stage) rung() (percent int, name string) {
	switch s {
	case BudgetReduce:
		return 60, "budget-reduce"
	case Snip:
		return 70, "snip"
	case Microcompact:
		return 80, "microcompact"
	case ContextCollapse:
		return 90, "context-collapse"
	case AutoCompact:
		return 95, "auto-compact"
	}
	return 0, "stage(" + strconv.Itoa(int(s)) + ")"
}

// Percent returns the usage above which the stage is required, or 0 for an unknown stage.
func (s Stage) Percent() int {
	percent, _ := s.rung()
	return percent
}

// String returns the stage's name in kebab case.
func (s Stage) String() string {
	_, name := s.rung()
	return name
}

// MarshalText implements [encoding.TextMarshaler].
func (s Stage) MarshalText() ([]byte, error) {
	if s.Percent() == 0 {
		return nil, fmt.Errorf("winnow: unknown %s", s)
	}
	return []byte(s.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Stage) UnmarshalText(text []byte) error {
	all := Stages()
	at := slices.IndexFunc(all, func(s Stage) bool { return s.String() == string(text) })
	if at < 0 {
		return fmt.Errorf("winnow: unknown stage %q", text)
	}
	*s = all[at]
	return nil
}

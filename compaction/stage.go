package compaction

import (
	"fmt"
	"strconv"
)

// Stage is a rung of the ladder. A higher stage frees more and forgets more.
type Stage int

// The stages, lowest first. They are required above 60, 70, 80, 90 and 95% of the window.
const (
	// BudgetReduce trims old tool results, which is cheap and loses little.
	BudgetReduce Stage = iota + 1
	// Snip replaces file reads that are out of date with stubs.
	Snip
	// Microcompact folds the older steps into the digest.
	Microcompact
	// ContextCollapse moves the remaining file reads into the digest's inventory.
	ContextCollapse
	// AutoCompact folds everything but the newest step into the digest.
	AutoCompact
)

// Stages returns every stage, lowest first.
func Stages() []Stage {
	return []Stage{BudgetReduce, Snip, Microcompact, ContextCollapse, AutoCompact}
}

// rung returns the usage, in percent, above which the stage is required, and the
// stage's name. The names are part of the stored format.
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

// String returns the stage's name.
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
	for _, stage := range Stages() {
		if stage.String() == string(text) {
			*s = stage
			return nil
		}
	}
	return fmt.Errorf("winnow: unknown stage %q", text)
}

// Budget says how much of a window is in use, in tokens.
type Budget struct {
	Used int
	// Window is the model's window less the reserve for output.
	Window int
}

// Ratio returns Used ÷ Window, or 0 if there is no window.
func (b Budget) Ratio() float64 {
	if b.Window <= 0 {
		return 0
	}
	return float64(b.Used) / float64(b.Window)
}

// RequiredStages lists the stages whose rung the usage strictly exceeds, lowest first.
func (b Budget) RequiredStages() []Stage {
	var required []Stage
	for _, s := range Stages() {
		// The sum is in integers so that it is exact at the rungs, and in two halves so that it cannot overflow.
		if p := s.Percent(); b.Window > 0 && b.Used > b.Window/100*p+b.Window%100*p/100 {
			required = append(required, s)
		}
	}
	return required
}

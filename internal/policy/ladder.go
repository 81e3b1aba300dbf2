package policy

import (
	"fmt"
	"strconv"
)

// Stage is a rung of the ladder.
type Stage int

// The stages, lowest first. Package winnow says what each of them does.
const (
	BudgetReduce Stage = iota + 1
	Snip
	Microcompact
	ContextCollapse
	AutoCompact
)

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

// ParseStage returns the stage that has the given name.
func ParseStage(name string) (Stage, error) {
	for s := BudgetReduce; s <= AutoCompact; s++ {
		if s.String() == name {
			return s, nil
		}
	}
	return 0, fmt.Errorf("winnow: unknown stage %q", name)
}

// Required returns the highest stage whose rung the usage exceeds, or 0 if there is none.
func Required(used, window int) Stage {
	var s Stage
	for window > 0 && s < AutoCompact && used > PercentOf(window, (s+1).Percent()) {
		s++
	}
	return s
}

// Ratio returns used ÷ window, or 0 if there is no window.
func Ratio(used, window int) float64 {
	if window <= 0 {
		return 0
	}
	return float64(used) / float64(window)
}

// PercentOf returns a percentage of n, rounded down. It works in integers, so it is
// exact at the rungs, and it cannot overflow for any window.
func PercentOf(n, percent int) int { return n/100*percent + n%100*percent/100 }

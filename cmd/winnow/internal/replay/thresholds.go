package replay

import (
	"math"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// Threshold is a size of request from which a strategy considers compacting.
type Threshold struct {
	// Name is "trigger", "threshold", or the name of a stage.
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
}

// thresholdsOf returns a strategy's thresholds under a policy, lowest first, for
// a window of that many tokens. It returns none for a strategy that never compacts.
func thresholdsOf(strategy winnow.Compactor, policy winnow.Policy, window int) []Threshold {
	at := func(name string, percent float64) Threshold {
		return Threshold{name, int(percent * float64(window) / 100)}
	}
	var ratio float64 // A strategy that names no threshold is asked at every call.
	if s, ok := strategy.(interface{ Threshold() float64 }); ok {
		ratio = s.Threshold()
	}
	_, staged := strategy.(strategies.Staged)
	switch {
	case math.IsInf(ratio, 1):
		return nil
	case policy.Trigger.Tokens > 0:
		return []Threshold{{"trigger", policy.Trigger.Tokens}}
	case policy.Trigger.Percent > 0:
		return []Threshold{at("trigger", policy.Trigger.Percent)}
	case !staged:
		return []Threshold{at("threshold", 100*ratio)}
	}
	var ladder []Threshold
	for _, stage := range winnow.Stages() {
		ladder = append(ladder, at(stage.String(), float64(stage.Percent())))
	}
	return ladder
}

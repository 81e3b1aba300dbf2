package compaction

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Mode says whether a conversation starts compactions by itself. No mode undoes a
// compaction, and a manual compaction works in all of them.
type Mode string

// The modes.
const (
	// ModeAuto compacts when the policy says that it is time.
	ModeAuto Mode = "auto"
	// ModeObserve only reports what [ModeAuto] would do.
	ModeObserve Mode = "observe"
	// ModeOff compacts only when it is asked to.
	ModeOff Mode = "off"
)

// Policy says when a conversation compacts, and how far. A field that is zero takes its
// value from Options.Policy. If it is zero there too, it has the default given here.
type Policy struct {
	// Mode is [ModeAuto] by default.
	Mode Mode `json:"mode,omitempty"`
	// Trigger is the usage at or above which the stages run in order until the target is
	// met. By default, the strategy's own thresholds decide.
	Trigger Trigger `json:"trigger,omitzero"`
	// Target is the usage to come back to, as a percentage from 1 to 95. It must be below the
	// trigger, and it includes the system prompt, the tools and the digest. By default it is
	// the opening and the overhead, plus a share of the room that they leave.
	Target int `json:"target,omitempty"`
	// MinBatch is the least to fold at once, as a percentage of the tokens in the steps, from
	// 5 to 80. The default is 25.
	MinBatch int `json:"min_batch,omitempty"`
	// MinSpan is the fewest tokens that are worth a model call. Less than that is folded
	// without a model. The default is 8,000, or a tenth of the window if that is less. A
	// negative value means no minimum.
	MinSpan int `json:"min_span,omitempty"`
	// Cooldown is the least time between two summaries. The default is 2 minutes, and a
	// negative value means none.
	Cooldown time.Duration `json:"cooldown,omitempty"`
	// Window replaces the window that was given to New, or the model's own.
	Window int `json:"window,omitempty"`
}

// Trigger is a percentage of the window or a number of tokens. At most one of them is set.
type Trigger struct {
	// Percent is above 0 and below 100.
	Percent float64 `json:"percent,omitempty"`
	// Tokens is at least 1,000.
	Tokens int `json:"tokens,omitempty"`
}

// ParseTrigger reads "70", "70%", "400k", "1.5m", "120000" or "on", in any letter case. A
// bare number up to 100 is a percentage, and "on" means 80%.
func ParseTrigger(text string) (Trigger, error) {
	s := strings.ToLower(strings.TrimSpace(text))
	if s == "on" {
		return Trigger{Percent: 80}, nil
	}
	digits := strings.TrimRight(s, "%km")
	scale, known := map[string]float64{"": 1, "%": 1, "k": 1e3, "m": 1e6}[s[len(digits):]]
	n, err := strconv.ParseFloat(digits, 64)
	if !known || err != nil || strings.Trim(digits, "0123456789.") != "" || n*scale > math.MaxInt32 {
		return Trigger{}, fmt.Errorf("winnow: %.40q is not a percentage such as 70%% or a token count such as 400k", text)
	}
	t := Trigger{Tokens: int(math.Round(n * scale))}
	if strings.HasSuffix(s, "%") || scale == 1 && n <= 100 {
		t = Trigger{Percent: n}
	}
	if err := t.Validate(); err != nil {
		return Trigger{}, err
	}
	return t, nil
}

// Validate returns an error unless exactly one field is set, and is within its bounds.
func (t Trigger) Validate() error {
	if t.Tokens == 0 && t.Percent > 0 && t.Percent < 100 || t.Percent == 0 && t.Tokens >= 1000 {
		return nil
	}
	return errors.New("winnow: a trigger is a percentage above 0 and below 100, or at least 1,000 tokens")
}

// String returns the trigger in a form that [ParseTrigger] reads, or "" if it is unset.
func (t Trigger) String() string {
	switch {
	case t.Tokens%1000 != 0:
		return strconv.Itoa(t.Tokens)
	case t.Tokens >= 1e6:
		return strconv.FormatFloat(float64(t.Tokens)/1e6, 'f', -1, 64) + "m"
	case t.Tokens != 0:
		return strconv.Itoa(t.Tokens/1000) + "k"
	case t.Percent != 0:
		return strconv.FormatFloat(t.Percent, 'f', -1, 64) + "%"
	}
	return ""
}

// In returns the least usage that reaches the trigger in a window, or 0 if the
// trigger is unset.
func (t Trigger) In(window int) int {
	if t.Percent == 0 {
		return t.Tokens
	}
	const roundoff = 1e-9
	return max(int(math.Ceil(t.Percent*float64(window)/100-roundoff)), 1)
}

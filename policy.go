package winnow

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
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
	// it is the opening and overhead, plus 45% of the room that they leave.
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

// validate takes a policy with its defaults filled in.
func (p Policy) validate() error {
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
	if err := p.Trigger.validate(); err != nil {
		return err
	}
	if p.Target > 0 && percentOf(p.Window, p.Target) >= p.Trigger.tokens(p.Window) {
		return fmt.Errorf("winnow: target %d%% must be below the trigger, %s", p.Target, p.Trigger)
	}
	return nil
}

// Trigger is a percentage of the window or a number of tokens. At most one is set.
type Trigger struct {
	// Percent is above 0 and below 100.
	Percent float64 `json:"percent,omitempty"`
	// Tokens is at least 1,000.
	Tokens int `json:"tokens,omitempty"`
}

// onPercent is the trigger that the word "on" stands for.
const onPercent = 80

// ParseTrigger reads "70", "70%", "400k", "1.5m", "120000" or "on" (80%), in any
// letter case. A bare number up to 100 is a percentage.
func ParseTrigger(text string) (Trigger, error) {
	s := strings.ToLower(strings.TrimSpace(text))
	if s == "on" {
		return Trigger{Percent: onPercent}, nil
	}
	digits := strings.TrimRight(s, "%km")
	scale, known := map[string]float64{"": 1, "%": 1, "k": 1e3, "m": 1e6}[s[len(digits):]]
	n, err := strconv.ParseFloat(digits, 64)
	if !known || err != nil || strings.Trim(digits, "0123456789.") != "" || n*scale > math.MaxInt32 {
		return Trigger{}, fmt.Errorf("winnow: %q is not a percentage such as 70%% or a token count such as 400k", text)
	}
	t := Trigger{Tokens: int(math.Round(n * scale))}
	if strings.HasSuffix(s, "%") || scale == 1 && n <= 100 {
		t = Trigger{Percent: n}
	}
	if err := t.validate(); err != nil {
		return Trigger{}, err
	}
	return t, nil
}

func (t Trigger) validate() error {
	if t.Tokens == 0 && t.Percent > 0 && t.Percent < 100 || t.Percent == 0 && t.Tokens >= 1000 {
		return nil
	}
	return fmt.Errorf("winnow: a trigger is a percentage above 0 and below 100, or at least 1,000 tokens")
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

// tokens returns the least usage that reaches the trigger, or 0 if it is unset.
func (t Trigger) tokens(window int) int {
	return t.Tokens + int(math.Ceil(t.Percent*float64(window)/100-1e-9))
}

package policy

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Trigger is a percentage of the window or a number of tokens. At most one is set.
type Trigger struct {
	Percent float64
	Tokens  int
}

// OnPercent is the trigger that the word "on" stands for.
const OnPercent = 80

// ParseTrigger reads a trigger as a person would type it.
func ParseTrigger(text string) (Trigger, error) {
	s := strings.ToLower(strings.TrimSpace(text))
	if s == "on" {
		return Trigger{Percent: OnPercent}, nil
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
	if err := t.validate(); err != nil {
		return Trigger{}, err
	}
	return t, nil
}

func (t Trigger) validate() error {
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

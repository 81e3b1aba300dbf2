package compaction

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Status is where a conversation stands.
type Status struct {
	// Budget is that of the last request. Used is zero before the first request. If another
	// process made the last request, Used is right to within 5% of the window.
	Budget Budget
	// Policy is the policy in force, with its defaults filled in.
	Policy Policy
	// Saved is the number of tokens that the last compaction freed.
	Saved int
	// Running says that a compaction is in progress.
	Running bool
	// Learnt holds the limits that the provider has shown, if they are lower than those configured.
	Learnt Limits
}

// Limits are what a provider has shown that it accepts, by refusing a request or by cutting one. A
// field that is zero is unknown. Conversation.ResetLimits forgets them.
type Limits struct {
	// Window is in tokens, and includes the reserve for output.
	Window, Bytes, Images int
	// Until is when the limits expire, if one of them is a guess. It is zero if the provider named them.
	Until time.Time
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
	return Trigger{Tokens: (tokens + 500) / 1000 * 1000}.String()
}

// String names the limits for a person, as in "guessed limit of 4169 tokens". It returns "" if there are none.
func (l Limits) String() string {
	var limits []string
	for _, limit := range []struct {
		n    int
		unit string
	}{{l.Window, "tokens"}, {l.Bytes, "bytes"}, {l.Images, "images"}} {
		if limit.n > 0 {
			limits = append(limits, fmt.Sprint(limit.n, " ", limit.unit))
		}
	}
	switch {
	case len(limits) == 0:
		return ""
	case l.Until.IsZero():
		return "provider's limit of " + strings.Join(limits, " and ")
	}
	return "guessed limit of " + strings.Join(limits, " and ")
}

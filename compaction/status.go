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
	// Source says where the window came from. While it is unknown, Budget.Window is zero.
	Source WindowSource
	// Policy is the policy in force, with its defaults filled in.
	Policy Policy
	// Saved is the number of tokens that the last compaction freed.
	Saved int
	// Running says that a compaction is in progress.
	Running bool
	// Learnt holds the limits that the provider has shown, if they are lower than those configured.
	Learnt Limits
}

// WindowSource says where a window came from.
type WindowSource string

// The sources. A window that was set takes precedence over the server's word, and that over the table's.
// What is learnt from the provider lowers any of them.
const (
	WindowSet        WindowSource = "as set"
	WindowFromServer WindowSource = "from the server"
	WindowFromTable  WindowSource = "from the model table"
	WindowLearnt     WindowSource = "learnt from the provider"
	WindowUnknown    WindowSource = "unknown"
)

// Limits are what a provider has shown that it accepts, by refusing a request or by cutting one. A
// field that is zero is unknown. Conversation.ResetLimits forgets them.
type Limits struct {
	// Window is in tokens, and includes the reserve for output. Input bounds the prompt alone.
	Window, Input, Bytes, Images int
	// Until is when the limits expire, if one of them is a guess. It is zero if the provider named them.
	Until time.Time
}

// String returns one line for a status bar, such as
//
//	62% of 200k · auto · trigger 80% · target 25% · last saved 91k · window as set
func (s Status) String() string {
	target := "default"
	if s.Policy.Target > 0 {
		target = fmt.Sprint(s.Policy.Target, "%")
	}
	line := fmt.Sprintf("%.0f%% of %s", 100*s.Budget.Ratio(), roughly(s.Budget.Window))
	if s.Source == WindowUnknown {
		line = roughly(s.Budget.Used) + " tokens"
	}
	line += fmt.Sprintf(" · %s · trigger %s · target %s", s.Policy.Mode, cmp.Or(s.Policy.Trigger.String(), "default"), target)
	if s.Saved > 0 {
		line += " · last saved " + roughly(s.Saved)
	}
	if s.Source != "" && s.Source != WindowLearnt {
		line += " · window " + string(s.Source)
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
	}{{cmp.Or(l.Input, l.Window), "tokens"}, {l.Bytes, "bytes"}, {l.Images, "images"}} {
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

package winnow

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/policy"
)

// Mode says whether a conversation starts compactions by itself. No mode undoes a
// compaction, and a manual compaction works in all of them.
type Mode string

// The modes.
const (
	// ModeAuto, or "auto", compacts when the policy says that it is time.
	ModeAuto = Mode(policy.Auto)
	// ModeObserve, or "observe", only reports what [ModeAuto] would do.
	ModeObserve = Mode(policy.Observe)
	// ModeOff, or "off", compacts only when it is asked to.
	ModeOff = Mode(policy.Off)
)

// Policy says when a conversation compacts, and how far. A field that is zero takes its
// value from [Options.Policy]. If it is zero there too, it has the default given here.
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
	// Window replaces the window that was given to [New]. Set it when the model changes.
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
	t, err := policy.ParseTrigger(text)
	return Trigger(t), err
}

// String returns the trigger in a form that [ParseTrigger] reads, or "" if it is unset.
func (t Trigger) String() string { return policy.Trigger(t).String() }

// Configure changes this conversation's own policy, from the next call on. The function edit
// is shown only the settings that were made for this conversation, and a field that it sets
// back to zero follows the defaults again. It must not call the conversation.
//
// If the usage has already passed a new trigger, the conversation compacts at the first
// chance. A new window discards what rejections have taught about the old one.
func (c *Conversation) Configure(ctx context.Context, edit func(*Policy)) error {
	switch {
	case edit == nil:
		return errors.New("winnow: Configure needs a function")
	case c.engine == nil:
		return errNotMade
	}
	return c.engine.Configure(ctx, func(own *policy.Policy) {
		p := exportPolicy(*own)
		edit(&p)
		*own = importPolicy(p)
	})
}

// Command carries out a slash command, given the text after its name, and returns the reply
// for the user. The argument "help" lists the arguments that it takes.
func (c *Conversation) Command(ctx context.Context, args string) string {
	reply, err := "", errNotMade
	if c.engine != nil {
		reply, err = c.engine.Command(ctx, args)
	}
	if err != nil {
		return "Not done: " + strings.TrimPrefix(err.Error(), "winnow: ") + "."
	}
	return reply
}

package winnow

import (
	"context"
	"errors"
	"strings"

	"github.com/winnow/winnow/compaction"
)

// These are the types of package compaction, which documents their fields.
type (
	// Policy says when a conversation compacts, and how far.
	Policy = compaction.Policy
	// Mode says whether a conversation starts compactions by itself.
	Mode = compaction.Mode
	// Trigger is a percentage of the window or a number of tokens.
	Trigger = compaction.Trigger
)

// The modes. See [compaction.Mode].
const (
	ModeAuto    = compaction.ModeAuto
	ModeObserve = compaction.ModeObserve
	ModeOff     = compaction.ModeOff
)

// ParseTrigger reads "70", "70%", "400k", "1.5m", "120000" or "on", in any letter case. A
// bare number up to 100 is a percentage, and "on" means 80%.
func ParseTrigger(text string) (Trigger, error) { return compaction.ParseTrigger(text) }

// Configure changes this conversation's own policy, from the next call on. The function edit
// is shown only the settings that were made for this conversation, and a field that it sets
// back to zero follows the defaults again. It must not call the conversation, and it is
// called again if another process saves first.
//
// If the usage has already passed a new trigger, the conversation compacts at the first
// chance. A new window discards what rejections have taught about the old one.
func (c *Conversation) Configure(ctx context.Context, edit func(*Policy)) error {
	switch {
	case edit == nil:
		return errors.New("winnow: Configure needs a function")
	case c.engine() == nil:
		return errNotMade
	}
	return c.engine().Configure(ctx, edit)
}

// Command carries out a slash command, given the text after its name, and returns the reply
// for the user. The argument "help" lists the arguments that it takes.
func (c *Conversation) Command(ctx context.Context, args string) string {
	reply, err := "", errNotMade
	if c.engine() != nil {
		reply, err = c.engine().Command(ctx, args)
	}
	if err != nil {
		return "Not done: " + strings.TrimPrefix(err.Error(), "winnow: ") + "."
	}
	return reply
}

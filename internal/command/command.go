// Package command reads the arguments of the slash command.
package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/policy"
)

// Usage lists the arguments for a person.
const Usage = `Usage:
  status         show usage and settings (also with no argument)
  on             compact automatically, at 80% unless a trigger is set
  off            compact only when asked
  observe        report what would be compacted, and change nothing
  70%, 400k      compact at this share of the window, or this many tokens
  threshold 60   the same
  target 25      come back to this percentage, from 1 to 95
  fraction 25    fold at least this percentage at once, from 5 to 80
  now [focus]    compact before the next model call; any text steers the summary
  reset          forget the limits that were learnt from the provider
  help           show this`

// Verb says what a command asks for.
type Verb int

const (
	// Help asks for the usage. Text that is not understood is taken for it too.
	Help Verb = iota
	// Status asks for the status line.
	Status
	// Now asks for a compaction before the next model call.
	Now
	// Reset asks to forget the limits that were learnt.
	Reset
	// Set asks for a change of the conversation's own settings.
	Set
)

// Command is what a person typed.
type Command struct {
	Verb Verb
	// Edit makes the change that Set asks for.
	Edit func(own *policy.Policy)
	// Instructions are the words after "now", as they were typed.
	Instructions string
	// Problem may say, with Help, what was wrong with the text.
	Problem string
}

// Parse reads the text that follows the command's name. The defaults are the policy
// that holds where the conversation has no setting of its own.
func Parse(args string, defaults policy.Policy) Command {
	name, value, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(args)), " "), " ")
	switch {
	case name == "target":
		return setPercent(name, value, policy.LeastTarget, policy.MostTarget, func(p *policy.Policy, n int) { p.Target = n })
	case name == "fraction":
		return setPercent(name, value, policy.LeastBatch, policy.MostBatch, func(p *policy.Policy, n int) { p.MinBatch = n })
	case name == "threshold":
		return setTrigger(value, defaults)
	case name == "now":
		return Command{Verb: Now, Instructions: strings.TrimSpace(strings.TrimSpace(args)[len(name):])}
	case value != "":
	case name == "" || name == "status":
		return Command{Verb: Status}
	case name == "reset":
		return Command{Verb: Reset}
	case name == "off" || name == "observe":
		return set(func(p *policy.Policy) { p.Mode = policy.Mode(name) })
	case name == "on":
		return set(func(p *policy.Policy) {
			if p.Mode = policy.Auto; p.Over(defaults).Trigger == (policy.Trigger{}) {
				p.Trigger.Percent = policy.OnPercent
			}
		})
	case '0' <= name[0] && name[0] <= '9':
		return setTrigger(name, defaults)
	}
	return Command{Verb: Help}
}

func set(edit func(*policy.Policy)) Command { return Command{Verb: Set, Edit: edit} }

func setTrigger(value string, defaults policy.Policy) Command {
	trigger, err := policy.ParseTrigger(value)
	if err != nil {
		return Command{Problem: "A threshold is a percentage above 0 and below 100, or at least 1,000 tokens."}
	}
	return set(func(p *policy.Policy) {
		// Someone who chooses when to compact wants it to happen.
		if p.Trigger = trigger; p.Over(defaults).Mode == policy.Off {
			p.Mode = policy.Auto
		}
	})
}

func setPercent(name, value string, least, most int, assign func(*policy.Policy, int)) Command {
	n, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
	if err != nil || n < least || n > most {
		return Command{Problem: fmt.Sprintf("The %s is a whole percentage from %d to %d.", name, least, most)}
	}
	return set(func(p *policy.Policy) { assign(p, n) })
}

package policy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/winnow/winnow/compaction"
)

// CommandUsage lists the arguments for a person.
const CommandUsage = `Usage:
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
	// VerbHelp asks for the usage. Text that is not understood is taken for it too.
	VerbHelp Verb = iota
	// VerbStatus asks for the status line.
	VerbStatus
	// VerbNow asks for a compaction before the next model call.
	VerbNow
	// VerbReset asks to forget the limits that were learnt.
	VerbReset
	// VerbSet asks for a change of the conversation's own settings.
	VerbSet
)

// Command is what a person typed.
type Command struct {
	Verb Verb
	// Edit makes the change that Set asks for.
	Edit func(own *compaction.Policy)
	// Instructions are the words after "now", as they were typed.
	Instructions string
	// Problem may say, with Help, what was wrong with the text.
	Problem string
}

// ParseCommand reads the text that follows the command's name. The defaults are the policy
// that holds where the conversation has no setting of its own.
func ParseCommand(args string, defaults compaction.Policy) Command {
	name, value, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(args)), " "), " ")
	switch {
	case name == "target":
		return setPercent(name, value, LeastTarget, MostTarget, func(p *compaction.Policy, n int) { p.Target = n })
	case name == "fraction":
		return setPercent(name, value, LeastBatch, MostBatch, func(p *compaction.Policy, n int) { p.MinBatch = n })
	case name == "threshold":
		return setTrigger(value, defaults)
	case name == "now":
		return Command{Verb: VerbNow, Instructions: strings.TrimSpace(strings.TrimSpace(args)[len(name):])}
	case value != "":
	case name == "" || name == "status":
		return Command{Verb: VerbStatus}
	case name == "reset":
		return Command{Verb: VerbReset}
	case name == "off" || name == "observe":
		return set(func(p *compaction.Policy) { p.Mode = compaction.Mode(name) })
	case name == "on":
		return set(func(p *compaction.Policy) {
			if p.Mode = compaction.ModeAuto; Over(*p, defaults).Trigger == (compaction.Trigger{}) {
				p.Trigger.Percent = 80
			}
		})
	case '0' <= name[0] && name[0] <= '9':
		return setTrigger(name, defaults)
	}
	return Command{Verb: VerbHelp}
}

func set(edit func(*compaction.Policy)) Command { return Command{Verb: VerbSet, Edit: edit} }

func setTrigger(value string, defaults compaction.Policy) Command {
	trigger, err := compaction.ParseTrigger(value)
	if err != nil {
		return Command{Problem: "A threshold is a percentage above 0 and below 100, or at least 1,000 tokens."}
	}
	return set(func(p *compaction.Policy) {
		// Someone who chooses when to compact wants it to happen.
		if p.Trigger = trigger; Over(*p, defaults).Mode == compaction.ModeOff {
			p.Mode = compaction.ModeAuto
		}
	})
}

func setPercent(name, value string, least, most int, assign func(*compaction.Policy, int)) Command {
	n, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
	if err != nil || n < least || n > most {
		return Command{Problem: fmt.Sprintf("The %s is a whole percentage from %d to %d.", name, least, most)}
	}
	return set(func(p *compaction.Policy) { assign(p, n) })
}

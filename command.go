package winnow

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const commandUsage = `Usage:
  status         show usage and settings (also with no argument)
  on             compact automatically, at 80% unless a trigger is set
  off            compact only when asked
  observe        report what would be compacted, and change nothing
  70%, 400k      compact at this share of the window, or this many tokens
  threshold 60   the same
  target 25      come back to this percentage, from 1 to 95
  fraction 25    fold at least this percentage at once, from 5 to 80
  now            compact before the next model call
  help           show this`

// Command carries out a slash command, given the text after its name, and
// returns the reply for the user. The argument "help" lists what it takes.
func (c *Conversation) Command(ctx context.Context, args string) string {
	reply, err := c.command(ctx, strings.Fields(strings.ToLower(args)))
	if err != nil {
		return "Not done: " + strings.TrimPrefix(err.Error(), "winnow: ") + "."
	}
	return reply
}

func (c *Conversation) command(ctx context.Context, words []string) (string, error) {
	switch strings.Join(words, " ") {
	case "", "status":
		st, err := c.Status(ctx)
		return st.String(), err
	case "help":
		return commandUsage, nil
	case "now":
		if c.never() {
			return "", errors.New("winnow: the strategy never compacts")
		}
		return "Compacting before the next model call.", c.update(ctx, func(s *state) error {
			s.Due = FromManual
			return nil
		})
	}
	edit, problem := c.parseSetting(words)
	if edit == nil {
		return strings.TrimSpace(problem + "\n" + commandUsage), nil
	}
	var st Status
	err := c.update(ctx, func(s *state) error {
		err := s.configure(edit, c.opts.Policy)
		// Even a setting that changes nothing must do as the reply says.
		if st = c.status(s); st.passed() {
			s.arm(st.Policy)
		}
		return err
	})
	switch {
	case !st.passed():
		return st.String(), err
	case st.Policy.Mode != ModeAuto || c.never():
		return st.String() + "\nUsage is already past the trigger.", err
	}
	return st.String() + "\nUsage is already past the trigger: compacting at the first chance.", err
}

// parseSetting returns the edit that words ask for, or nil and what is wrong with them.
func (c *Conversation) parseSetting(words []string) (edit func(*Policy), problem string) {
	name, value := words[0], strings.Join(words[1:], " ")
	switch {
	case value == "" && (name == "off" || name == "observe"):
		return func(p *Policy) { p.Mode = Mode(name) }, ""
	case value == "" && name == "on":
		return func(p *Policy) {
			if p.Mode = ModeAuto; p.over(c.opts.Policy).Trigger == (Trigger{}) {
				p.Trigger.Percent = onPercent
			}
		}, ""
	case name == "target":
		return parsePercent(name, value, 1, 95, func(p *Policy, n int) { p.Target = n })
	case name == "fraction":
		return parsePercent(name, value, 5, 80, func(p *Policy, n int) { p.MinBatch = n })
	case name != "threshold" && (value != "" || name[0] < '0' || name[0] > '9'):
		return nil, ""
	case name != "threshold":
		value = name
	}
	trigger, err := ParseTrigger(value)
	if err != nil {
		return nil, "A threshold is a percentage above 0 and below 100, or at least 1,000 tokens."
	}
	return func(p *Policy) {
		// Choosing when to compact is asking for it to happen.
		if p.Trigger = trigger; p.over(c.opts.Policy).Mode == ModeOff {
			p.Mode = ModeAuto
		}
	}, ""
}

func parsePercent(name, value string, least, most int, set func(*Policy, int)) (edit func(*Policy), problem string) {
	n, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
	if err != nil || n < least || n > most {
		return nil, fmt.Sprintf("The %s is a whole percentage from %d to %d.", name, least, most)
	}
	return func(p *Policy) { set(p, n) }, ""
}

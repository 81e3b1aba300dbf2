package winnow

import (
	"context"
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
		return "Compacting before the next model call.", c.update(ctx, func(s *state) error {
			s.Due = FromManual
			return nil
		})
	}
	edit, problem := c.parseSetting(words)
	if edit == nil {
		return strings.TrimSpace(problem + "\n" + commandUsage), nil
	}
	if err := c.Configure(ctx, edit); err != nil {
		return "", err
	}
	st, err := c.Status(ctx)
	reply := st.String()
	if st.passed() && st.Policy.Mode == ModeAuto {
		reply += "\nUsage is already past the trigger: compacting at the first chance."
	} else if st.passed() {
		reply += "\nUsage is already past the trigger."
	}
	return reply, err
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
	case name == "target" || name == "fraction":
		n, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
		if least, most := 1, 95; name == "target" && err == nil && least <= n && n <= most {
			return func(p *Policy) { p.Target = n }, ""
		}
		if least, most := 5, 80; name == "fraction" && err == nil && least <= n && n <= most {
			return func(p *Policy) { p.MinBatch = n }, ""
		}
		return nil, fmt.Sprintf("The %s must be a whole percentage in its range.", name)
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

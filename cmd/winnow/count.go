package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/census"
	"github.com/winnow/winnow/internal/figure"
)

// counted is the census of one conversation, with its name.
type counted struct {
	Name string `json:"name"`
	census.Census
}

// count prints where the tokens are in one conversation, or in several together.
func (c *command) count(context.Context) error {
	var all []counted
	var usages []census.Usage
	var alone bool
	notes, err := c.eachFile(func(in input) error {
		alone = in.alone && len(in.Conversations) == 1
		for i, conv := range in.Conversations {
			one := census.Count(c.settings.Prompt(conv.Body), c.settingsFor(conv.Body).Window, c.settings.Options.Counter)
			all, usages = append(all, counted{in.name(i), one}), append(usages, one.Usage)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.sayAll(notes)
	sum := census.Sum(usages)
	switch {
	case c.json && alone:
		return printJSON(c.stdout, all[0].Census)
	case c.json:
		return printJSON(c.stdout, struct {
			Totals        census.Usage `json:"totals"`
			Conversations []counted    `json:"conversations"`
		}{sum, all})
	case alone:
		_, err = io.WriteString(c.stdout, describeCensus(all[0].Census)+describeUsage(sum))
	default:
		_, err = io.WriteString(c.stdout, describeCensuses(all, sum)+describeUsage(sum))
	}
	return err
}

func describeCensus(c census.Census) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, ", c.Format)
	if c.Model != "" {
		fmt.Fprintf(&b, "%s, ", plain(c.Model))
	}
	fmt.Fprintln(&b, figure.Counted(c.Messages, "message"))
	fmt.Fprintf(&b, "%s of %s tokens, %s", figure.Grouped(c.Tokens), figure.Grouped(c.Window), figure.Percent(c.Tokens, c.Window))
	if c.Reserve > 0 {
		fmt.Fprintf(&b, " (%s more are reserved for the reply)", figure.Grouped(c.Reserve))
	}
	fmt.Fprintf(&b, "\nstages required: %s\n", cmp.Or(strings.Join(stageNames(c.Stages), ", "), "none"))
	return b.String()
}

func describeCensuses(all []counted, sum census.Usage) string {
	t := table{align: "rrrl"}
	t.add("messages", "tokens", "usage", "conversation")
	for _, c := range all {
		t.add(figure.Grouped(c.Messages), figure.Grouped(c.Tokens), figure.Percent(c.Tokens, c.Window), c.Name)
	}
	return fmt.Sprintf("%s\n%s, %s\n", &t, figure.Counted(len(all), "conversation"), figure.Counted(sum.Kinds.Total(), "token"))
}

func describeUsage(u census.Usage) string {
	total := u.Kinds.Total()
	kinds := table{align: "lrrl"}
	kinds.add("kind", "tokens", "share")
	for kind, n := range u.Kinds {
		if n > 0 {
			kinds.add(census.Content(kind).String(), figure.Grouped(n), figure.Percent(n, total), bar(n, total))
		}
	}
	if len(u.Tools) == 0 {
		return "\n" + kinds.String()
	}
	tools := table{align: "lrrrr"}
	tools.add("tool", "calls", "arguments", "results", "share")
	for _, t := range u.Tools {
		// The name is clipped so that one very long name cannot push every row off the screen.
		name := fmt.Sprintf("%.64s", cmp.Or(t.Name, "(unknown)"))
		tools.add(name, figure.Grouped(t.Calls), figure.Grouped(t.Arguments), figure.Grouped(t.Results), figure.Percent(t.Arguments+t.Results, total))
	}
	return "\n" + kinds.String() + "\n" + tools.String()
}

func stageNames(stages []winnow.Stage) (names []string) {
	for _, s := range stages {
		names = append(names, s.String())
	}
	return names
}

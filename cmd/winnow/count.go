package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/internal/plaintext"
)

// counted is the census of one conversation, with its name.
type counted struct {
	Name string `json:"name"`
	replay.Census
}

// count prints where the tokens are in one conversation, or in several together.
func (c *command) count(context.Context) error {
	var all []counted
	var usages []replay.Contents
	var alone bool
	notes, err := c.eachFile(func(in input) error {
		alone = in.alone && len(in.Conversations) == 1
		for i, conv := range in.Conversations {
			p := c.settings.Prompt(conv.Body)
			one := replay.Count(p, c.settings.Room(p), c.settings.Options.Counter)
			plaintext.Secrets{}.HideFields(&one)
			all, usages = append(all, counted{in.name(i), one}), append(usages, one.Contents)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.sayAll(notes)
	sum := replay.Sum(usages)
	switch {
	case c.json && alone:
		return printJSON(c.stdout, all[0].Census)
	case c.json:
		return printJSON(c.stdout, struct {
			Totals        replay.Contents `json:"totals"`
			Conversations []counted       `json:"conversations"`
		}{sum, all})
	case alone:
		_, err = io.WriteString(c.stdout, describeCensus(all[0].Census)+describeUsage(sum))
	default:
		_, err = io.WriteString(c.stdout, describeCensuses(all, sum)+describeUsage(sum))
	}
	return err
}

func describeCensus(c replay.Census) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, ", c.Format)
	if c.Model != "" {
		fmt.Fprintf(&b, "%s, ", plain(c.Model))
	}
	fmt.Fprintln(&b, plaintext.Counted(c.Messages, "message"))
	fmt.Fprintf(&b, "%s of %s tokens, %s", plaintext.Grouped(c.Tokens), plaintext.Grouped(c.Window), plaintext.Percent(c.Tokens, c.Window))
	if c.Reserve > 0 {
		fmt.Fprintf(&b, " (%s more are reserved for the reply)", plaintext.Grouped(c.Reserve))
	}
	fmt.Fprintf(&b, "\nstages required: %s\n", cmp.Or(strings.Join(stageNames(c.Stages), ", "), "none"))
	return b.String()
}

func describeCensuses(all []counted, sum replay.Contents) string {
	t := table{align: "rrrl"}
	t.add("messages", "tokens", "usage", "conversation")
	for _, c := range all {
		t.add(plaintext.Grouped(c.Messages), plaintext.Grouped(c.Tokens), plaintext.Percent(c.Tokens, c.Window), c.Name)
	}
	return fmt.Sprintf("%s\n%s, %s\n", &t, plaintext.Counted(len(all), "conversation"), plaintext.Counted(sum.Kinds.Total(), "token"))
}

func describeUsage(u replay.Contents) string {
	total := u.Kinds.Total()
	kinds := table{align: "lrrl"}
	kinds.add("kind", "tokens", "share")
	for kind, n := range u.Kinds {
		if n > 0 {
			kinds.add(replay.Kind(kind).String(), plaintext.Grouped(n), plaintext.Percent(n, total), bar(n, total))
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
		tools.add(name, plaintext.Grouped(t.Calls), plaintext.Grouped(t.Arguments), plaintext.Grouped(t.Results), plaintext.Percent(t.Arguments+t.Results, total))
	}
	return "\n" + kinds.String() + "\n" + tools.String()
}

func stageNames(stages []winnow.Stage) (names []string) {
	for _, s := range stages {
		names = append(names, s.String())
	}
	return names
}

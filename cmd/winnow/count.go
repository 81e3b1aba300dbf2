package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/winnow/winnow"
	census2 "github.com/winnow/winnow/internal/census"
)

// count prints where a request's tokens are.
func (c *command) count(context.Context) error {
	file, err := c.read(c.paths[0])
	if err != nil {
		return err
	}
	census := census2.Count(c.settings.Prompt(file.Body), c.settings.Window, c.settings.Options.Counter)
	if c.json {
		return printJSON(c.stdout, census)
	}
	_, err = io.WriteString(c.stdout, describeCensus(census))
	return err
}

func describeCensus(c census2.Census) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, %s\n", describeBody(c.Format, c.Model), counted(c.Messages, "message"))
	fmt.Fprintf(&b, "%s of %s tokens, %s", grouped(c.Tokens), grouped(c.Window), percent(c.Tokens, c.Window))
	if c.Reserve > 0 {
		fmt.Fprintf(&b, " (%s more are reserved for the reply)", grouped(c.Reserve))
	}
	fmt.Fprintf(&b, "\nstages required: %s\n", cmp.Or(strings.Join(stageNames(c.Stages), ", "), "none"))

	kinds := table{align: "lrrl"}
	kinds.add("kind", "tokens", "share")
	for kind, n := range c.Kinds {
		if n > 0 {
			kinds.add(census2.Content(kind), n, percent(n, c.Tokens), bar(n, c.Tokens))
		}
	}
	fmt.Fprint(&b, "\n", &kinds)

	if len(c.Tools) > 0 {
		tools := table{align: "lrrrr"}
		tools.add("tool", "calls", "arguments", "results", "share")
		for _, t := range c.Tools {
			// One absurd name must not push every row off the screen.
			name := fmt.Sprintf("%.64s", cmp.Or(t.Name, "(unknown)"))
			tools.add(name, t.Calls, t.Arguments, t.Results, percent(t.Arguments+t.Results, c.Tokens))
		}
		fmt.Fprint(&b, "\n", &tools)
	}
	return b.String()
}

func describeBody(format winnow.Provider, model string) string {
	if model == "" {
		return string(format)
	}
	return fmt.Sprintf("%s, %s", format, plain(model))
}

func stageNames(stages []winnow.Stage) (names []string) {
	for _, s := range stages {
		names = append(names, s.String())
	}
	return names
}

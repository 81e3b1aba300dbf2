package main

import (
	"context"
	"strings"

	"github.com/winnow/winnow"
)

// compact prints the body that Fit makes of a file, whole or not at all.
func (c *command) compact(ctx context.Context) error {
	path := c.paths[0]
	file, err := c.read(path)
	if err != nil {
		return err
	}
	conv, err := winnow.New(c.settings.Window, c.strategies[0].Compactor, &c.settings.Options)
	if err != nil {
		return err
	}
	res, err := conv.Fit(ctx, c.settings.Prompt(file.Body))
	if err != nil {
		return inFile(path, err)
	}
	out, err := file.Encode(res.Messages)
	if err != nil {
		return inFile(path, err)
	}
	if err := c.printBody(out); err != nil {
		return err
	}
	return c.report(res.Report)
}

func (c *command) report(r winnow.Report) error {
	var warnings []string
	for _, w := range r.Warnings {
		warnings = append(warnings, w.Error())
	}
	if c.json {
		return printJSON(c.stderr, struct {
			winnow.Report
			Warnings []string `json:"warnings,omitempty"`
		}{r, warnings})
	}
	c.say("%s", r)
	if len(r.Removed) > 0 {
		cut := 0
		for _, part := range r.Removed {
			if part.Cut {
				cut++
			}
		}
		c.say("parts cut down: %d; taken out: %d", cut, len(r.Removed)-cut)
	}
	if len(r.Files) > 0 {
		c.say("files no longer in full: %s", strings.Join(r.Files, ", "))
	}
	for _, repair := range r.Repairs {
		c.say("repaired: %s", repair)
	}
	for _, w := range warnings {
		c.say("warning: %s", w)
	}
	return nil
}

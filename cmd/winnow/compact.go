package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/wire"
)

// compacted is the report on one conversation. It has a name if there are others.
type compacted struct {
	Name string `json:"name,omitempty"`
	winnow.Report
}

// compact prints what Fit makes of each conversation. If any fails, it prints nothing.
// One file keeps its shape, and several become one request to a line.
func (c *command) compact(ctx context.Context) error {
	var out bytes.Buffer
	var reports []compacted
	notes, err := c.eachFile(func(in input) error {
		results := make([][]winnow.Message, len(in.Conversations))
		for i, conv := range in.Conversations {
			res, err := c.fitOnce(ctx, conv.Body)
			if err == nil && !in.alone {
				err = appendLine(&out, conv.Body, res.Messages)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", in.name(i), err)
			}
			report := compacted{Report: res.Report}
			if !in.alone || len(in.Conversations) > 1 {
				report.Name = in.name(i)
			}
			replay.SecretsOf(conv.Body.Prompt).HideFields(&report)
			results[i], reports = res.Messages, append(reports, report)
		}
		if !in.alone {
			return nil
		}
		raw, err := in.Encode(results)
		if err != nil {
			return inFile(in.path, err)
		}
		out.Write(raw)
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.printBody(out.Bytes()); err != nil {
		return err
	}
	return c.report(reports, notes)
}

func (c *command) fitOnce(ctx context.Context, body *wire.Body) (winnow.Result, error) {
	conv, err := winnow.New(c.settings.Window, c.strategies[0].Compactor, &c.settings.Options)
	if err != nil {
		return winnow.Result{}, err
	}
	res, err := conv.Fit(ctx, c.settings.Prompt(body))
	// To measure against an assumed window does no harm, but to cut for one does.
	cut := res.Report.Decision == winnow.Compacted || res.Report.Decision == winnow.Blocked
	if cut && c.settings.Assumes(body) && c.settings.Options.Policy.Trigger.Tokens == 0 {
		return res, errors.New("the model's window is not known; give --window")
	}
	return res, err
}

// appendLine appends a body with the given messages, on one line.
func appendLine(out *bytes.Buffer, body *wire.Body, messages []winnow.Message) error {
	raw, err := body.Encode(messages)
	if err != nil {
		return err
	}
	if err := json.Compact(out, raw); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// report prints the reports and the notes on standard error. With --json, all of that
// is one JSON value.
func (c *command) report(reports []compacted, notes []string) error {
	switch {
	case c.json && reports[0].Name == "":
		return printJSON(c.stderr, struct {
			compacted
			Notes []string `json:"notes,omitempty"`
		}{reports[0], notes})
	case c.json:
		return printJSON(c.stderr, struct {
			Conversations []compacted `json:"conversations"`
			Notes         []string    `json:"notes,omitempty"`
		}{reports, notes})
	}
	c.sayAll(notes)
	for _, r := range reports {
		lines := describeCompaction(r)
		if r.Name != "" {
			lines[0] = r.Name + ": " + lines[0]
		}
		c.sayAll(lines)
	}
	return nil
}

func describeCompaction(r compacted) []string {
	lines := []string{r.String()}
	if len(r.Removed) > 0 {
		cut := 0
		for _, part := range r.Removed {
			if part.Cut {
				cut++
			}
		}
		lines = append(lines, fmt.Sprintf("parts cut down: %d; taken out: %d", cut, len(r.Removed)-cut))
	}
	if len(r.Files) > 0 {
		lines = append(lines, "files no longer in full: "+strings.Join(r.Files, ", "))
	}
	for _, repair := range r.Repairs {
		lines = append(lines, "repaired: "+repair)
	}
	for _, w := range r.WarningTexts {
		lines = append(lines, "warning: "+w)
	}
	return lines
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/wire"
)

// replay compares the strategies on every conversation, or prints the requests of one.
func (c *command) replay(ctx context.Context) error {
	if c.emit {
		return c.emitRequests(ctx)
	}
	// Each trial of a strategy makes garbage many times the size of what lasts. Memory that is never touched
	// takes no room, and makes the collector wait until that much more has been allocated.
	ballast := make([]byte, 128<<20)
	defer runtime.KeepAlive(ballast)
	// A page that has nowhere to go should fail before the work, not after it.
	if _, err := os.Stat(filepath.Dir(c.html)); c.html != "" && err != nil {
		return inFile(c.html, err)
	}
	cache := c.settings.Options.Cache
	report := replay.Report{ReadPrice: cache.ReadPrice, WritePrice: cache.WritePrice}
	window := "by the model"
	if c.settings.Window > 0 {
		window = plaintext.Grouped(c.settings.Window)
	}
	notes, err := c.eachFile(func(in input) error {
		for i := range in.Conversations {
			comparison, err := c.compare(ctx, in, i)
			if err != nil {
				return fmt.Errorf("%s: %w", in.name(i), err)
			}
			report.Add(comparison)
			if c.settings.Assumes(in.Conversations[i].Body) {
				window = "by the model, or else " + plaintext.Grouped(replay.AssumedWindow)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.sayAll(notes)
	report.Settings = c.describeSettings(window)
	if c.html != "" {
		var html bytes.Buffer
		if err := replay.WritePage(&html, report); err != nil {
			return err
		}
		// The page quotes the transcript, so it is as private as one.
		if err := os.WriteFile(c.html, html.Bytes(), 0o600); err != nil {
			return inFile(c.html, err)
		}
	}
	summary := report.Summary()
	if c.json {
		return printJSON(c.stdout, struct {
			Verdict []string `json:"verdict"`
			replay.Report
		}{summary.Verdict, report})
	}
	_, err = io.WriteString(c.stdout, describeReport(report, summary))
	return err
}

// compare replays the i'th conversation of a file.
func (c *command) compare(ctx context.Context, in input, i int) (*replay.Comparison, error) {
	watch := replay.Watch{Changes: c.html != ""}
	if c.stderrIsTerminal {
		watch.Progress = c.progress(in, i)
	}
	comparison, err := replay.Compare(ctx, in.Conversations[i].Body, c.strategies, c.settings, watch)
	if c.stderrIsTerminal {
		fmt.Fprint(c.stderr, eraseLine)
	}
	if err != nil {
		return nil, err
	}
	comparison.Name, comparison.Notes = plaintext.Secrets{}.Hide(in.name(i)), in.Origin.Notes(1)
	for _, run := range comparison.Runs {
		// No column of the table shows a failure. One tends to recur, so only the first is printed.
		if at := slices.IndexFunc(run.Requests, func(r replay.Call) bool { return len(r.Warnings) > 0 }); at >= 0 {
			c.say("warning: %s: %s, first at call %d: %s", comparison.Name, run.Strategy, at+1, run.Requests[at].Warnings[0])
		}
	}
	return comparison, nil
}

const eraseLine = "\r\x1b[K"

// progress returns the function that draws a bar for the whole command, while the i'th
// conversation of a file is replayed.
func (c *command) progress(in input, i int) func(call, calls int) {
	shown := ""
	return func(call, calls int) {
		conversations := len(in.Conversations)
		done, all := (in.index*conversations+i)*calls+call, in.of*conversations*calls
		line := fmt.Sprintf("%s %4s  %.40s", bar(done, all), plaintext.Percent(done, all), plain(filepath.Base(in.name(i))))
		if line != shown {
			fmt.Fprint(c.stderr, eraseLine, line)
			shown = line
		}
	}
}

// emitRequests prints the request for each model call, one to a line. Of several
// conversations it takes the longest, which in a log is the agent's main thread.
func (c *command) emitRequests(ctx context.Context) error {
	var longest *wire.Body
	name, conversations := "", 0
	notes, err := c.eachFile(func(in input) error {
		for i, conv := range in.Conversations {
			if conversations++; longest == nil || len(conv.Body.Prompt.Messages) > len(longest.Prompt.Messages) {
				longest, name = conv.Body, in.name(i)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c.sayAll(notes); conversations > 1 {
		c.say("of %d conversations, these are the requests of the longest, %s", conversations, name)
	}
	err = replay.Emit(ctx, longest, c.strategies[0].Compactor, c.settings, func(call int, request []byte, warnings []error) error {
		for _, w := range warnings {
			c.say("warning: call %d: %s", call, w)
		}
		return errors.Join(c.printBody(request), c.printBody([]byte("\n")))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/page"
	"github.com/winnow/winnow/internal/replay"
)

func (c *command) replay(ctx context.Context) error {
	if c.emit {
		return c.emitRequests(ctx)
	}
	paths, err := transcriptsIn(c.paths)
	if err != nil {
		return err
	}
	// A page that has nowhere to go should fail before the work, not after it.
	if _, err := os.Stat(filepath.Dir(c.html)); c.html != "" && err != nil {
		return inFile(c.html, err)
	}
	report := replay.Report{ReadPrice: c.settings.Options.Cache.ReadPrice, WritePrice: c.settings.Options.Cache.WritePrice}
	for i, path := range paths {
		comparison, err := c.compare(ctx, path, i, len(paths))
		if err != nil {
			return err
		}
		report.Add(comparison)
	}
	if c.html != "" {
		var html bytes.Buffer
		if err := page.Write(&html, report); err != nil {
			return err
		}
		// The page quotes the transcript, so it is as private as one.
		if err := os.WriteFile(c.html, html.Bytes(), 0o600); err != nil {
			return inFile(c.html, err)
		}
	}
	if c.json {
		return printJSON(c.stdout, report)
	}
	_, err = io.WriteString(c.stdout, describeReport(report))
	return err
}

// compare replays one file, the one at that index of so many.
func (c *command) compare(ctx context.Context, path string, index, files int) (*replay.Comparison, error) {
	file, err := c.read(path)
	if err != nil {
		return nil, err
	}
	watch, erase := replay.Watch{Changes: c.html != ""}, ""
	if c.stderrIsTerminal {
		erase = "\r\x1b[K"
		shown := ""
		watch.Progress = func(call, calls int) {
			done, all := index*calls+call, files*calls
			line := fmt.Sprintf("%s %4s  %.40s", bar(done, all), percent(done, all), plain(filepath.Base(nameOf(path))))
			if line != shown {
				fmt.Fprint(c.stderr, erase, line)
				shown = line
			}
		}
	}
	comparison, err := replay.Compare(ctx, file.Body, c.strategies, c.settings, watch)
	fmt.Fprint(c.stderr, erase)
	if err != nil {
		return nil, inFile(path, err)
	}
	comparison.Name = nameOf(path)
	for _, run := range comparison.Runs {
		// The table counts the requests that are too large. Any other failure could
		// pass unseen, and one that recurs is worth saying once.
		if at := slices.IndexFunc(run.Requests, func(r replay.Call) bool { return !r.Over && len(r.Warnings) > 0 }); at >= 0 {
			c.say("warning: %s: %s, first at call %d: %s", comparison.Name, run.Strategy, at+1, run.Requests[at].Warnings[0])
		}
	}
	return comparison, nil
}

// transcriptsIn replaces each folder with the JSON files in it and below it.
func transcriptsIn(args []string) (paths []string, err error) {
	for _, arg := range args {
		if info, err := os.Stat(arg); arg == "-" || err != nil || !info.IsDir() {
			paths = append(paths, arg) // reading it reports any error
			continue
		}
		had := len(paths)
		err := fs.WalkDir(os.DirFS(arg), ".", func(path string, entry fs.DirEntry, err error) error {
			switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
			case err != nil:
				return inFile(filepath.Join(arg, path), err)
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && isJSON(path):
				paths = append(paths, filepath.Join(arg, path))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(paths) == had {
			return nil, fmt.Errorf("%s: the folder has no .json, .jsonl or .ndjson file", arg)
		}
	}
	return paths, nil
}

func isJSON(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
}

// emitRequests prints the request for each model call, one to a line.
func (c *command) emitRequests(ctx context.Context) error {
	path := c.paths[0]
	file, err := c.read(path)
	if err != nil {
		return err
	}
	err = replay.Emit(ctx, file.Body, c.strategies[0].Compactor, c.settings, func(r replay.Request) error {
		for _, w := range r.Warnings {
			c.say("warning: call %d: %s", r.Call, w)
		}
		return errors.Join(c.printBody(r.JSON), c.printBody([]byte("\n")))
	})
	if err != nil {
		return inFile(path, err)
	}
	return nil
}

// Winnow counts, compacts and replays the conversations that agents send to models.
//
// Usage:
//
//	winnow count|compact|replay [flags] FILE
//
// Run "winnow help" for the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/transcript"
)

const (
	exitFailed   = 1
	exitUsage    = 2
	exitTooLarge = 3
)

func main() {
	c := &command{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv,
		stdoutIsTerminal: isTerminal(os.Stdout), stderrIsTerminal: isTerminal(os.Stderr),
	}
	os.Exit(c.run(context.Background(), os.Args[1:]))
}

// command is one run of the program: its surroundings, then what its flags chose.
type command struct {
	stdin                              io.Reader
	stdout, stderr                     io.Writer
	stdoutIsTerminal, stderrIsTerminal bool
	getenv                             func(string) string

	config
}

// run returns the exit status.
func (c *command) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(c.stderr, usage)
		return exitUsage
	}
	switch err := c.parse(args, c.getenv); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(c.stdout, usage)
		return 0
	case err != nil:
		c.say("%s", err)
		fmt.Fprintln(c.stderr, `Run "winnow help" for usage.`)
		return exitUsage
	}
	verbs := map[string]func(context.Context) error{"count": c.count, "compact": c.compact, "replay": c.replay}
	err := verbs[c.verb](ctx)
	if err == nil {
		return 0
	}
	c.say("%s", err)
	if _, ok := errors.AsType[*winnow.TooLargeError](err); ok {
		return exitTooLarge
	}
	return exitFailed
}

// read reads the conversation in a file, or on standard input for "-".
func (c *command) read(path string) (*transcript.File, error) {
	in := c.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, inFile(path, err)
		}
		defer file.Close()
		in = file
	}
	file, err := transcript.Read(in, c.format)
	if err != nil {
		return nil, inFile(path, err)
	}
	if c.format == "" && isSessionLog(file.Body.Prompt) {
		return nil, inFile(path, errors.New("none of its entries is a message that Winnow knows; an agent's session log has to be converted to a request first"))
	}
	if reserve := c.settings.Prompt(file.Body).Reserve; reserve >= c.settings.Window {
		return nil, inFile(path, fmt.Errorf("its output limit of %d tokens leaves no room in a window of %d; set --reserve or --window",
			reserve, c.settings.Window))
	}
	return file, nil
}

// isSessionLog spots a log's entries, which have a "type" and so pass for unknown
// items of the Responses API. Figures for those would look right and mean nothing.
func isSessionLog(p winnow.Prompt) bool {
	known := func(m winnow.Message) bool {
		return slices.ContainsFunc(m.Parts, func(part winnow.Part) bool { return part.Kind != winnow.KindOpaque })
	}
	return p.Provider == winnow.OpenAIResponses && p.Model == "" && !p.Remote && len(p.Messages) > 0 && !slices.ContainsFunc(p.Messages, known)
}

// inFile puts a file's name before an error, once.
func inFile(path string, err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return fmt.Errorf("%s: %w", nameOf(path), err)
}

func nameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

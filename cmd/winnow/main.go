// Winnow counts, compacts and replays the conversations that agents send to models,
// and compacts them on their way as a proxy.
//
// Usage:
//
//	winnow count|compact|replay [flags] FILE...
//	winnow run [flags] -- AGENT [ARGUMENT...]
//	winnow serve --upstream URL [flags]
//
// Run "winnow help" for the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/winnow/winnow"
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

// command is one run of the program. It holds the program's surroundings, which tests
// replace, and what the arguments ask for.
type command struct {
	stdin                              io.Reader
	stdout, stderr                     io.Writer
	stdoutIsTerminal, stderrIsTerminal bool
	getenv                             func(string) string

	config
}

// run runs the program with the arguments that follow its name, and returns the exit status.
func (c *command) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(c.stderr, usage())
		return exitUsage
	}
	switch err := c.parse(args, c.getenv); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(c.stdout, usage())
		return 0
	case err != nil:
		c.say("%s", err)
		fmt.Fprintln(c.stderr, `Run "winnow help" for usage.`)
		return exitUsage
	}
	if c.verb == "run" {
		return c.runAgent(ctx)
	}
	actions := map[string]func(context.Context) error{"count": c.count, "compact": c.compact, "replay": c.replay, "serve": c.serve}
	err := actions[c.verb](ctx)
	if err == nil {
		return 0
	}
	c.say("%s", err)
	if _, ok := errors.AsType[*winnow.TooLargeError](err); ok {
		return exitTooLarge
	}
	return exitFailed
}

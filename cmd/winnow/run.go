package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/transport"
)

// These statuses are the ones that a shell gives.
const exitCannotRun, exitNotFound, exitSignalled = 126, 127, 128

// runAgent runs an agent with its model requests sent through a relay, and returns the agent's
// status. It prints nothing until the agent has ended, since the terminal is the agent's.
func (c *command) runAgent(ctx context.Context) int {
	opts, err := c.transportOptions()
	if err != nil {
		c.say("%s", err)
		return exitFailed
	}
	r, err := startRelay(opts, c.getenv)
	if err != nil {
		c.say("%s", err)
		return exitFailed
	}
	defer r.close()
	defer c.startSweeps(ctx, opts.Conversation.Store, slog.New(slog.DiscardHandler))()
	l := &launch{Cmd: exec.CommandContext(ctx, c.paths[0], c.paths[1:]...), relay: r, getenv: c.getenv}
	l.Stdin, l.Stdout, l.Stderr = c.stdin, c.stdout, c.stderr
	defer l.cleanUp()
	// An agent that cannot be pointed at the relay still runs, as it would have without Winnow.
	unpointed := l.point(ctx)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := l.Start(); err != nil {
		if c.say("%s", err); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound
		}
		return exitCannotRun
	}
	go func() {
		for s := range signals {
			// A terminal sends its keys' signals to the agent too, and a second one often means to quit.
			if fromKey := s == os.Interrupt || s == syscall.SIGQUIT; !fromKey || !c.stdoutIsTerminal && !c.stderrIsTerminal {
				_ = l.Process.Signal(s) // The agent may have ended.
			}
		}
	}()
	_ = l.Wait() // The status says how it ended.

	if unpointed != nil {
		c.say("%s", unpointed)
	}
	c.say("%s", describeTotals(r.close(), l.name()))
	if status, ok := l.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitSignalled + int(status.Signal())
	}
	return l.ProcessState.ExitCode()
}

func describeTotals(t transport.Totals, agent string) string {
	requests, saved := plaintext.Counted(int(t.Requests), "model request"), int(t.TokensBefore-t.TokensAfter)
	line := requests + ", and nothing to compact"
	switch {
	case t.Requests == 0:
		return fmt.Sprintf("no model request came through Winnow; if %s made any, give it the address of \"winnow serve\" as its base URL", agent)
	case t.Passed == t.Requests && t.Compactions == 0:
		return requests + " went unchanged and unmeasured; if Winnow does not know the model's window, give --window"
	case saved > 0:
		line = fmt.Sprintf("%s, %s; saved %s of %s input tokens (%s)", requests, plaintext.Counted(int(t.Compactions), "compaction"),
			plaintext.Grouped(saved), plaintext.Grouped(int(t.TokensBefore)), plaintext.Percent(saved, int(t.TokensBefore)))
	case t.Compactions > 0:
		line = requests + ", " + plaintext.Counted(int(t.Compactions), "compaction")
	}
	if t.Passed > 0 {
		line += fmt.Sprintf("; %d went unmeasured", t.Passed)
	}
	if t.Refused > 0 {
		line += fmt.Sprintf("; the provider refused %d", t.Refused)
	}
	return line
}

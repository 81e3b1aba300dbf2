package winnow

import (
	"context"
	"errors"
	"sync"
	"time"
)

// TurnEnd says how a turn ended. The zero value is an ordinary end.
type TurnEnd struct {
	// Aborted says that the user or an error stopped the turn.
	Aborted bool
	// Subagent says that the turn was a sub-agent's, inside one that goes on.
	Subagent bool
	// Queued says that messages are waiting to start the next turn.
	Queued bool
}

// background is the bookkeeping of runs between turns. Conversation.mu guards it.
type background struct {
	// attempted is the history at the last turn's end, until a turn starts.
	attempted measurement
	// turns counts the turns that have started, and ended is its value at the last end.
	turns, ended int
	// cancel stops the run in flight. It is nil if there is none.
	cancel context.CancelFunc
	// warnings are those of the prepared compaction, which the state cannot hold.
	warnings []error
	closed   bool
	runs     sync.WaitGroup
}

// StartTurn tells the conversation that the agent has begun to work. No
// compaction starts in the background until [Conversation.EndTurn].
func (c *Conversation) StartTurn() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.background.turns++
	c.background.attempted = measurement{}
}

// EndTurn tells the conversation that the agent has finished, with p holding its
// last reply. If a compaction is due, it is [Started] in the background, so that
// the next Fit need not wait for a model. That Fit applies it to the messages
// that it was made from, and keeps those that came since.
//
// The run outlives ctx, and keeps its values. [Conversation.Close] stops it.
func (c *Conversation) EndTurn(ctx context.Context, p Prompt, end TurnEnd) (Report, error) {
	c.mu.Lock()
	if !end.Subagent {
		c.background.ended = c.background.turns
	}
	c.mu.Unlock()
	res, err := c.withPrompt(ctx, p, order{}, func(f *fitting) error {
		if d, reason := f.idle(end); d != "" {
			return f.decide(d, reason)
		}
		err := f.start(ctx)
		if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge {
			return nil // nothing is being sent
		}
		return err
	})
	return res.Report, err
}

// idle says why no run may start now, or returns "" and uses up this end's one attempt.
func (f *fitting) idle(end TurnEnd) (Decision, string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch b := &f.background; {
	case b.closed:
		return Skipped, "the conversation is closed"
	case end.Aborted:
		return Skipped, "the turn was aborted"
	case end.Subagent:
		return Skipped, "the turn was a sub-agent's"
	case f.prompt.Remote:
		return Skipped, "the server holds the history"
	case end.Queued:
		return Deferred, "messages are queued"
	case b.ended != b.turns:
		return Deferred, "a turn is running"
	case b.cancel != nil:
		return Deferred, "a compaction is being prepared in the background"
	case f.view.at.Prepared != nil:
		return Skipped, "a compaction is ready for the next call"
	case b.attempted == f.measurement():
		return Skipped, "this turn's end has had its attempt"
	default:
		b.attempted = f.measurement()
		return "", ""
	}
}

func (f *fitting) start(ctx context.Context) error {
	p, err := f.plan(ctx)
	if p == nil {
		return err
	}
	if p.dry.tooLarge != nil {
		return f.decide(Blocked, "nothing can make it fit")
	}
	entry, err := f.announce(ctx, Entry{Reason: FromBackground, Status: Running, Started: f.now, Before: f.used})
	if err != nil {
		return err
	}
	// The caller is free to reuse its slice once EndTurn returns.
	r := &run{Conversation: f.Conversation, plan: p, entry: entry, commits: f.state.Commits, input: clone(f.prompt.Messages), base: f.view.base}
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, f.background.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if f.background.closed {
		f.background.cancel()
	}
	f.background.runs.Go(func() { r.do(ctx) })
	return f.decide(Started, p.reason)
}

// run is a compaction in the background.
type run struct {
	*Conversation
	plan  *plan
	entry Entry
	// commits is the state's count when the run began.
	commits int
	input   []Message
	base    *checkpoint
}

var errOvertaken = errors.New("winnow: another compaction came first")

func (r *run) do(ctx context.Context) {
	out, err := r.plan.finish(ctx, r.plan.dry, r.plan.models, r.put(ctx))
	r.turn <- struct{}{}
	defer r.release()
	if err == nil {
		err = r.commit(ctx, out)
	}
	if err != nil {
		r.abandon(ctx, r.entry, err)
		r.opts.Logger.WarnContext(ctx, "winnow: background run ended", "id", r.opts.ID, "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.background.cancel()
	r.background.cancel, r.background.warnings = nil, out.report.Warnings
}

func (r *run) commit(ctx context.Context, out outcome) error {
	if err := errors.Join(ctx.Err(), r.refresh(ctx)); err != nil {
		return err
	}
	s := r.state
	if s.Commits != r.commits {
		return errOvertaken
	}
	if r.plan.models.any() {
		s.LastModel = time.Now()
		r.publish(s) // the cooldown holds even if the run came to nothing
	}
	if !out.changed || out.tooLarge != nil {
		return errors.Join(errNoGain, errors.Join(out.report.Warnings...))
	}
	out.report.Before, out.report.After = r.entry.Before, r.plan.sizeOf(out.messages).tokens
	c := r.plan.seal(out.messages, newSource(r.input, r.base), &tracker{})
	c.Prepared = new(out.report)
	c.Prepared.Warnings = nil
	s.push(c)
	s.Due = ""
	s.record(r.entry.completed(out, r.plan.covers))
	return r.save(ctx, s)
}

// busy reports whether a run is in flight.
func (c *Conversation) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.background.cancel != nil
}

func (c *Conversation) cancelBackground() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.background.cancel != nil {
		c.background.cancel()
	}
}

// takeWarnings returns the last run's warnings, once.
func (c *Conversation) takeWarnings() []error {
	c.mu.Lock()
	defer c.mu.Unlock()
	warnings := c.background.warnings
	c.background.warnings = nil
	return warnings
}

// Close cancels any run in the background and waits for it to end. No other
// starts afterwards; all else goes on working. It is needed only if
// [Conversation.EndTurn] is used.
func (c *Conversation) Close() error {
	c.mu.Lock()
	c.background.closed = true
	c.mu.Unlock()
	c.cancelBackground()
	// An EndTurn that is under way may yet start a run, already cancelled.
	if c.acquire(context.Background()) == nil {
		c.release()
	}
	c.background.runs.Wait()
	return nil
}

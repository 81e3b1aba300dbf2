package winnow

import (
	"context"
	"sync"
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
		if no := f.attempt(end); no != nil {
			f.decide(no.decision, no.reason)
			return nil
		}
		return f.start(ctx)
	})
	return res.Report, err
}

// attempt says why no run may start now, or else uses up this end's one attempt.
func (f *fitting) attempt(end TurnEnd) *refusal {
	busy := f.busy()
	f.mu.Lock()
	defer f.mu.Unlock()
	switch b := &f.background; {
	case end.Aborted:
		return &refusal{Skipped, "the turn was aborted"}
	case end.Subagent:
		return &refusal{Skipped, "the turn was a sub-agent's"}
	case f.prompt.Remote:
		return &refusal{Skipped, "the server holds the history"}
	case end.Queued:
		return &refusal{Deferred, "messages are queued"}
	case b.notIdle() != nil:
		return b.notIdle()
	case busy:
		return &refusal{Deferred, "a compaction is being prepared in the background"}
	case f.view.at.Prepared != nil:
		return &refusal{Skipped, "a compaction is ready for the next call"}
	case b.attempted == f.measurement():
		return &refusal{Skipped, "this turn's end has had its attempt"}
	default:
		b.attempted = f.measurement()
		return nil
	}
}

// notIdle holds the reasons that can arise without the conversation's turn.
func (b *background) notIdle() *refusal {
	switch {
	case b.closed:
		return &refusal{Skipped, "the conversation is closed"}
	case b.ended != b.turns:
		return &refusal{Deferred, "a turn is running"}
	}
	return nil
}

// start begins the compaction that is due, if any, in the background.
func (f *fitting) start(ctx context.Context) error {
	p, no := f.plan(ctx)
	if no != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if p.dry.tooLarge != nil {
		f.decide(Blocked, "nothing can make it fit")
		return nil
	}
	if err := f.announce(ctx, Entry{Reason: FromBackground, Status: Running, Started: f.now, Before: f.used}); err != nil {
		return err
	}
	// The caller is free to reuse its slice once EndTurn returns.
	r := &run{Conversation: f.Conversation, plan: p, entry: f.announced, commits: f.state.Commits, input: clone(f.prompt.Messages), base: f.view.base}
	f.announced = Entry{} // from here on, its end is recorded below or by the run
	f.mu.Lock()
	defer f.mu.Unlock()
	if no := f.background.notIdle(); no != nil {
		f.state.record(r.entry.ended(context.Canceled))
		f.dirty = true
		f.decide(no.decision, no.reason)
		return nil
	}
	ctx, f.background.cancel = context.WithCancel(context.WithoutCancel(ctx))
	f.background.runs.Go(func() { r.do(ctx) })
	f.decide(Started, p.reason)
	return nil
}

// busy reports whether a run is in flight, here or in another replica.
func (f *fitting) busy() bool { return f.state.running() || f.inFlight() }

// inFlight reports whether this process has a run in the background.
func (c *Conversation) inFlight() bool {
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
	c.background.runs.Wait()
	return nil
}

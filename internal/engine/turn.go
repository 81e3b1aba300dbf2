package engine

import (
	"context"
	"errors"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

// TurnEnd has the fields of winnow.TurnEnd, which documents them.
type TurnEnd struct{ Aborted, Subagent, Queued bool }

// StartTurn notes that the agent has begun to work.
func (c *Conversation) StartTurn() { c.background.startTurn() }

// EndTurn notes that the agent has finished, and starts in the background the compaction
// that is due, if there is one.
func (c *Conversation) EndTurn(ctx context.Context, p llm.Prompt, end TurnEnd) (compaction.Report, error) {
	if !end.Subagent {
		c.background.endTurn()
	}
	returned := make(chan struct{})
	defer close(returned)
	res, err := c.do(ctx, p, Order{}, func(ctx context.Context, at position) (position, compaction.Report, error) {
		if v := c.mayStartRun(at, end); v.Refused() {
			return at, refusal(v.Refusal, v.Reason), nil
		}
		return c.startRun(ctx, at, returned)
	})
	if why, ok := errors.AsType[unstoredError](err); ok {
		return warned(refusal(compaction.Skipped, "nothing can be saved"), why.error), nil
	}
	return res.Report, err
}

// Close cancels the run in the background, waits for it, and lets no other start.
func (c *Conversation) Close() { c.background.close() }

// mayStartRun says why no run may start now. If one may, it uses up the one attempt that
// each end of a turn has.
func (c *Conversation) mayStartRun(at position, end TurnEnd) policy.Verdict {
	notIdle := c.background.refusal()
	switch {
	case end.Aborted:
		return policy.Refuse(compaction.Skipped, "the turn was aborted")
	case end.Subagent:
		return policy.Refuse(compaction.Skipped, "the turn was a sub-agent's")
	case at.prompt.Remote:
		return policy.Refuse(compaction.Skipped, serverHoldsHistory)
	case end.Queued:
		return policy.Refuse(compaction.Deferred, "messages are queued")
	case notIdle.Refused():
		return notIdle
	case c.busy(at):
		return policy.Refuse(compaction.Deferred, policy.InBackground)
	case at.view.Match.At.Prepared != nil:
		return policy.Refuse(compaction.Skipped, "a compaction is ready for the next call")
	case !c.background.firstAttempt(at.receipt()):
		return policy.Refuse(compaction.Skipped, "this turn's end has had its attempt")
	}
	return policy.Verdict{}
}

// startRun begins in the background the compaction that is due, if there is one. The run
// does nothing until after is closed.
func (c *Conversation) startRun(ctx context.Context, at position, after <-chan struct{}) (position, compaction.Report, error) {
	at, p, r := c.choose(ctx, at)
	if p == nil || ctx.Err() != nil {
		return at, r, ctx.Err()
	}
	if p.trial.TooLarge != nil {
		return at, refusal(compaction.Blocked, nothingFits), nil //nolint:nilerr // No request is being made, so it is for the next Fit to return the error.
	}
	at, warnings, err := c.announce(ctx, at, compaction.Entry{Reason: compaction.FromBackground, Status: compaction.Running, Started: at.now, Before: at.size.Tokens})
	if err != nil {
		return at, r, err
	}
	c.watch(ctx, at, p)
	// The messages are copied because the caller may reuse its slice once EndTurn returns.
	job := &run{
		conv: c, plan: p, entry: at.announced, after: after,
		commits: at.state.Commits, given: history.Clone(at.prompt.Messages), base: at.view.Match.Base,
	}
	at.announced = compaction.Entry{} // From here on, the run's end is recorded below or by the run.
	if v := c.background.start(ctx, job.do); v.Refused() {
		at.state.Record(state.Stopped(job.entry, context.Canceled, state.Now()))
		return at, warned(refusal(v.Refusal, v.Reason), warnings...), nil
	}
	return at, warned(refusal(compaction.Started, p.reason), warnings...), nil
}

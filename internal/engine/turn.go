package engine

import (
	"context"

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
	res, err := c.do(ctx, p, Order{}, func(k *call, ctx context.Context) error {
		if v := k.mayStartRun(end); v.Refused() {
			k.report.Decide(v.Refusal, v.Reason)
			return nil
		}
		return k.startRun(ctx, returned)
	})
	return res.Report, err
}

// Close cancels the run in the background, waits for it, and lets no other start.
func (c *Conversation) Close() { c.background.close() }

// mayStartRun says why no run may start now. If one may, it uses up the one attempt that
// each end of a turn has.
func (k *call) mayStartRun(end TurnEnd) policy.Verdict {
	notIdle := k.conv.background.refusal()
	switch {
	case end.Aborted:
		return policy.Refuse(compaction.Skipped, "the turn was aborted")
	case end.Subagent:
		return policy.Refuse(compaction.Skipped, "the turn was a sub-agent's")
	case k.prompt.Remote:
		return policy.Refuse(compaction.Skipped, serverHoldsHistory)
	case end.Queued:
		return policy.Refuse(compaction.Deferred, "messages are queued")
	case notIdle.Refused():
		return notIdle
	case k.busy():
		return policy.Refuse(compaction.Deferred, policy.InBackground)
	case k.view.Match.At.Prepared != nil:
		return policy.Refuse(compaction.Skipped, "a compaction is ready for the next call")
	case !k.conv.background.firstAttempt(k.receipt()):
		return policy.Refuse(compaction.Skipped, "this turn's end has had its attempt")
	}
	return policy.Verdict{}
}

// startRun begins in the background the compaction that is due, if there is one. The run
// does nothing until after is closed.
func (k *call) startRun(ctx context.Context, after <-chan struct{}) error {
	p, _ := k.choose(ctx)
	if p == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if p.trial.TooLarge != nil {
		k.report.Decide(compaction.Blocked, nothingFits)
		return nil //nolint:nilerr // No request is being made, so it is for the next Fit to return the error.
	}
	entry := compaction.Entry{Reason: compaction.FromBackground, Status: compaction.Running, Started: k.now, Before: k.size.Tokens}
	if err := k.announce(ctx, entry); err != nil {
		return err
	}
	k.conv.watch(p)
	// The messages are copied because the caller may reuse its slice once EndTurn returns.
	r := &run{
		conv: k.conv, plan: p, entry: k.announced, after: after,
		commits: k.pending.Commits, given: history.Clone(k.prompt.Messages), base: k.view.Match.Base,
	}
	k.announced = compaction.Entry{} // From here on, the run's end is recorded below or by the run.
	if v := k.conv.background.start(ctx, r.do); v.Refused() {
		k.pending.Record(state.Stopped(r.entry, context.Canceled, state.Now()))
		k.mustSave = true
		k.report.Decide(v.Refusal, v.Reason)
		return nil
	}
	k.report.Decide(compaction.Started, p.reason)
	return nil
}

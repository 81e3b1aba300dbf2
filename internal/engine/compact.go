package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/policy"
)

var errNoGain = errors.New("winnow: the compaction freed too little")

const nothingFits = "nothing can make it fit"

// compact makes the compaction that is due. If there is none, the view has to fit as it is.
func (c *Conversation) compact(ctx context.Context, at position) (position, compaction.Report, error) {
	at, p, r := c.choose(ctx, at)
	why := r.Reason
	switch {
	case ctx.Err() != nil:
		return at, r, ctx.Err()
	case p != nil:
		return c.carryOut(ctx, at, p)
	case !at.over():
		return at, r, nil
	case r.Decision == compaction.WouldCompact:
		why = "compaction is only observed"
	case r.Decision == compaction.Blocked:
		why = "its compaction was vetoed"
	}
	return at, r, at.size.Exceeds(at.limit, "the history, as "+why)
}

// carryOut makes a plan real, and applies it.
func (c *Conversation) carryOut(ctx context.Context, at position, p *plan) (_ position, r compaction.Report, err error) {
	entry := compaction.Entry{Reason: p.situation.Origin(), Status: compaction.Running, Started: at.now, Before: at.size.Tokens}
	if compact.HasModel(p.models) {
		c.background.stop()
		if at, r.Warnings, err = c.announce(ctx, at, entry); err != nil {
			return at, r, err
		}
		entry = at.announced
	}
	c.watch(ctx, at, p)
	out, err := c.finish(ctx, p)
	if err != nil {
		return at, r, err
	}
	if at.state.ClearDue(); compact.HasModel(p.models) {
		at.state.LastSummary = state.Now()
	}
	// If the trial could show nothing, only now can the outcome be weighed.
	if p.situation.Due = ""; !out.Changed || !p.trial.Changed && !policy.Worth(p.situation, p.figures(out)) {
		at.state.Record(state.Stopped(entry, cmp.Or(errors.Join(out.Report.Warnings...), errNoGain), state.Now()))
		return at, join(r, compaction.Report{
			Decision: compaction.Skipped, Reason: "the strategy freed too little", Summaries: out.Report.Summaries, Warnings: out.Report.Warnings,
		}), nil
	}
	if why, edited := c.explainRepeat(at); why != "" {
		p.reason += "; " + why
		if edited {
			r = warned(r, errors.New("winnow: the compaction was "+why+"; a harness that does this at every call pays for one at every call"))
		}
	}
	r = join(r, applied(out.Report, p.reason))
	if at = c.push(at, p, out); out.TooLarge == nil {
		at.state.Record(p.completed(entry, out, at.size.Tokens))
		if p.situation.Exhausted(at.size.Tokens) {
			at.state.SkippedAt, at.state.Shortfall = at.size.Tokens, 0
		}
		return at, r, nil
	}
	// The smallest request stays as the view, for the caller to look at, but the call's changes to the state
	// are taken back. Nothing is forgotten for the sake of a request that cannot be sent.
	if at.state, _ = c.keeper.Current(); at.announced.ID > 0 {
		at.state.Record(state.Stopped(at.announced, out.TooLarge, state.Now()))
	}
	return at, join(r, refusal(compaction.Blocked, nothingFits)), out.TooLarge
}

// explainRepeat says why the last compaction is being made again, if it is. It reports whether the cause is an
// edit, rather than a rewind.
func (c *Conversation) explainRepeat(at position) (why string, edited bool) {
	all := at.state.Checkpoints
	if len(all) == 0 || c.viewer.Find(&at.prompt, all).Stored == all[len(all)-1] {
		return "", false
	}
	if from := all[len(all)-1].Departure(at.prompt.Messages, c.viewer.Given()); from >= 0 {
		return fmt.Sprintf("made again, as the history has been edited or trimmed from message %d on", from), true
	}
	return "made again, as the history has left the one that the last compaction was made from", false
}

// finish makes a plan real. It stops at once if the conversation is deleted.
func (c *Conversation) finish(ctx context.Context, p *plan) (compact.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.alive, cancel)()
	return p.finish(ctx)
}

// push returns the position with an outcome as its newest checkpoint.
func (c *Conversation) push(at position, p *plan, out compact.Outcome) position {
	base := at.view.Match.Base
	if at.state.Attachments, at.state.Calls = nil, at.calls; at.state.Stale {
		at.state.Checkpoints = slices.DeleteFunc(slices.Clone(at.state.Checkpoints), func(old *view.Checkpoint) bool { return !c.isCurrent(at, old) })
	}
	at.state.Push(p.seal(out, view.NewInput(at.prompt.Messages, base)), base)
	return c.look(at, at.state.Checkpoints)
}

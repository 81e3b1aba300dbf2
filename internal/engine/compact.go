package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/policy"
)

var errNoGain = errors.New("winnow: the compaction freed too little")

const nothingFits = "nothing can make it fit"

// compact makes the compaction that is due. If there is none, the view has to fit as it is.
func (k *call) compact(ctx context.Context) error {
	p, v := k.choose(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case p != nil:
		return k.carryOut(ctx, p)
	case v.Refusal == compaction.WouldCompact:
		v.Reason = "compaction is only observed"
	case v.Refusal == compaction.Blocked:
		v.Reason = "its compaction was vetoed"
	}
	if !k.over() {
		return nil
	}
	return k.size.Exceeds(k.limit, "the history, as "+v.Reason)
}

// carryOut makes a plan real, and applies it to the call's state.
func (k *call) carryOut(ctx context.Context, p *plan) error {
	entry := compaction.Entry{Reason: p.situation.Origin(), Status: compaction.Running, Started: k.now, Before: k.size.Tokens}
	if compact.HasModel(p.models) {
		k.conv.background.stop()
		if err := k.announce(ctx, entry); err != nil {
			return err
		}
		entry = k.announced
	}
	k.conv.watch(p)
	out, err := k.conv.finish(ctx, p)
	if err != nil {
		return err
	}
	k.pending.ClearDue()
	k.mustSave = true
	if compact.HasModel(p.models) {
		k.pending.LastSummary = state.Now()
	}
	// If the trial could show nothing, only now can the outcome be weighed.
	if p.situation.Due = ""; !out.Changed || !p.trial.Changed && !policy.Worth(p.situation, p.figures(out)) {
		k.report.Warn(out.Report.Warnings...)
		k.report.Summaries = k.report.Summaries.Plus(out.Report.Summaries)
		k.pending.Record(state.Stopped(entry, cmp.Or(errors.Join(out.Report.Warnings...), errNoGain), state.Now()))
		k.report.Decide(compaction.Skipped, "the strategy freed too little")
		return nil
	}
	k.explainRepeat()
	k.push(p, out)
	k.report.Merge(out.Report, p.reason)
	if out.TooLarge != nil {
		k.giveUp(out.TooLarge)
		return out.TooLarge
	}
	k.pending.Record(p.completed(entry, out, k.size.Tokens))
	return nil
}

// explainRepeat warns if the harness has changed its history so that the last compaction is being made again.
func (k *call) explainRepeat() {
	all := k.pending.Checkpoints
	if len(all) == 0 || view.Find(k.prompt.Messages, k.conv.viewer.Given(), all).Stored == all[len(all)-1] {
		return
	}
	if err := all[len(all)-1].Departure(k.prompt.Messages, k.conv.viewer.Given()); err != nil {
		k.report.Warn(err)
	}
}

// finish makes a plan real. It stops at once if the conversation is deleted.
func (c *Conversation) finish(ctx context.Context, p *plan) (compact.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.alive, cancel)()
	return p.finish(ctx)
}

// push adds an outcome to the call's state as a checkpoint, and makes it the view.
func (k *call) push(p *plan, out compact.Outcome) {
	base := k.view.Match.Base
	k.pending.Attachments = nil
	k.pending.Push(p.seal(out, view.NewInput(k.prompt.Messages, base)), base)
	k.mustSave = true
	k.look(k.pending.Checkpoints)
}

// giveUp leaves the smallest request as the view, for the caller to look at, but takes
// back the call's changes to the state. Nothing is forgotten for the sake of a request
// that cannot be sent.
func (k *call) giveUp(cause error) {
	k.report.Decision, k.report.Reason = compaction.Blocked, nothingFits
	k.pending, _ = k.conv.keeper.Current()
	if k.mustSave = k.announced.ID > 0; k.mustSave {
		k.pending.Record(state.Stopped(k.announced, cause, state.Now()))
	}
}

// announce saves the fact that a run has started, and nothing else of this call's. Other
// replicas then leave the work to it, and a process that ends during it leaves a trace.
func (k *call) announce(ctx context.Context, e compaction.Entry) error {
	s, _ := k.conv.keeper.Current()
	s.Ledger = k.pending.Ledger
	e = s.Record(e)
	if err := k.save(ctx, s); err != nil {
		return err
	}
	k.pending.Ledger, k.announced = s.Ledger, e
	return nil
}

// abandonTimeout bounds the recording of a run that has stopped. It needs a deadline of
// its own, because the run may have stopped when its context ended.
const abandonTimeout = time.Second

// abandon records that a run stopped, and nothing else. The caller holds the gate.
func (c *Conversation) abandon(ctx context.Context, e compaction.Entry, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	s, err := c.refresh(ctx)
	if errors.Is(err, archive.ErrState) || c.keeper.Lost() != nil {
		return
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		s.LastSummary = state.Now() // Otherwise the next call would wait for the same model again.
	}
	s.Record(state.Stopped(e, cause, state.Now()))
	if c.keeper.Save(ctx, s) != nil {
		c.keeper.Hold(s)
	}
}

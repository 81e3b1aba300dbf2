package engine

import (
	"context"
	"errors"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/llm"
)

// run is a compaction in the background.
type run struct {
	conv  *Conversation
	plan  *plan
	entry compaction.Entry
	// after is closed when the EndTurn that started the run has made its report. The run waits for
	// that, because otherwise its warnings would go to that report or to the next one by chance.
	after <-chan struct{}
	// commits is the state's count of checkpoints when the run began.
	commits int
	// given is the caller's messages, which start with the view of base.
	given []llm.Message
	base  *view.Checkpoint
}

var errOvertaken = errors.New("winnow: another compaction came first")

// do makes the compaction without the gate, and takes the gate only to commit it.
func (r *run) do(ctx context.Context) {
	<-r.after
	c := r.conv
	out, err := c.finish(ctx, r.plan)
	_ = c.gate.Acquire(context.WithoutCancel(ctx), 1) // Only its context could make it fail.
	defer c.leave()
	if err == nil {
		err = r.commit(ctx, out)
	}
	if err != nil {
		c.abandon(ctx, r.entry, err)
		c.logWarning(ctx, "background run ended", err)
	}
	c.background.finish(out.Report.Warnings)
}

// commit saves the outcome as a checkpoint for the next Fit to take up.
func (r *run) commit(ctx context.Context, out compact.Outcome) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, err := r.conv.refresh(ctx)
	if err != nil && !state.IsOutage(ctx, err) {
		return err
	}
	if r.conv.keeper.Lost() != nil || r.conv.keeper.Deleted() {
		return errGone
	}
	if s.Commits != r.commits {
		return errOvertaken
	}
	if compact.HasModel(r.plan.models) {
		// The cooldown holds even if the run came to nothing.
		s.LastSummary = state.Now()
		r.conv.keeper.Remember(s)
	}
	if !out.Changed || out.TooLarge != nil {
		return errors.Join(errNoGain, errors.Join(out.Report.Warnings...))
	}
	prepared := out.Report
	prepared.Before, prepared.After, prepared.Warnings = r.entry.Before, r.plan.pass.SizeOf(out.Messages).Tokens, nil
	c := r.plan.seal(out, view.NewInput(r.given, r.base))
	c.Prepared = &prepared
	s.Push(c, r.base)
	s.ClearDue()
	s.Record(r.plan.completed(r.entry, out, prepared.After))
	if err := r.conv.keeper.SaveOrHold(ctx, s); !state.IsOutage(ctx, err) {
		return err
	}
	return nil // The next call saves the state, or warns that it cannot.
}

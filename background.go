package winnow

import (
	"context"
	"errors"
)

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

// commit saves the outcome as a checkpoint for the next Fit to take up.
func (r *run) commit(ctx context.Context, out outcome) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.refresh(ctx); err != nil && !outage(ctx, err) {
		return err
	}
	s := r.state
	if s.Commits != r.commits {
		return errOvertaken
	}
	if r.plan.models.any() {
		s.LastModel = clock()
		r.publish(s) // the cooldown holds even if the run came to nothing
	}
	if !out.changed || out.tooLarge != nil {
		return errors.Join(errNoGain, errors.Join(out.report.Warnings...))
	}
	out.report.Before, out.report.After = r.entry.Before, r.plan.sizeOf(out.messages).tokens
	c := r.plan.seal(out.messages, newSource(r.input, r.base), &tracker{})
	c.Prepared = new(out.report)
	c.Prepared.Warnings = nil
	s.push(c, r.base)
	s.Due = ""
	s.record(r.entry.completed(out, r.plan.covers))
	if err := r.keep(ctx, s); !outage(ctx, err) {
		return err
	}
	return nil // the next call saves it, or warns that it cannot
}

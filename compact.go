package winnow

import (
	"cmp"
	"context"
	"errors"
	"time"
)

var errNoGain = errors.New("winnow: the compaction freed too little")

// compact makes the compaction that is due, if any. Without one, the view has to
// fit as it is.
func (f *fitting) compact(ctx context.Context) error {
	p, no := f.plan(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case no == nil:
		return f.carryOut(ctx, p)
	case no.decision == WouldCompact:
		return f.tooLarge("the history, as compaction is only observed")
	case no.decision == Blocked:
		return f.tooLarge("the history, as its compaction was vetoed")
	}
	return f.tooLarge("the history, as " + no.reason)
}

func (f *fitting) carryOut(ctx context.Context, p *plan) error {
	entry := Entry{Reason: p.origin, Status: Running, Started: f.now, Before: f.used}
	if p.models.any() {
		f.cancelBackground()
		if err := f.announce(ctx, entry); err != nil {
			return err
		}
		entry = f.announced
	}
	out, err := p.finish(ctx, p.dry, p.models, f.put(ctx))
	if err != nil {
		return err
	}
	f.state.Due, f.dirty = "", true
	if p.models.any() {
		f.state.LastModel = clock()
	}
	if !out.changed || p.blind() && !f.worth(p, out) {
		f.report.Warnings = append(f.report.Warnings, out.report.Warnings...)
		f.state.record(entry.ended(cmp.Or(errors.Join(out.report.Warnings...), errNoGain)))
		f.decide(Skipped, "the strategy freed too little")
		return nil
	}
	f.push(p.pass, out.messages)
	f.merge(out.report, p.reason)
	if out.tooLarge != nil {
		return f.giveUp(out.tooLarge)
	}
	out.report.After = f.used
	f.state.record(entry.completed(out, p.covers))
	return nil
}

// giveUp leaves the smallest request as the view, for the caller to look at, and
// takes back the state: nothing is forgotten for a request that cannot be sent.
func (f *fitting) giveUp(cause error) error {
	f.report.Decision, f.report.Reason = Blocked, "nothing can make it fit"
	f.state, f.dirty = f.Conversation.state, f.announced.ID > 0
	if f.dirty {
		f.state.record(f.announced.ended(cause))
	}
	return cause
}

// announce saves a run as running, and nothing else of this call's. Other
// replicas then leave it alone, and a process that ends during it leaves a trace.
func (f *fitting) announce(ctx context.Context, e Entry) error {
	s := f.Conversation.state
	s.Ledger = f.state.Ledger
	e = s.record(e)
	if err := f.survive(ctx, f.keep(ctx, s)); err != nil {
		return err
	}
	f.state.Ledger, f.announced = s.Ledger, e
	return nil
}

// lastWords bounds the recording of a run that has stopped, perhaps because its
// context ended.
const lastWords = time.Second

// abandon records that a run stopped, and nothing else. The caller has the turn.
func (c *Conversation) abandon(ctx context.Context, e Entry, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	if errors.Is(c.refresh(ctx), ErrState) {
		return
	}
	s := c.state
	s.record(e.ended(cause))
	if c.save(ctx, s) != nil {
		c.hold(s)
	}
}

// put returns the function that writes to the archive.
func (c *Conversation) put(ctx context.Context) func(map[string]string) error {
	return func(texts map[string]string) error {
		if len(texts) == 0 {
			return nil
		}
		return c.opts.Store.Put(ctx, c.opts.ID, texts)
	}
}

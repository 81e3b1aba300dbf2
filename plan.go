package winnow

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
)

// plan is a compaction that has been rehearsed and not yet made.
type plan struct {
	*pass
	origin Origin
	reason string
	// dry is the outcome without a model, and models those to use for the real one.
	dry    outcome
	models Summarizers
}

// plan returns the compaction to make now, or else says why there is none. It
// calls no model and writes nothing.
func (f *fitting) plan(ctx context.Context) (*plan, *refusal) {
	origin, reason := f.cause()
	if no := f.notDue(origin); no != nil {
		return nil, f.refuse(no)
	}
	p := f.rehearse(ctx, origin, reason)
	no := f.weigh(p)
	if no == nil {
		no = f.ration(p)
	}
	if no == nil && ctx.Err() == nil {
		no = f.consult(ctx, p)
	}
	if no != nil {
		f.report.Warnings = append(f.report.Warnings, p.dry.report.Warnings...)
		return nil, f.refuse(no)
	}
	return p, nil
}

// refuse puts a refusal in the report. A compaction that was asked for stays due
// only if it has merely been put off.
func (f *fitting) refuse(no *refusal) *refusal {
	f.decide(no.decision, no.reason)
	if f.state.Due != "" && f.origin != FromRecovery && no.decision != Deferred && no.decision != WouldCompact {
		f.state.Due, f.dirty = "", true
	}
	return no
}

// rehearse makes the dry run, and keeps the models only if the strategy asked for one.
func (f *fitting) rehearse(ctx context.Context, origin Origin, reason string) *plan {
	p := &plan{pass: f.newPass(), origin: origin, reason: reason}
	// A request that is over in bytes or images alone has not reached the trigger.
	p.request.Force = origin == FromManual || f.trigger() > 0 && f.used >= min(f.trigger(), f.limit.tokens)
	if origin == FromManual || origin != FromRecovery && !f.busy() {
		p.models = f.models()
	}
	var wanted atomic.Bool
	p.dry = p.run(ctx, p.models.probe(&wanted), false)
	p.dry.report.Warnings = slices.DeleteFunc(p.dry.report.Warnings, func(err error) bool { return errors.Is(err, errNotNow) })
	if !wanted.Load() || p.dry.tooLarge != nil {
		p.models = Summarizers{}
	}
	return p
}

// blind reports whether the strategy can do nothing without its model, so that
// the dry run shows nothing.
func (p *plan) blind() bool { return !p.dry.changed && p.models.any() }

// span returns the tokens that a summary would stand for: those of the parts that
// the dry run removed or, if it was blind, of all the steps.
func (p *plan) span() (tokens int) {
	kept := census(p.dry.messages)
	for _, m := range p.messages[openingOf(p.messages).first:] {
		for _, part := range m.Parts {
			if key := keyOf(&part); kept[key] > 0 {
				kept[key]--
			} else {
				tokens += p.request.Meter.Part(part)
			}
		}
	}
	return tokens
}

// consult shows a plan to whoever may stop it: the observer, or else the hook.
func (f *fitting) consult(ctx context.Context, p *plan) *refusal {
	if f.policy.Mode == ModeObserve && p.origin != FromManual {
		if f.report.Decision != Compacted {
			f.report = f.preview(ctx, p)
		}
		return &refusal{WouldCompact, p.reason}
	}
	if hook := f.opts.BeforeCompact; hook != nil {
		if err := hook(ctx, f.preview(ctx, p)); err != nil {
			return &refusal{Blocked, "vetoed: " + err.Error()}
		}
	}
	return nil
}

// preview reports the dry run. It cites no references, as nothing is archived yet.
func (f *fitting) preview(ctx context.Context, p *plan) Report {
	out := p.dry
	out.report.Before, out.report.After = f.used, f.used
	if out.changed {
		out.archive = p.newArchive(ctx, true)
		p.account(&out)
		out.report.After = p.sizeOf(out.messages).tokens
	}
	r := out.report
	r.Decision, r.Reason, r.Window = WouldCompact, p.reason, f.limit.tokens
	r.Repairs, r.Warnings = f.report.Repairs, slices.Clip(f.report.Warnings)
	return r
}

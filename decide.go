package winnow

import (
	"fmt"
	"math"
)

// refusal is why there is no compaction now. Nil means that nothing stands in the way.
type refusal struct {
	decision Decision
	reason   string
}

// cause returns what a compaction now would be for.
func (f *fitting) cause() (origin Origin, reason string) {
	switch {
	case f.origin == FromRecovery:
		return FromRecovery, "the provider refused the request"
	case f.origin == FromManual || f.state.Due == FromManual:
		return FromManual, "asked for"
	case f.over():
		return FromOverflow, "over the limit"
	case f.trigger() > 0:
		return FromThreshold, "reached the trigger"
	}
	return FromThreshold, "past the strategy's threshold"
}

// notDue says why a pass is not even worth a dry run.
func (f *fitting) notDue(origin Origin) *refusal {
	switch {
	case f.never():
		return &refusal{Off, "the strategy never compacts"}
	case origin == FromManual:
		return nil
	case f.policy.Mode == ModeOff:
		return &refusal{Off, "compaction is off"}
	case f.over():
		return nil
	case origin == FromRecovery:
		return &refusal{Wait, "the request fits"}
	case f.used < f.trigger():
		return &refusal{Wait, "below the trigger"}
	case f.trigger() == 0 && f.budget().Ratio() < f.threshold():
		return &refusal{Wait, "below the strategy's threshold"}
	case f.busy():
		return &refusal{Deferred, "a compaction is being prepared in the background"}
	case f.state.Due != "" || f.renoted:
		return nil
	case f.state.Commits > 0 && len(f.view.unmended) == len(f.view.at.View)+f.view.at.Tail:
		return &refusal{Wait, "nothing new since the last compaction"}
	case f.triedLately() && !f.cold():
		return &refusal{Skipped, "little has changed since a pass freed too little"}
	}
	return nil
}

// retryGrowth is the percentage of the window by which usage must grow, within
// one rung, before a pass that was not worth making is tried again.
const retryGrowth = 4

func (f *fitting) triedLately() bool {
	now, then := f.budget(), Budget{f.state.Skipped, f.limit.tokens}
	growth := now.Used - then.Used
	return then.Used > 0 && growth >= 0 && growth < percentOf(now.Window, retryGrowth) &&
		len(now.RequiredStages()) == len(then.RequiredStages())
}

// worth reports whether an outcome of p that could wait should be committed.
func (f *fitting) worth(p *plan, out outcome) bool {
	switch {
	case out.freed <= 0 || out.tooLarge != nil:
		return false
	case p.origin == FromManual || f.state.Due != "" || f.cold():
		return true
	case f.opts.MinGain != nil:
		return float64(out.freed) >= *f.opts.MinGain*float64(f.limit.tokens)
	case f.used-out.freed < f.trigger():
		// The user chose the moment. This only keeps an opening that is itself near
		// the trigger from causing a compaction at every call. One that is past it
		// makes the trigger meaningless, and leaves the choice to the prices.
		return f.used-out.freed <= p.request.Target || out.freed >= f.trigger()/5
	}
	return f.opts.Cache.pays(out.freed, out.rewritten, f.limit.tokens)
}

// weigh refuses a plan whose dry run frees too little.
func (f *fitting) weigh(p *plan) *refusal {
	switch {
	case p.over || p.blind() || f.worth(p, p.dry):
		return nil
	case p.dry.changed:
		f.state.Skipped, f.dirty = f.used, true
		return &refusal{Skipped, fmt.Sprintf("freeing %d tokens is not worth writing %d to the cache again", max(p.dry.freed, 0), p.dry.rewritten)}
	case len(p.dry.report.Warnings) > 0:
		return &refusal{Skipped, "the strategy gave no usable result"}
	case p.origin == FromManual:
		return &refusal{Skipped, "the strategy has nothing to remove"}
	}
	// A strategy that names no threshold may be about to reach its own, and is asked again.
	if f.threshold() > 0 && f.trigger() == 0 && f.opts.MinGain == nil {
		f.state.Skipped, f.dirty = f.used, true
	}
	return &refusal{Wait, "the strategy has nothing to remove"}
}

// ration holds a plan's model calls to the minimum span and the cooldown. The
// plan goes ahead without its models, unless it is better off waiting for them.
func (f *fitting) ration(p *plan) *refusal {
	if !p.models.any() || p.origin == FromManual {
		return nil
	}
	var no refusal
	wait := p.blind()
	switch {
	case p.span() < f.policy.MinSpan:
		no = refusal{Wait, "there is too little to summarize"}
	case !f.state.LastModel.IsZero() && max(f.now.Sub(f.state.LastModel), 0) < f.policy.Cooldown:
		no = refusal{Deferred, "the last summary was too recent"}
		// A summary later is better than none, while there is room to wait.
		wait = wait || !p.over && f.used <= percentOf(f.limit.tokens, ContextCollapse.Percent())
	default:
		return nil
	}
	if wait {
		return &no
	}
	p.models, p.reason = Summarizers{}, p.reason+"; no model, as "+no.reason
	return nil
}

// cold reports whether an edit now forfeits no cache.
func (f *fitting) cold() bool { return f.renoted || f.opts.Cache.expired(f.state.LastRequest, f.now) }

func (f *fitting) over() bool { return f.tooLarge("") != nil }

func (f *fitting) budget() Budget { return Budget{f.used, f.limit.tokens} }

// trigger returns the policy's trigger in tokens, or 0 if it has none.
func (f *fitting) trigger() int { return f.policy.Trigger.tokens(f.limit.tokens) }

// threshold returns the lowest ratio at which the strategy acts.
func (c *Conversation) threshold() float64 {
	if s, ok := c.strategy.(interface{ Threshold() float64 }); ok {
		return s.Threshold()
	}
	return 0
}

// never reports whether the strategy turns compaction off.
func (c *Conversation) never() bool { return math.IsInf(c.threshold(), 1) }

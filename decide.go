package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/recall"
)

// retryGrowth is the percentage of the window by which usage must grow, within
// one rung, before a pass that was not worth making is tried again.
const retryGrowth = 4

// plan is a compaction that the policy has decided on.
type plan struct {
	*pass
	origin Origin
	reason string
	// dry is the outcome without a model, and models those to use for the real one.
	dry    outcome
	models Summarizers
}

// threshold returns the lowest ratio at which the strategy acts.
func (c *Conversation) threshold() float64 {
	if s, ok := c.strategy.(interface{ Threshold() float64 }); ok {
		return s.Threshold()
	}
	return 0
}

// due says why a pass should be tried now, or else records why not.
func (f *fitting) due() (origin Origin, reason string, err error) {
	over := f.tooLarge("") != nil
	manual := f.origin == FromManual || f.state.Due == FromManual
	trigger := f.policy.Trigger.tokens(f.limit.tokens)
	budget := Budget{f.used, f.limit.tokens}
	not := func(d Decision, reason string) (Origin, string, error) {
		_ = f.decide(d, reason)
		return "", "", f.tooLarge("the history, as " + reason)
	}
	switch {
	case math.IsInf(f.threshold(), 1):
		return not(Off, "the strategy never compacts")
	case manual:
		return FromManual, "asked for", nil
	case f.policy.Mode == ModeOff:
		return not(Off, "compaction is off")
	case over && f.origin == FromRecovery:
		return FromRecovery, "the provider refused the request", nil
	case over:
		return FromOverflow, "over the limit", nil
	case trigger > 0 && f.used < trigger:
		return not(Wait, "below the trigger")
	case trigger == 0 && budget.Ratio() < f.threshold():
		return not(Wait, "below the strategy's threshold")
	case f.state.Commits > 0 && len(f.view.unmended) == len(f.view.at.View) && f.state.Due == "":
		return not(Wait, "nothing new since the last compaction")
	case f.state.Skipped > 0 && !f.cold() && f.used >= f.state.Skipped && f.used-f.state.Skipped < percentOf(budget.Window, retryGrowth) &&
		len(budget.RequiredStages()) == len(Budget{f.state.Skipped, budget.Window}.RequiredStages()):
		return not(Skipped, "little has changed since a pass freed too little")
	case trigger > 0:
		return FromThreshold, "reached the trigger", nil
	}
	return FromThreshold, "past the strategy's threshold", nil
}

// cold reports whether an edit now forfeits no cache.
func (f *fitting) cold() bool {
	return f.opts.Cache.expired(f.state.LastRequest, f.now) || f.report.Decision == Compacted
}

// worth reports whether an outcome that could wait should be committed.
func (f *fitting) worth(out outcome, origin Origin) bool {
	trigger := f.policy.Trigger.tokens(f.limit.tokens)
	switch {
	case out.freed <= 0 || out.tooLarge != nil:
		return false
	case origin == FromManual || f.state.Due != "" || f.opts.Cache.expired(f.state.LastRequest, f.now):
		return true
	case f.opts.MinGain != nil:
		return float64(out.freed) >= *f.opts.MinGain*float64(f.limit.tokens)
	case trigger > 0:
		// The user chose the moment. This only keeps an opening that is itself near
		// the trigger from causing a compaction at every call.
		return out.freed >= trigger/5
	}
	return f.opts.Cache.pays(out.freed, out.rewritten, f.limit.tokens)
}

// plan decides whether to compact, by a dry run. It returns nil if not, with the
// decision in the report.
func (f *fitting) plan(ctx context.Context) (*plan, error) {
	origin, reason, err := f.due()
	if origin == "" {
		return nil, err
	}
	if !f.over() && origin != FromManual && f.busy() {
		return nil, f.decide(Deferred, "a compaction is being prepared in the background")
	}
	p := &plan{pass: f.newPass(), origin: origin, reason: reason, models: f.models()}
	p.request.Force = origin == FromManual || f.policy.Trigger != Trigger{}
	if origin == FromRecovery || origin != FromManual && f.busy() {
		p.models = Summarizers{}
	}
	var wanted atomic.Bool
	p.dry = p.run(ctx, p.models.probe(&wanted), false)
	p.dry.report.Warnings = slices.DeleteFunc(p.dry.report.Warnings, func(err error) bool { return errors.Is(err, errNotNow) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !wanted.Load() {
		p.models = Summarizers{}
	}
	if ok, err := f.allow(ctx, p); !ok {
		f.report.Warnings = append(f.report.Warnings, p.dry.report.Warnings...)
		return nil, err
	}
	return p, nil
}

func (f *fitting) over() bool { return f.tooLarge("") != nil }

// allow holds a plan against the economics, the policy and the hook. It takes
// away the plan's models where they may not be called.
func (f *fitting) allow(ctx context.Context, p *plan) (bool, error) {
	manual := p.origin == FromManual
	// A strategy that can do nothing without its model shows nothing in a dry run.
	unknown := !p.dry.changed && p.models.any()
	if !unknown && !p.over && (!p.dry.changed || !f.worth(p.dry, p.origin)) {
		f.dirty = f.dirty || f.state.Due != ""
		f.state.Due = ""
		if !p.dry.changed {
			return false, f.decide(map[bool]Decision{true: Skipped, false: Wait}[manual || len(p.dry.report.Warnings) > 0], "the strategy has nothing to remove")
		}
		f.state.Skipped, f.dirty = f.used, true
		return false, f.decide(Skipped, fmt.Sprintf("freeing %d tokens is not worth writing %d to the cache again", max(p.dry.freed, 0), p.dry.rewritten))
	}
	preview := p.dry.report
	preview.Decision, preview.Reason, preview.Window = WouldCompact, p.reason, f.limit.tokens
	preview.Before, preview.After = f.used, f.used
	if p.dry.changed {
		preview.After = p.sizeOf(p.dry.messages).tokens
	}
	if f.policy.Mode == ModeObserve && !manual {
		if f.report.Decision != Compacted {
			preview.Repairs, preview.Warnings = f.report.Repairs, f.report.Warnings
			f.report = preview
		}
		return false, f.tooLarge("the history, as compaction is only observed")
	}
	if p.dry.tooLarge != nil {
		p.models = Summarizers{}
	}
	if p.models.any() && !manual {
		cooling := !f.state.LastModel.IsZero() && f.now.Sub(f.state.LastModel) < f.policy.Cooldown
		small := !unknown && p.span(p.dry) < f.policy.MinSpan
		// Waiting for the model is better than doing without, while there is room to.
		if cooling && !small && !p.over && f.used <= percentOf(f.limit.tokens, ContextCollapse.Percent()) {
			return false, f.decide(Deferred, "the last summary was too recent")
		}
		if cooling || small {
			if p.models = (Summarizers{}); unknown {
				return false, f.decide(Deferred, "the last summary was too recent")
			}
		}
	}
	if hook := f.opts.BeforeCompact; hook != nil {
		if err := hook(ctx, preview); err != nil {
			f.dirty, f.state.Due = f.dirty || f.state.Due != "", ""
			_ = f.decide(Blocked, "vetoed: "+err.Error())
			return false, f.tooLarge("the history, as its compaction was vetoed")
		}
	}
	return true, nil
}

// span returns the tokens of the parts that an outcome removes.
func (p *pass) span(out outcome) (tokens int) {
	kept := census(out.messages)
	for _, m := range p.messages[openingOf(p.messages).first:] {
		for _, part := range m.Parts {
			if kept[keyOf(&part)] == 0 {
				tokens += p.request.Meter.Part(part)
			}
		}
	}
	return tokens
}

func (f *fitting) models() Summarizers {
	s := f.opts.Summarizers
	s.Window = cmp.Or(s.Window, f.limit.tokens+f.prompt.Reserve)
	s.Instructions = strings.TrimSpace(s.Instructions + "\n" + f.instructions)
	return s
}

func (f *fitting) newPass() *pass {
	meter := *f.meter
	meter.scale, meter.unreasoned = f.state.Learnt.of(f.prompt.Model).scale(), f.prompt.bindsReasoning()
	// What the provider counted beyond our estimate and its scale stays whatever is removed.
	unseen := max(f.used-meter.scaled(f.view.size.tokens), 0)
	meter.overhead += int(float64(unseen) / meter.scale)

	store, id := f.opts.Store, f.opts.ID
	p := &pass{
		draft: f.trackers.draft(f.view, &f.prompt), strategy: f.strategy, provider: f.prompt.provider(),
		limit: f.limit, headBytes: f.prompt.headBytes(), over: f.over(),
		load: func(ctx context.Context, ref string) (string, bool) {
			text, err := store.Get(ctx, id, ref)
			return text, err == nil
		},
	}
	f.mark(p.messages)
	r := Request{
		Messages: p.messages, Budget: Budget{f.used, f.limit.tokens}, Target: percentOf(f.limit.tokens, f.policy.Target),
		MinBatch: f.policy.MinBatch, Hint: f.prompt.Hint, Meter: &meter, Files: f.opts.Files,
	}
	if slices.ContainsFunc(f.prompt.Tools, func(t Tool) bool { return t.Name == recall.Name }) {
		r.RecallTool = recall.Name
	}
	p.request = r.WithDefaults()
	if trigger := min(f.policy.Trigger.tokens(r.Budget.Window), r.Budget.Window); trigger > 0 && (f.policy.Target == 0 || r.Target >= trigger) {
		// The default target keeps the same distance from a trigger as from the ladder's fold.
		fixed := r.Fixed()
		p.request.Target = min(p.request.Target, fixed+max(trigger-fixed, 0)*defaultTarget/Microcompact.Percent())
	}
	return p
}

// mark tells strategies what the options and the provider want kept.
func (f *fitting) mark(messages []Message) {
	if len(f.opts.PinnedTools) > 0 {
		for _, s := range OutlineOf(messages).Steps {
			for _, out := range s.Outputs {
				p := &messages[out.Message].Parts[out.Part]
				p.Pinned = p.Pinned || slices.Contains(f.opts.PinnedTools, out.Call.Name)
			}
		}
	}
	if f.prompt.provider() == Anthropic && !f.prompt.bindsReasoning() {
		holdTurnStart(messages)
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

// compact makes the compaction that is due, if any.
func (f *fitting) compact(ctx context.Context) error {
	p, err := f.plan(ctx)
	if p == nil {
		return err
	}
	f.cancelBackground()
	entry := Entry{Reason: p.origin, Status: Running, Started: f.now, Before: f.used}
	if p.models.any() {
		if entry, err = f.announce(ctx, entry); err != nil {
			return err
		}
	}
	out, err := p.finish(ctx, p.dry, p.models, f.put(ctx))
	if err != nil {
		if entry.ID > 0 {
			f.abandon(ctx, entry, err)
		}
		return err
	}
	f.state.Due, f.dirty = "", true
	if p.models.any() {
		f.state.LastModel = time.Now()
	}
	if !out.changed || !p.dry.changed && !f.worth(out, p.origin) {
		f.report.Warnings = append(f.report.Warnings, out.report.Warnings...)
		f.state.record(entry.ended(cmp.Or(errors.Join(out.report.Warnings...), errNoGain)))
		return f.decide(Skipped, "the strategy freed too little")
	}
	f.push(p.pass, out.messages)
	f.merge(out.report, p.reason)
	if out.tooLarge != nil {
		f.report.Decision, f.report.Reason = Blocked, "nothing can make it fit"
		return out.tooLarge
	}
	out.report.After = f.used
	f.state.record(entry.completed(out, p.covers))
	return nil
}

var errNoGain = errors.New("winnow: the compaction freed too little")

// announce saves a run as running, so that a process that ends during it leaves a trace.
func (f *fitting) announce(ctx context.Context, e Entry) (Entry, error) {
	s := f.Conversation.state
	s.Ledger = f.state.Ledger
	e = s.record(e)
	f.state.Ledger = s.Ledger
	return e, f.survive(ctx, f.save(ctx, s))
}

// lastWords bounds a write to the store that follows a cancellation.
const lastWords = time.Second

// abandon records that a run stopped, and nothing else. The caller has the turn.
func (c *Conversation) abandon(ctx context.Context, e Entry, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	_ = c.refresh(ctx) // if the store is down, the save below finds out too
	s := c.state
	s.record(e.ended(cause))
	if c.save(ctx, s) != nil {
		c.publish(s)
		c.unsaved = true
	}
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/checkpoint"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/decide"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/pass"
	"github.com/winnow/winnow/internal/report"
	"github.com/winnow/winnow/internal/shrink"
	"github.com/winnow/winnow/internal/state"
	"github.com/winnow/winnow/internal/summary"
)

// plan is a compaction that has not been made yet.
type plan struct {
	draft *checkpoint.Draft
	pass  *pass.Pass
	// whole is the view with its dead part, if the draft had to leave one out.
	whole []llm.Message
	// situation is what the plan was decided in, and reason says what it is for.
	situation decide.Situation
	reason    string
	// window is what the checkpoint records as having forced the compaction.
	window int
	// trial is the outcome without a model. models are those to use for the real outcome.
	trial  pass.Outcome
	models summary.Models
}

// situation collects what package decide needs to know of the call.
func (k *call) situation() decide.Situation {
	config, s := &k.conv.config, &k.pending
	return decide.Situation{
		Policy: k.policy, UsualSpan: config.UsualSpan && s.Policy.MinSpan == 0, Threshold: config.Threshold(), Cache: k.cache(), MinGain: config.MinGain,
		Asked: k.order.Origin, Due: s.Due,
		Used: k.size.Tokens, Recalled: k.view.Recalled * k.size.Tokens / max(k.view.Size.Tokens, 1), Window: k.limit.Tokens, Over: k.over(),
		Busy: k.busy(), NothingNew: s.Commits > 0 && k.view.Match.NothingNew(), Edited: k.notesChanged, SkippedAt: s.SkippedAt, Shortfall: s.Shortfall,
		Now: k.now, LastRequest: s.LastRequest, LastSummary: s.LastSummary,
	}
}

// busy reports whether a run is in progress, here or in another replica.
func (k *call) busy() bool { return k.pending.Running() || k.conv.background.running() }

// choose returns the compaction to make now. If there is none, it returns nil and the
// verdict that says why, which it has also put in the report. It calls no model, and
// writes nothing.
func (k *call) choose(ctx context.Context) (*plan, decide.Verdict) {
	s := k.situation()
	v := k.yieldToServer(s, decide.Consider(s))
	if !v.Refused() {
		p := k.newPlan(s)
		if p.window = k.window; s.Origin() == report.FromManual {
			p.window = 0
		}
		if v = k.rehearse(ctx, p, v.UseModel); !v.Refused() && ctx.Err() == nil {
			v = k.consult(ctx, p)
		}
		if !v.Refused() {
			return p, v
		}
		k.report.Warn(p.trial.Report.Warnings...)
	}
	k.report.Decide(v.Refusal, v.Reason)
	if v.Remember {
		k.pending.SkippedAt, k.pending.Shortfall, k.mustSave = s.Used, v.Shortfall, true
	}
	if s.Due != "" && !s.StaysDue(v) {
		k.pending.ClearDue()
		k.mustSave = true
	}
	return nil, v
}

// newPlan turns the view, the options and the policy into a strategy's request.
func (k *call) newPlan(s decide.Situation) *plan {
	config := &k.conv.config
	draft := k.conv.viewer.Draft(&k.prompt, k.view, k.rules)
	job := shrink.Job{
		Messages: draft.Messages, Window: s.Window, Reduce: config.Reduce, RecallTool: k.recallTool(), Alternates: k.rules.Alternates,
		Meter: k.conv.viewer.Meter().Calibrated(k.calibration().Scale(), k.view.Size.Tokens-k.view.Recalled, s.Used-s.Recalled).SkippingReasoning(k.rules.BoundReasoning),
	}
	var whole []llm.Message
	if live, changed := job.Live(config.PinnedTools); changed {
		whole, draft.Messages, job.Messages = draft.Messages, live, live
	}
	history.MarkOutputs(draft.Messages)
	history.PinFirstInput(draft.Messages)
	history.PinOutputs(draft.Messages, config.PinnedTools)
	job.Target = s.Target(job.Fixed())
	if k.rules.ThinkingStartsTurn {
		job.TurnStarts = history.TurnStartsOf(draft.Messages)
	}
	var attached []llm.Message
	if k.view.Recalled > 0 {
		attached, _ = job.With(history.Clone(k.view.Messages)).Live(config.PinnedTools)
	}
	return &plan{draft: draft, whole: whole, situation: s, window: k.view.Match.At.Window, pass: &pass.Pass{
		Strategy: config.Strategy, Rules: k.rules, Limit: k.limit, HeadBytes: meter.HeadBytes(&k.prompt), Over: s.Over, Shelf: k.conv.shelf,
		Attached: attached, DropAttached: s.DropsAttachments(), Page: k.page(),
		Request: pass.Request{
			Job: job, Tokens: s.Used - s.Recalled, Force: s.Forced(), MinBatch: k.policy.MinBatch, Hint: k.prompt.Hint, Files: pass.RememberFiles(config.Files),
		},
	}}
}

// rehearse makes the plan's trial, and has it weighed. The plan gets its models only if
// the strategy asked for one and the verdict allows it.
func (k *call) rehearse(ctx context.Context, p *plan, mayUseModel bool) decide.Verdict {
	var models summary.Models
	if mayUseModel {
		models = k.conv.config.Models
		models.Window = cmp.Or(models.Window, k.limit.Tokens+k.prompt.Reserve)
		models.Instructions = strings.TrimSpace(models.Instructions + "\n" + cmp.Or(k.order.Instructions, k.pending.Instructions))
	}
	var wantsModel bool
	p.trial, wantsModel = p.pass.Rehearse(ctx, models)
	t := p.figures(p.trial)
	if t.WantsModel = wantsModel && !t.TooLarge; t.WantsModel {
		t.Span = p.pass.Span(p.trial)
	}
	v := decide.Weigh(p.situation, t)
	if p.reason = v.Reason; v.UseModel {
		p.models = models
	}
	return v
}

// figures returns what package decide needs to know of an outcome.
func (p *plan) figures(out pass.Outcome) decide.Trial {
	return decide.Trial{
		Changed: out.Changed, Failed: len(out.Report.Warnings) > 0, TooLarge: out.TooLarge != nil,
		Freed: out.Freed, Rewritten: out.Rewritten, Target: p.pass.Request.Target,
	}
}

// consult shows a plan to whoever may stop it: the observer, or else the caller's hook.
func (k *call) consult(ctx context.Context, p *plan) decide.Verdict {
	if p.situation.OnlyObserves() {
		if k.report.Decision != report.Compacted {
			k.report = k.preview(ctx, p)
		}
		return decide.Refuse(report.WouldCompact, p.reason)
	}
	if hook := k.conv.config.BeforeCompact; hook != nil {
		preview := k.preview(ctx, p)
		if err := contain.Call("Options.BeforeCompact", func() error { return hook(ctx, preview) }); err != nil {
			return decide.Refuse(report.Blocked, "vetoed: "+err.Error())
		}
	}
	return decide.Verdict{}
}

func (k *call) preview(ctx context.Context, p *plan) report.Report {
	r := p.pass.Preview(ctx, p.trial)
	r.Decision, r.Reason, r.Window = report.WouldCompact, p.reason, k.limit.Tokens
	r.Before = k.size.Tokens
	r.Repairs, r.Warnings = k.report.Repairs, slices.Clip(k.report.Warnings)
	return r
}

// seal records an outcome of the plan as a checkpoint. The input is what the caller gave.
func (p *plan) seal(out pass.Outcome, input checkpoint.Input) *checkpoint.Checkpoint {
	c := p.draft.Seal(out.Messages, input)
	c.Window, c.Page, c.Detached = p.window, out.Page, p.pass.Attached != nil
	return c
}

// completed returns the ledger's entry for a run of the plan that came to out, and left a
// request of so many tokens.
func (p *plan) completed(e report.Entry, out pass.Outcome, tokens int) report.Entry {
	e.Status, e.Ended, e.After, e.FirstKept = report.Completed, state.Now(), tokens, p.draft.Covers
	o := history.OpeningOf(out.Messages)
	if o.First < len(out.Messages) {
		e.FirstKept = max(int(out.Messages[o.First].From.Message)-1, 0)
	}
	if o.Digest != "" {
		e.SummaryHash = archive.Ref(o.Digest)
	}
	if err := errors.Join(out.Report.Warnings...); err != nil {
		e.ErrorHash = archive.Ref(err.Error())
	}
	return e
}

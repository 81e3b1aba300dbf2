package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

// plan is a compaction that has not been made yet.
type plan struct {
	draft *view.Draft
	pass  *compact.Pass
	// whole is the view with its dead part, if the draft had to leave one out.
	whole []llm.Message
	// situation is what the plan was decided in, and reason says what it is for.
	situation policy.Situation
	reason    string
	// window is what the checkpoint records as having forced the compaction.
	window int
	// trial is the outcome without a model. models are those to use for the real outcome.
	trial  compact.Outcome
	models llm.Summarizers
}

// situation collects what package decide needs to know of the call.
func (k *call) situation() policy.Situation {
	config, s := &k.conv.config, &k.pending
	return policy.Situation{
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
func (k *call) choose(ctx context.Context) (*plan, policy.Verdict) {
	s := k.situation()
	v := k.yieldToServer(s, policy.Consider(s))
	if !v.Refused() {
		p := k.newPlan(s)
		if p.window = k.window; s.Origin() == compaction.FromManual {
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
func (k *call) newPlan(s policy.Situation) *plan {
	config := &k.conv.config
	draft := k.conv.viewer.Draft(&k.prompt, k.view, k.rules)
	job := compact.Job{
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
	return &plan{draft: draft, whole: whole, situation: s, window: k.view.Match.At.Window, pass: &compact.Pass{
		Strategy: config.Strategy, Rules: k.rules, Limit: k.limit, HeadBytes: history.HeadBytes(&k.prompt), Over: s.Over, Shelf: k.conv.shelf,
		Attached: attached, DropAttached: s.DropsAttachments(), Page: k.page(),
		Request: compact.Request{
			Job: job, Tokens: s.Used - s.Recalled, Force: s.Forced(), MinBatch: k.policy.MinBatch, Hint: k.prompt.Hint, Files: compact.RememberFiles(config.Files),
		},
	}}
}

// rehearse makes the plan's trial, and has it weighed. The plan gets its models only if
// the strategy asked for one and the verdict allows it.
func (k *call) rehearse(ctx context.Context, p *plan, mayUseModel bool) policy.Verdict {
	var models llm.Summarizers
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
	v := policy.Weigh(p.situation, t)
	if p.reason = v.Reason; v.UseModel {
		p.models = models
	}
	return v
}

// figures returns what package decide needs to know of an outcome.
func (p *plan) figures(out compact.Outcome) policy.Trial {
	return policy.Trial{
		Changed: out.Changed, Failed: len(out.Report.Warnings) > 0, TooLarge: out.TooLarge != nil,
		Freed: out.Freed, Rewritten: out.Rewritten, Target: p.pass.Request.Target,
	}
}

// consult shows a plan to whoever may stop it: the observer, or else the caller's hook.
func (k *call) consult(ctx context.Context, p *plan) policy.Verdict {
	if p.situation.OnlyObserves() {
		if k.report.Decision != compaction.Compacted {
			k.report.Report = k.preview(ctx, p)
		}
		return policy.Refuse(compaction.WouldCompact, p.reason)
	}
	if hook := k.conv.config.BeforeCompact; hook != nil {
		preview := k.preview(ctx, p)
		if err := contain.Call("Options.BeforeCompact", func() error { return hook(ctx, preview) }); err != nil {
			return policy.Refuse(compaction.Blocked, "vetoed: "+err.Error())
		}
	}
	return policy.Verdict{}
}

func (k *call) preview(ctx context.Context, p *plan) compaction.Report {
	r := p.pass.Preview(ctx, p.trial)
	r.Decision, r.Reason, r.Window = compaction.WouldCompact, p.reason, k.limit.Tokens
	r.Before = k.size.Tokens
	r.Repairs, r.Warnings = k.report.Repairs, slices.Clip(k.report.Warnings)
	return r
}

// seal records an outcome of the plan as a checkpoint. The input is what the caller gave.
func (p *plan) seal(out compact.Outcome, input view.Input) *view.Checkpoint {
	c := p.draft.Seal(out.Messages, input)
	c.Window, c.Page, c.Detached = p.window, out.Page, p.pass.Attached != nil
	return c
}

// completed returns the ledger's entry for a run of the plan that came to out, and left a
// request of so many tokens.
func (p *plan) completed(e compaction.Entry, out compact.Outcome, tokens int) compaction.Entry {
	e.Status, e.Ended, e.After, e.FirstKept = compaction.Completed, state.Now(), tokens, p.draft.Covers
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

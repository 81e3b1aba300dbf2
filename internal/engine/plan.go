package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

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

// situation collects what package policy needs to know of the call.
func (c *Conversation) situation(at position) policy.Situation {
	config, s := &c.config, &at.state
	// A request that has been given its attachment is being retried, and must go out as it did.
	nothingNew := s.Commits > 0 && at.view.Match.NothingNew()
	if asked := history.Unanswered(at.view.Messages); asked >= 0 {
		n := len(s.Attachments)
		nothingNew = nothingNew || history.HasAttachment(&at.view.Messages[asked]) || n > 0 && at.view.Holds(s.Attachments[n-1]) && s.Attachments[n-1].At == asked
	}
	crowded := policy.Required(at.size.Tokens, at.limit.Tokens) == compaction.AutoCompact && at.size.Tokens > at.limit.Tokens-at.headroom(c.viewer.Meter())
	return policy.Situation{
		Policy: at.policy, UsualSpan: config.UsualSpan && s.Policy.MinSpan == 0, Threshold: config.Threshold(), Cache: c.cache(at), MinGain: config.MinGain,
		Asked: at.order.Origin, Due: s.Due,
		Used: at.size.Tokens, Recalled: at.view.Recalled * at.size.Tokens / max(at.view.Size.Tokens, 1), Window: at.limit.Tokens, Over: at.over() || crowded && !nothingNew,
		Busy: c.busy(at), NothingNew: nothingNew, Edited: at.edited, HarnessShortens: at.order.Fleeting || at.view.Match.At.Fleeting,
		SkippedAt: s.SkippedAt, Shortfall: s.Shortfall,
		Now: at.now, LastRequest: s.LastRequest, LastSummary: s.LastSummary,
	}
}

// busy reports whether a run is in progress, here or in another replica.
func (c *Conversation) busy(at position) bool { return at.state.Running() || c.background.running() }

// choose returns the compaction to make now. If there is none, it returns nil and a report that says why.
// It calls no model, and writes nothing.
func (c *Conversation) choose(ctx context.Context, at position) (_ position, _ *plan, r compaction.Report) {
	s := c.situation(at)
	if at.room.Known() == 0 && s.Origin() == compaction.FromManual {
		s.Window = at.size.Tokens // With no window to go by, the target is a share of what there is.
	}
	v := at.yieldToServer(s, policy.Consider(s))
	if !v.Refused() {
		departed := c.noteDeparture(at)
		p := c.newPlan(departed, s)
		if p.window = at.forcingWindow(); s.Origin() == compaction.FromManual {
			p.window = 0
		}
		switch v = c.rehearse(ctx, at, p, v.UseModel); {
		case v.Refused() || ctx.Err() != nil:
		case s.OnlyObserves():
			r, v = p.preview(ctx, at), policy.Refuse(compaction.WouldCompact, p.reason)
		case c.config.BeforeCompact != nil:
			preview := warned(p.preview(ctx, at))
			if err := contain.Call("Options.BeforeCompact", func() error { return c.config.BeforeCompact(ctx, preview) }); err != nil {
				v = policy.Refuse(compaction.Blocked, "vetoed: "+err.Error())
			}
		}
		if !v.Refused() {
			return departed, p, r
		}
		r.Warnings = p.trial.Report.Warnings
	}
	if r.Decision, r.Reason = v.Refusal, v.Reason; v.Remember {
		at.state.SkippedAt, at.state.Shortfall = s.Used, v.Shortfall
	}
	if s.Due != "" && !s.StaysDue(v) {
		at.state.ClearDue()
	}
	return at, nil, r
}

// newPlan turns the view, the options and the policy into a strategy's request.
func (c *Conversation) newPlan(at position, s policy.Situation) *plan {
	config := &c.config
	draft := c.viewer.Draft(&at.prompt, at.view, at.rules)
	job := compact.Job{
		Messages: draft.Messages, Window: s.Window, Reduce: config.Reduce, RecallTool: at.recallTool(), Alternates: at.rules.Alternates,
		Meter: c.viewer.Meter().Calibrated(at.calibration().Scale(), at.view.Size.Tokens-at.view.Recalled, s.Used-s.Recalled).SkippingReasoning(at.rules.BoundReasoning),
	}
	var whole []llm.Message
	if live, changed := job.Live(config.PinnedTools); changed {
		whole, draft.Messages, job.Messages = draft.Messages, live, live
	}
	history.MarkOutputs(draft.Messages)
	history.PinFirstInput(draft.Messages)
	history.PinOutputs(draft.Messages, config.PinnedTools)
	job.Target = s.Target(job.Fixed())
	if at.rules.ThinkingStartsTurn {
		job.TurnStarts = history.TurnStartsOf(draft.Messages)
	}
	var held func() map[string]string
	if at.isWhole() {
		// The messages are copied because a run in the background outlives the caller's slice.
		given := history.Clone(at.prompt.Messages)
		held = sync.OnceValue(func() map[string]string { return textsOf(given, at.rules) })
	}
	var attached []llm.Message
	if at.view.Recalled > 0 {
		attached, _ = job.With(history.Clone(at.view.Messages)).Live(config.PinnedTools)
	}
	return &plan{draft: draft, whole: whole, situation: s, window: at.view.Match.At.Window, pass: &compact.Pass{
		Strategy: config.Strategy, Rules: at.rules, Limit: at.limit, HeadBytes: history.HeadBytes(&at.prompt), Over: s.Over, Shelf: c.shelf,
		Attached: attached, Lightened: s.DropsAttachments() || s.Over && whole != nil,
		Page: at.page(), Headroom: at.headroom(c.viewer.Meter()), Held: held, Stale: at.state.Stale,
		Request: compact.Input{
			Job: job, Tokens: s.Used - s.Recalled, Force: s.Forced(), MinBatch: at.policy.MinBatch, Hint: at.prompt.Hint,
			Fleeting: s.HarnessShortens, Files: compact.RememberFiles(config.Files),
		},
	}}
}

// rehearse makes the plan's trial, and has it weighed. The plan gets its models only if
// the strategy asked for one and the verdict allows it.
func (c *Conversation) rehearse(ctx context.Context, at position, p *plan, mayUseModel bool) policy.Verdict {
	var models llm.Summarizers
	if mayUseModel {
		if models = c.config.Models; at.order.Models != nil {
			models = compact.Contained(*at.order.Models)
		}
		models.Window = cmp.Or(models.Window, at.room.Window)
		models.Instructions = strings.TrimSpace(models.Instructions + "\n" + cmp.Or(at.order.Instructions, at.state.Instructions))
	}
	if models.Own != nil {
		p.pass.Sent, p.pass.Reserve = history.Clone(at.view.Messages), at.prompt.Reserve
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

// figures returns what package policy needs to know of an outcome.
func (p *plan) figures(out compact.Outcome) policy.Trial {
	return policy.Trial{
		Changed: out.Changed, Failed: len(out.Report.Warnings) > 0, TooLarge: out.TooLarge != nil,
		Freed: out.Freed, Rewritten: out.Rewritten, Target: p.pass.Request.Target, Growth: p.pass.Request.Growth(),
	}
}

// preview returns the report of what the plan would do.
func (p *plan) preview(ctx context.Context, at position) compaction.Report {
	r := p.pass.Preview(ctx, p.trial)
	r.Decision, r.Reason, r.Before, r.Window, r.Repairs = compaction.WouldCompact, p.reason, at.size.Tokens, at.room.Known(), at.view.Repairs
	return r
}

// seal records an outcome of the plan as a checkpoint. The input is what the caller gave.
func (p *plan) seal(out compact.Outcome, input view.Input) *view.Checkpoint {
	c := p.draft.Seal(out.Messages, input, view.Inputs{Archived: out.Loaded(), Prompts: out.Prompts})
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

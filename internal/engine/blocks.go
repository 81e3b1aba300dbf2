package engine

import (
	"context"
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
)

// This file lets a conversation work beside a server that compacts too. Such a server leaves a
// compaction block in the history, and what that block has replaced is called the dead part.

// withoutDead finds the view's newest block, and takes the dead part out of the view's tokens. Its
// bytes and images still count, since they are still sent.
func (at position) withoutDead(meter *history.Meter) position {
	messages, learnt := at.view.Messages, at.calibration()
	if at.block, at.resumed = (history.Block{}), at.view.HasBlock; !at.resumed {
		return at
	}
	at.block, _ = history.LastBlock(messages)
	if learnt.Counted.Len <= at.block.Message {
		learnt.Tokens = 0 // That count is of a request which the server has since summarised.
	}
	dead, reasoning := meter.Dead(messages, at.block)
	at.view.Size.Tokens, at.view.Reasoning = at.view.Size.Tokens-dead, at.view.Reasoning-reasoning
	for i := range at.block.Message {
		if history.HasAttachment(&messages[i]) {
			at.view.Recalled -= meter.Messages(messages[i]) - meter.Messages(history.Detach(messages[i:i+1], 1)...)
		}
	}
	at.size.Tokens = learnt.Used(at.view.Chain, at.view.Size.Tokens)
	// OpenAI does not promise to ignore the dead part, so it counts if the request would not fit with it.
	if at.block.IsItem(messages) && at.size.Tokens+dead > at.limit.Tokens {
		at.size.Tokens, at.view.Size.Tokens = at.size.Tokens+dead, at.view.Size.Tokens+dead
	}
	return at
}

// hidesPins reports whether the dead part has pins that this call should bring back.
func (c *Conversation) hidesPins(at position) bool {
	return at.resumed && at.policy.Mode != compaction.ModeOff && at.policy.Mode != compaction.ModeObserve && !c.neverCompacts() &&
		at.block.HidesPins(at.view.Messages, c.config.PinnedTools)
}

// yieldToServer turns a compaction that could wait into a refusal, if the request asks the server
// for a summary.
func (at *position) yieldToServer(s policy.Situation, v policy.Verdict) policy.Verdict {
	if at.prompt.ServerCompacts && !v.Refused() && s.Origin() == compaction.FromThreshold {
		return policy.Refuse(compaction.Deferred, "the server is about to compact")
	}
	return v
}

// finish makes the plan's trial real.
func (p *plan) finish(ctx context.Context) (compact.Outcome, error) {
	out, err := p.pass.Finish(ctx, p.trial, p.models)
	if err != nil {
		return out, err
	}
	return p.archiveDead(ctx, out)
}

// archiveDead archives the dead part, which the pass never saw, and adds it to the outcome's report.
func (p *plan) archiveDead(ctx context.Context, out compact.Outcome) (compact.Outcome, error) {
	if p.whole == nil || !out.Changed {
		return out, nil
	}
	before := *p.pass
	before.Request.Messages, before.Page = history.WithoutBlocks(history.Clone(p.whole)), out.Page
	dead, err := before.Adopt(ctx, p.pass.Request.Messages)
	out.Page, out.Report.Removed = dead.Page, append(dead.Report.Removed, out.Report.Removed...)
	out.Report.Files = slices.Compact(slices.Sorted(slices.Values(append(dead.Report.Files, out.Report.Files...))))
	out.Report.Warnings = append(out.Report.Warnings, dead.Report.Warnings...)
	return out, err
}

package engine

import (
	"context"
	"math"
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
)

// This file lets a conversation work beside a server that compacts too. Such a server leaves a
// compaction block in the history, and what that block has replaced is called the dead part.

// discountDead finds the view's newest block, and takes the dead part out of the view's tokens. Its
// bytes and images still count, since they are still sent.
func (k *call) discountDead() {
	messages, learnt := k.view.Messages, k.calibration()
	if k.block, k.resumed = history.LastBlock(messages); !k.resumed {
		return
	}
	if learnt.Counted.Len <= k.block.Message {
		learnt.Tokens = 0 // That count is of a request which the server has since summarised.
	}
	meter := k.conv.viewer.Meter()
	dead, reasoning := meter.Dead(messages, k.block)
	k.view.Size.Tokens, k.view.Reasoning = k.view.Size.Tokens-dead, k.view.Reasoning-reasoning
	for i := range k.block.Message {
		if history.HasAttachment(&messages[i]) {
			k.view.Recalled -= meter.Messages(messages[i]) - meter.Messages(history.Detach(messages[i:i+1], 1)...)
		}
	}
	k.size.Tokens = learnt.Used(k.view.Chain, k.view.Size.Tokens)
	// OpenAI does not promise to ignore the dead part, so it counts if the request would not fit with it.
	if k.block.IsItem(messages) && k.size.Tokens+dead > k.limit.Tokens {
		k.size.Tokens, k.view.Size.Tokens = k.size.Tokens+dead, k.view.Size.Tokens+dead
	}
}

// hidesPins reports whether the dead part has pins that this call should bring back.
func (k *call) hidesPins() bool {
	config := &k.conv.config
	return k.resumed && k.policy.Mode != compaction.ModeOff && k.policy.Mode != compaction.ModeObserve && !math.IsInf(config.Threshold(), 1) &&
		k.block.HidesPins(k.view.Messages, config.PinnedTools)
}

// yieldToServer turns a compaction that could wait into a refusal, if the request asks the server
// for a summary.
func (k *call) yieldToServer(s policy.Situation, v policy.Verdict) policy.Verdict {
	if k.prompt.ServerCompacts && !v.Refused() && s.Origin() == compaction.FromThreshold {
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

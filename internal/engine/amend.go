package engine

import (
	"context"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// amend makes the edits that are due whatever the usage. It takes up a compaction that
// was prepared in the background, takes out what quotes text that has left the history, brings the pinned
// notes up to date, brings back pins from behind a compaction block, and strips reasoning that is no longer valid.
func (c *Conversation) amend(ctx context.Context, at position) (position, compaction.Report, error) {
	prepared, rejected := at.view.Match.At.Prepared, at.order.Rejection.Cause == llm.StaleReasoning
	_, notesChanged := history.WithNotes(at.view.Messages, at.state.Notes, at.state.Unpinned)
	at, staleAttachment := at.checkAttachments()
	var reason string
	switch {
	case prepared != nil:
		reason = "prepared in the background"
	case at.view.Match.Pruned || staleAttachment:
		reason, at.edited = "what quoted text that has left the history was taken out", true
	case notesChanged:
		reason, at.edited = "the pinned notes changed", true
	case c.hidesPins(at):
		reason = "the server's compaction had hidden something pinned"
	case rejected || at.rules.BoundReasoning && at.state.MayHoldStaleReasoning(at.view.Match, c.config.AutoRecall != nil):
		reason = "reasoning that is no longer valid was stripped"
	default:
		return at, compaction.Report{}, nil
	}
	at = c.noteDeparture(at)
	p := c.newPlan(at, c.situation(at))
	messages, _ := history.WithNotes(p.draft.Messages, at.state.Notes, at.state.Unpinned)
	if rejected || at.rules.BoundReasoning {
		messages = history.StripReasoning(messages)
	}
	if rejected && at.rules.LostSignature != "" {
		messages = history.Unsign(messages, at.rules.LostSignature)
	}
	c.watch(ctx, at, p)
	out, err := p.pass.Adopt(ctx, messages)
	if err == nil {
		out, err = p.archiveDead(ctx, out)
	}
	if err != nil {
		return at, compaction.Report{}, err
	}
	r := compaction.Report{Before: at.size.Tokens}
	if at = c.push(at, p, out); prepared != nil {
		r = join(compaction.Report{Before: prepared.Before + max(at.size.Tokens-prepared.After, 0), Warnings: c.background.takeWarnings()}, applied(*prepared, reason))
	}
	if rejected {
		at.state.Record(p.completed(compaction.Entry{Reason: compaction.FromRecovery, Started: at.now, Before: r.Before}, out, at.size.Tokens))
	}
	return at, join(r, applied(out.Report, reason)), nil
}

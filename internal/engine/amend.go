package engine

import (
	"context"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// amend makes the edits that are due whatever the usage. It takes up a compaction that
// was prepared in the background, brings the pinned notes up to date, brings back pins
// from behind a compaction block, and strips reasoning that is no longer valid.
func (k *call) amend(ctx context.Context) error {
	prepared := k.view.Match.At.Prepared
	_, notesChanged := history.WithNotes(k.view.Messages, k.pending.Notes, k.pending.Unpinned)
	rejected := k.order.Rejection.Cause == llm.StaleReasoning
	stale := k.rules.BoundReasoning && k.pending.MayHoldStaleReasoning(k.view.Match, k.conv.config.AutoRecall != nil)
	hidden := k.hidesPins()
	if prepared == nil && !notesChanged && !rejected && !stale && !hidden {
		return nil
	}
	p := k.newPlan(k.situation())
	messages, _ := history.WithNotes(p.draft.Messages, k.pending.Notes, k.pending.Unpinned)
	if rejected || k.rules.BoundReasoning {
		messages = history.StripReasoning(messages)
	}
	if rejected && k.rules.LostSignature != "" {
		messages = history.Unsign(messages, k.rules.LostSignature)
	}
	out, err := p.pass.Adopt(ctx, messages)
	if err == nil {
		out, err = p.archiveDead(ctx, out)
	}
	if err != nil {
		return err
	}
	k.push(p, out)
	k.notesChanged = notesChanged && prepared == nil

	switch {
	case prepared != nil:
		k.report.Before = prepared.Before + max(k.size.Tokens-prepared.After, 0)
		k.report.Warn(k.conv.background.takeWarnings()...)
		k.report.Merge(*prepared, "")
		k.report.Merge(out.Report, "prepared in the background")
	case notesChanged:
		k.report.Merge(out.Report, "the pinned notes changed")
	case hidden:
		k.report.Merge(out.Report, "the server's compaction had hidden something pinned")
	default:
		k.report.Merge(out.Report, "reasoning that is no longer valid was stripped")
	}
	if rejected {
		entry := compaction.Entry{Reason: compaction.FromRecovery, Started: k.now, Before: k.report.Before}
		k.pending.Record(p.completed(entry, out, k.size.Tokens))
	}
	return nil
}

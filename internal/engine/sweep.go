package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// Text that has left the caller's history leaves the store too, with the next compaction.

// noteDeparture marks the state as stale if the history has left its newest checkpoint, by an edit, a rewind
// or a shift. While it has not, all that was archived is still in the history.
func (c *Conversation) noteDeparture(at position) position {
	if all := at.state.Checkpoints; len(all) > 0 && !c.isCurrent(at, all[len(all)-1]) {
		at.state.Stale = true
	}
	return at
}

// isCurrent reports whether the history still holds all that a checkpoint was made from.
func (c *Conversation) isCurrent(at position, checkpoint *view.Checkpoint) bool {
	m := at.view.Match
	return checkpoint == m.At || checkpoint == m.Base || c.viewer.Find(&at.prompt, []*view.Checkpoint{checkpoint}).At == checkpoint
}

// isWhole reports whether the prompt has the whole history, rather than a request that was fed back.
func (at *position) isWhole() bool {
	return at.view.Match.Base.Len == 0 && history.OpeningOf(at.prompt.Messages).Digest == ""
}

// sweep removes from the archive what the history neither holds nor stands for. The position's state has
// just been saved, and has only current checkpoints.
func (c *Conversation) sweep(ctx context.Context, at position) error {
	refs, err := c.shelf.Refs(ctx)
	if err != nil {
		return err
	}
	var pages []string
	for _, checkpoint := range at.state.Checkpoints {
		pages = append(pages, checkpoint.Page)
	}
	lines, complete, err := c.shelf.Lines(ctx, pages...)
	if err != nil {
		return err
	}
	kept := archive.CitedIn(at.view.Match.Base.Marked(at.prompt.Messages))
	maps.Copy(kept, c.keeper.Notes())
	for ref := range textsOf(at.prompt.Messages, at.rules) {
		kept[ref] = true
	}
	for ref := range lines {
		kept[ref] = true
	}
	if !at.isWhole() {
		if !complete {
			return nil // Nothing says what the digest stands for, so it may be anything.
		}
		if err := c.keepFedBack(ctx, kept, at.prompt.Messages, refs, lines); err != nil {
			return err
		}
	}
	gone := slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return kept[ref] || archive.Damaged.Owns(ref) })
	// A damaged state may quote any of the texts, and so it stays only for as long as they all do.
	if slices.ContainsFunc(gone, archive.IsRef) {
		gone = append(gone, slices.DeleteFunc(refs, func(ref string) bool { return !archive.Damaged.Owns(ref) })...)
	}
	return c.shelf.Remove(ctx, gone)
}

// textsOf returns all that a history holds, by reference. That includes the texts which a repair makes of it.
func textsOf(messages []llm.Message, rules provider.Rules) map[string]string {
	texts := archive.TextsOf(messages)
	if repaired := history.Repair(messages, rules); len(repaired.Notes) > 0 {
		maps.Copy(texts, archive.TextsOf(repaired.Messages))
	}
	return texts
}

// keepFedBack adds to kept the steps that a digest which was fed back stands for. A text that no page lists stays too, as an earlier release listed no media.
func (c *Conversation) keepFedBack(ctx context.Context, kept map[string]bool, messages []llm.Message, refs []string, lines map[string]archive.CatalogPage) error {
	all, _, err := c.shelf.Lines(ctx, slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return !archive.Catalog.Owns(ref) })...)
	if err != nil {
		return err
	}
	listed, folded := map[string]bool{}, digest.Head(history.OpeningOf(messages).Digest).Steps
	for ref, page := range all {
		_, ours := lines[ref]
		for _, e := range page.Entries {
			listed[e.Ref], kept[e.Ref] = true, kept[e.Ref] || ours && e.Step <= folded
		}
	}
	for _, ref := range refs {
		kept[ref] = kept[ref] || archive.IsRef(ref) && !listed[ref]
	}
	return nil
}

// checkAttachments reports whether an attachment quotes a text that the history no longer holds. If
// none does, it returns the position with that noted, so that the next call need not look again.
func (at position) checkAttachments() (_ position, stale bool) {
	under := at.view.Match.At.Hash
	unchecked := func(a *view.Attachment) bool { return a.Under != under && a.Text != "" && at.view.Holds(a) }
	if !slices.ContainsFunc(at.state.Attachments, unchecked) || !at.isWhole() {
		return at, false
	}
	held := textsOf(at.prompt.Messages, at.rules)
	at.state.Attachments = slices.Clone(at.state.Attachments)
	for i, a := range at.state.Attachments {
		if unchecked(a) {
			stale = stale || slices.ContainsFunc(a.Passages, func(p compaction.Passage) bool { return held[p.Ref] == "" })
			checked := *a
			checked.Under, at.state.Attachments[i] = under, &checked
		}
	}
	return at, stale
}

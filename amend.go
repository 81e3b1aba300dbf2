package winnow

import (
	"context"
	"fmt"
	"slices"
)

// amend makes the edits that are due whatever the usage: it takes up a compaction
// that was prepared in the background, brings the pinned notes up to date, and
// strips reasoning that is no longer valid.
func (f *fitting) amend(ctx context.Context) error {
	prepared := f.view.at.Prepared
	_, notes := f.state.noted(f.view.messages)
	rejected := f.origin == FromRecovery && f.rejection.Cause == StaleReasoning
	if prepared == nil && !notes && !rejected && !f.mayBeStale() {
		return nil
	}
	p := f.newPass()
	var out outcome
	out.messages, _ = f.state.noted(p.messages)
	if rejected || f.prompt.bindsReasoning() {
		out.messages = stripReasoning(out.messages)
	}
	if rejected && f.prompt.provider() == Gemini {
		out.messages = unsign(out.messages)
	}
	if err := f.archive(ctx, p, &out); err != nil {
		return err
	}
	f.push(p, out.messages)
	f.renoted = notes && prepared == nil

	switch {
	case prepared != nil:
		f.report.Before = prepared.Before + max(f.used-prepared.After, 0)
		f.report.Warnings = append(f.report.Warnings, f.takeWarnings()...)
		f.merge(*prepared, "prepared in the background")
		f.merge(out.report, f.report.Reason)
	case notes:
		f.merge(out.report, "the pinned notes changed")
	default:
		f.merge(out.report, "reasoning that is no longer valid was stripped")
	}
	if rejected {
		out.report.After = f.used
		f.state.record(Entry{Reason: FromRecovery, Started: f.now, Before: f.report.Before}.completed(out, p.covers))
	}
	return nil
}

// archive writes what an amendment removes. If the store fails, the report
// cites no references.
func (f *fitting) archive(ctx context.Context, p *pass, out *outcome) error {
	out.archive = p.newArchive(ctx, false)
	p.account(out)
	if err := f.put(ctx)(out.archive.staged); err != nil {
		f.report.Warnings = append(f.report.Warnings, fmt.Errorf("winnow: archive not written: %w", err))
		out.archive = p.newArchive(ctx, true)
		p.account(out)
	}
	return ctx.Err()
}

// mayBeStale reports whether the history has left the newest checkpoint, by an
// edit or a rewind, and holds reasoning that may have been made behind a later
// view than the one that it now gets.
func (f *fitting) mayBeStale() bool {
	at, all := f.view.at, f.state.Checkpoints
	if len(all) == 0 || at == all[len(all)-1] || !f.prompt.bindsReasoning() {
		return false
	}
	// That view came from the next checkpoint or, if at is none of them, from one
	// as early as the conversation's first.
	next, from := slices.Index(all, at)+1, f.state.FirstLen
	if next > 0 {
		from = all[next].Len
	}
	if all[next].Prepared != nil && (next > 0 || f.state.Commits == 1) {
		return false // it was never sent
	}
	later := f.view.unmended[min(len(at.View)+max(from-at.Len, 0), len(f.view.unmended)):]
	return slices.ContainsFunc(later, func(m Message) bool { return m.has(KindReasoning) })
}

// push makes messages, which came from p, the view.
func (f *fitting) push(p *pass, messages []Message) {
	f.state.push(p.seal(messages, newSource(f.prompt.Messages, f.view.base), &f.trackers.applied), f.view.base)
	f.dirty = true
	f.look()
}

// merge adds what a compaction did to the report.
func (f *fitting) merge(r Report, reason string) {
	to := &f.report
	to.Decision, to.Reason = Compacted, reason
	to.Phase, to.Summarized, to.LastResort = max(to.Phase, r.Phase), to.Summarized || r.Summarized, to.LastResort || r.LastResort
	to.Stages = slices.Compact(slices.Sorted(slices.Values(slices.Concat(to.Stages, r.Stages))))
	to.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(to.Files, r.Files))))
	to.Removed, to.Warnings = append(to.Removed, r.Removed...), append(to.Warnings, r.Warnings...)
}

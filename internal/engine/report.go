package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/winnow/winnow/compaction"
)

// refusal returns the report of a step that made no compaction.
func refusal(d compaction.Decision, reason string) compaction.Report {
	return compaction.Report{Decision: d, Reason: reason}
}

// applied returns the report of a step that applied a compaction, given what its pass did.
func applied(done compaction.Report, reason string) compaction.Report {
	done.Decision, done.Reason, done.Before, done.After = compaction.Compacted, reason, 0, 0
	return done
}

// join returns the report of two steps together. It shares no memory with the state.
func join(r, next compaction.Report) compaction.Report {
	// That a later step found nothing more to do does not undo a compaction.
	if next.Decision != "" && (r.Decision != compaction.Compacted || next.Decision == compaction.Compacted || next.Reason == nothingFits) {
		r.Decision, r.Reason = next.Decision, next.Reason
	} else if next.Decision == compaction.WouldCompact {
		next = compaction.Report{Warnings: next.Warnings}
	}
	r.Before, r.After = cmp.Or(next.Before, r.Before), cmp.Or(next.After, r.After)
	r.Phase, r.Summarized, r.LastResort = max(r.Phase, next.Phase), r.Summarized || next.Summarized, r.LastResort || next.LastResort
	r.Stages, r.Files = union(r.Stages, next.Stages), union(r.Files, next.Files)
	r.Removed, r.Recalled = append(r.Removed, next.Removed...), append(r.Recalled, next.Recalled...)
	r.Summaries, r.Warnings = r.Summaries.Plus(next.Summaries), append(r.Warnings, next.Warnings...)
	return r
}

func union[T cmp.Ordered](a, b []T) []T {
	all := append(slices.Clone(a), b...)
	slices.Sort(all)
	return slices.Compact(all)
}

// warned returns r with more failures that the request survived.
func warned(r compaction.Report, warnings ...error) compaction.Report {
	r.Warnings, r.WarningTexts = append(slices.Clip(r.Warnings), warnings...), nil
	for _, err := range r.Warnings {
		r.WarningTexts = append(r.WarningTexts, fmt.Sprint(err))
	}
	return r
}

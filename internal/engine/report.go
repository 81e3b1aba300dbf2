package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/winnow/winnow/compaction"
)

// report is the report of a call while it is being put together.
type report struct{ compaction.Report }

// with returns the finished report, with some last warnings. It shares no memory with the state.
func (r report) with(warnings []error) compaction.Report {
	r.Warnings, r.WarningTexts = slices.Concat(r.Warnings, warnings), nil
	for _, err := range r.Warnings {
		r.WarningTexts = append(r.WarningTexts, fmt.Sprint(err))
	}
	return r.Report
}

// Warn adds failures that the request survived.
func (r *report) Warn(warnings ...error) { r.Warnings = append(r.Warnings, warnings...) }

// Decide records why there is no new compaction, unless the call has applied one already.
func (r *report) Decide(d compaction.Decision, reason string) {
	if r.Decision != compaction.Compacted {
		r.Decision, r.Reason = d, reason
	}
}

// Merge adds what a compaction did. One call can apply more than one.
func (r *report) Merge(done compaction.Report, reason string) {
	r.Decision, r.Reason = compaction.Compacted, reason
	r.Phase, r.Summarized, r.LastResort = max(r.Phase, done.Phase), r.Summarized || done.Summarized, r.LastResort || done.LastResort
	r.Stages, r.Files = union(r.Stages, done.Stages), union(r.Files, done.Files)
	r.Removed = append(r.Removed, done.Removed...)
	r.Summaries = r.Summaries.Plus(done.Summaries)
	r.Warn(done.Warnings...)
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

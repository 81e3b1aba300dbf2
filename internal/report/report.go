// Package report holds the engine's account of what it did: the report of one call,
// the entries of the ledger, and a conversation's status. Package winnow converts
// them to its own types, and documents their fields.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/summary"
)

// Decision is what a conversation made of a prompt.
type Decision string

// The decisions.
const (
	Off          Decision = "off"
	Wait         Decision = "wait"
	WouldCompact Decision = "would-compact"
	Started      Decision = "started"
	Compacted    Decision = "compacted"
	Skipped      Decision = "skipped"
	Deferred     Decision = "deferred"
	Blocked      Decision = "blocked"
)

// Report says what one call decided and did.
type Report struct {
	Decision Decision
	Reason   string

	Stages                 []policy.Stage
	Phase                  int
	Summarized, LastResort bool

	Before, After, Window int
	Duration              time.Duration
	Summaries             summary.Usage

	Removed        []Removal
	Recalled       []Passage
	Files, Repairs []string
	Warnings       []error
}

// Warn adds failures that the request survived.
func (r *Report) Warn(warnings ...error) { r.Warnings = append(r.Warnings, warnings...) }

// Decide records why there is no new compaction, unless the call has applied one already.
func (r *Report) Decide(d Decision, reason string) {
	if r.Decision != Compacted {
		r.Decision, r.Reason = d, reason
	}
}

// Merge adds what a compaction did. One call can apply more than one.
func (r *Report) Merge(done Report, reason string) {
	r.Decision, r.Reason = Compacted, reason
	r.Phase, r.Summarized, r.LastResort = max(r.Phase, done.Phase), r.Summarized || done.Summarized, r.LastResort || done.LastResort
	r.Stages, r.Files = union(r.Stages, done.Stages), union(r.Files, done.Files)
	r.Removed = append(r.Removed, done.Removed...)
	r.Summaries = r.Summaries.Plus(done.Summaries)
	r.Warn(done.Warnings...)
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Removal is one part that a compaction cut down or took out.
type Removal struct {
	Kind      llm.Kind
	Tool, Ref string
	Tokens    int
	Cut       bool
}

// Passage is one piece of the archive that was attached to a user's message.
type Passage struct {
	Ref, Source, Name string
	Step, Tokens      int
}

// TooLargeError says that a request cannot be made to fit.
type TooLargeError struct {
	What        string
	Size, Limit int
	Unit        string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("winnow: request is %d %s over its limit of %d, because of %s", e.Size-e.Limit, e.Unit, e.Limit, e.What)
}

// TooLarge returns the error for a request whose size is over its limit, or nil if
// it fits. What names the content that is to blame.
func TooLarge(size, limit meter.Size, what string) error {
	switch {
	case size.Tokens > limit.Tokens:
		return &TooLargeError{What: what, Size: size.Tokens, Limit: limit.Tokens, Unit: "tokens"}
	case size.Bytes > limit.Bytes:
		return &TooLargeError{What: what, Size: size.Bytes, Limit: limit.Bytes, Unit: "bytes"}
	case size.Images > limit.Images:
		return &TooLargeError{What: what, Size: size.Images, Limit: limit.Images, Unit: "images"}
	}
	return nil
}

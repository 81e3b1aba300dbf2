// Package compaction holds the terms in which Winnow is told when to compact, and in which it says what
// it did: the ladder of stages, the policy, the report of a call, the ledger, and the errors.
//
// Package winnow has an alias for each name here, so a program seldom needs to import this package.
package compaction

import (
	"fmt"
	"strings"
	"time"

	"github.com/winnow/winnow/llm"
)

// Decision is what a Conversation made of a prompt.
type Decision string

// The decisions.
const (
	// Off means that the policy or the strategy never compacts.
	Off Decision = "off"
	// Wait means that there is nothing to do yet.
	Wait Decision = "wait"
	// WouldCompact is what [ModeObserve] reports in place of Compacted.
	WouldCompact Decision = "would-compact"
	// Started means that a compaction is being prepared in the background.
	Started Decision = "started"
	// Compacted means that the history was made smaller.
	Compacted Decision = "compacted"
	// Skipped means that a compaction was considered and was not worth making.
	Skipped Decision = "skipped"
	// Deferred means that a compaction is due but must wait for a better moment.
	Deferred Decision = "deferred"
	// Blocked means that a hook vetoed the compaction, or that none can make the request fit.
	Blocked Decision = "blocked"
)

// Report says what was decided and done. It holds no message text, although a warning may
// quote the error of a store, a hook or a summarizer.
type Report struct {
	Decision Decision `json:"decision"`
	// Reason explains the decision to a person. Its wording may change.
	Reason string `json:"reason,omitempty"`

	// Stages lists the stages that changed something.
	Stages []Stage `json:"stages,omitempty"`
	// Phase is how far the strategy went, by its own numbering. It is 0 if it did nothing.
	Phase int `json:"phase,omitempty"`
	// Summarized says that a model's summary was used.
	Summarized bool `json:"summarized,omitempty"`
	// LastResort says that the strategy did not make the request fit, so that the
	// conversation had to cut further by itself.
	LastResort bool `json:"last_resort,omitempty"`

	// Before and After are the tokens in the whole request. For [WouldCompact], After is what
	// it would have been. Window is the model's window less the reserve, or 0 if it is not known.
	Before int `json:"before"`
	After  int `json:"after"`
	Window int `json:"window"`

	// Duration is how long a call that compacted took, and zero for any other call. For a compaction
	// that was prepared in the background, it does not include that run.
	Duration time.Duration `json:"duration_ns,omitempty"`
	// Summaries is what the summarizers were asked for this compaction.
	Summaries SummaryUsage `json:"summaries,omitzero"`

	// Removed lists the parts that were cut down or taken out.
	Removed []Removal `json:"removed,omitempty"`
	// Recalled lists the passages that AutoRecall attached to the user's new message.
	Recalled []Passage `json:"recalled,omitempty"`
	// Files lists the paths of the files for which a read was cut or removed. A tool that
	// answers "unchanged since last read" should forget that it has read them.
	Files []string `json:"files,omitempty"`
	// Repairs describes what was broken in the history that was given, by message index.
	Repairs []string `json:"repairs,omitempty"`
	// Warnings are failures that the request survived.
	Warnings []error `json:"-"`
	// WarningTexts holds the text of each warning, for JSON, which cannot carry an error.
	WarningTexts []string `json:"warnings,omitempty"`
}

// String returns the report on one line.
func (r Report) String() string {
	if r.Decision == "" {
		return "no decision"
	}
	if r.Decision != Compacted && r.Decision != WouldCompact {
		return fmt.Sprintf("%s: %d of %d tokens (%s)", r.Decision, r.After, r.Window, r.Reason)
	}
	var how []string
	for _, s := range r.Stages {
		how = append(how, s.String())
	}
	if len(how) == 0 && r.Phase > 0 {
		how = append(how, fmt.Sprint("phase ", r.Phase))
	}
	if r.LastResort {
		how = append(how, "last resort")
	}
	how = append(how, r.Reason)
	return fmt.Sprintf("%s: %d → %d of %d tokens (%s)", r.Decision, r.Before, r.After, r.Window, strings.Join(how, ", "))
}

// SummaryUsage counts the calls of summarizers, those that failed included. The tokens are the provider's
// count where the summarizer gave one, and otherwise Winnow's estimate.
type SummaryUsage struct {
	Calls  int `json:"calls"`
	Input  int `json:"input"`
	Output int `json:"output"`
	// CacheRead is the part of Input that the provider read from its cache.
	CacheRead int `json:"cache_read,omitempty"`
}

// Plus returns the sum of two usages.
func (u SummaryUsage) Plus(o SummaryUsage) SummaryUsage {
	return SummaryUsage{u.Calls + o.Calls, u.Input + o.Input, u.Output + o.Output, u.CacheRead + o.CacheRead}
}

// Removal is one part that a compaction cut down or took out.
type Removal struct {
	Kind llm.Kind `json:"kind"`
	// Tool names the tool, if the part was a call or a tool's output.
	Tool string `json:"tool,omitempty"`
	// Ref finds the original in the archive. It is empty if the part had no text, or if the
	// text could not be archived.
	Ref string `json:"ref,omitempty"`
	// Tokens is the number of tokens that were freed.
	Tokens int `json:"tokens"`
	// Cut says that a shorter form of the part stays.
	Cut bool `json:"cut,omitempty"`
}

// Passage describes one piece of removed text that AutoRecall attached.
type Passage struct {
	// Ref finds the whole text in the archive.
	Ref string `json:"ref"`
	// Source is "user", "assistant", "reasoning", "call", "output" or "harness". It is "" if that is not known.
	Source string `json:"source,omitempty"`
	// Name is the speaker's own name, or the tool of a call or of its output.
	Name string `json:"name,omitempty"`
	// Step is the number of the text's step, counted from 1. It is 0 if that is not known.
	Step   int `json:"step,omitempty"`
	Tokens int `json:"tokens"`
}

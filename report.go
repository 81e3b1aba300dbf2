package winnow

import (
	"fmt"
	"strings"
)

// Decision is what a [Conversation] made of a prompt.
type Decision string

// The decisions.
const (
	// Off means that the policy or the strategy never compacts.
	Off Decision = "off"
	// Wait means that there is nothing to do yet.
	Wait Decision = "wait"
	// WouldCompact is the decision of [ModeObserve] in place of Compacted.
	WouldCompact Decision = "would-compact"
	// Started means that a compaction is being prepared in the background.
	Started Decision = "started"
	// Compacted means that the history was made smaller.
	Compacted Decision = "compacted"
	// Skipped means that a compaction was considered and was not worth making.
	Skipped Decision = "skipped"
	// Deferred means that a compaction is due and must wait for a better moment.
	Deferred Decision = "deferred"
	// Blocked means that a hook vetoed the compaction, or that none can make the request fit.
	Blocked Decision = "blocked"
)

// Report says what was decided and done. It holds no message text, though a
// warning quotes the error of a store, a hook or a summarizer.
type Report struct {
	Decision Decision `json:"decision"`
	// Reason explains the decision to a person. Its wording may change.
	Reason string `json:"reason,omitempty"`

	// Stages are those that changed something. Phase is how far the strategy
	// went by its own numbering, 0 if it did nothing.
	Stages []Stage `json:"stages,omitempty"`
	Phase  int     `json:"phase,omitempty"`
	// Summarized says that a model's summary was used.
	Summarized bool `json:"summarized,omitempty"`
	// LastResort says that the strategy did not make the request fit.
	LastResort bool `json:"last_resort,omitempty"`

	// Before and After are the whole request in tokens; for [WouldCompact], After
	// is what it would be. Window is the model's less the reserve.
	Before int `json:"before"`
	After  int `json:"after"`
	Window int `json:"window"`

	Removed []Removal `json:"removed,omitempty"`
	// Files are the paths of which a read was cut or removed. A tool that answers
	// "unchanged since last read" should forget that it has read them.
	Files []string `json:"files,omitempty"`
	// Repairs describe what was broken in the history given, by message index.
	Repairs []string `json:"repairs,omitempty"`
	// Warnings are failures that the request survived.
	Warnings []error `json:"-"`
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

// Removal is one part that a compaction cut down or took out.
type Removal struct {
	Kind Kind `json:"kind"`
	// Tool is the tool of a call or of its output.
	Tool string `json:"tool,omitempty"`
	// Ref finds the original in the archive. It is empty if there was no text,
	// or if it could not be archived.
	Ref string `json:"ref,omitempty"`
	// Tokens is how many that freed.
	Tokens int `json:"tokens"`
	// Cut says that a shorter form stays.
	Cut bool `json:"cut,omitempty"`
}

// TooLargeError says that a request cannot be made to fit. It comes with a
// [Result] that holds the request as small as it was allowed to be made.
type TooLargeError struct {
	// What names the content that is too large.
	What string
	// Size is the request's and Limit is the most allowed, in Unit: "tokens",
	// "bytes" or "images".
	Size, Limit int
	Unit        string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("winnow: request is %d %s over its limit of %d, because of %s", e.Size-e.Limit, e.Unit, e.Limit, e.What)
}

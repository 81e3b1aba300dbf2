package winnow

import (
	"context"
	"time"

	"github.com/winnow/winnow/internal/each"
	"github.com/winnow/winnow/internal/report"
)

// Status is where a conversation stands.
type Status struct {
	// Budget is that of the last request. Used is zero before the first request. If another
	// process made the last request, Used is right to within 5% of the window.
	Budget Budget
	// Policy is the policy in force, with its defaults filled in.
	Policy Policy
	// Saved is the number of tokens that the last compaction freed.
	Saved int
	// Running says that a compaction is in progress.
	Running bool
	// Learnt holds the limits that the provider has shown, if they are lower than those configured.
	Learnt Limits
}

// Limits are what a provider has shown that it accepts, by refusing a request or by cutting one. A
// field that is zero is unknown. [Conversation.ResetLimits] forgets them.
type Limits struct {
	// Window is in tokens, and includes the reserve for output.
	Window, Bytes, Images int
	// Until is when the limits expire, if one of them is a guess. It is zero if the provider named them.
	Until time.Time
}

// String returns one line for a status bar, such as
//
//	62% of 200k · auto · trigger 80% · target 25% · last saved 91k
func (s Status) String() string { return importStatus(s).String() }

// Status returns where the conversation stands. It does not wait for a call in progress.
func (c *Conversation) Status(ctx context.Context) (Status, error) {
	if c.engine == nil {
		return Status{}, errNotMade
	}
	s, err := c.engine.Status(ctx)
	return exportStatus(s), err
}

// Origin is what caused an [Entry]. Its value is the last word of the constant's name in
// lower case, as in "manual".
type Origin string

// The origins. All but the first are compactions.
const (
	// FromSettings is a change of the policy.
	FromSettings = Origin(report.FromSettings)
	// FromThreshold is usage that passed the trigger, or the strategy's own threshold.
	FromThreshold = Origin(report.FromThreshold)
	// FromOverflow is a request that would not have fitted.
	FromOverflow = Origin(report.FromOverflow)
	// FromManual is a call of [Conversation.Compact], or the slash command "now".
	FromManual = Origin(report.FromManual)
	// FromBackground is a run that [Conversation.EndTurn] started.
	FromBackground = Origin(report.FromBackground)
	// FromRecovery is a provider's rejection.
	FromRecovery = Origin(report.FromRecovery)
)

// RunStatus is how far an [Entry] got. Its value is the constant's name in lower case.
type RunStatus string

// The statuses. A run that was cut short by the end of its process has failed.
const (
	Running   = RunStatus(report.Running)
	Completed = RunStatus(report.Completed)
	Failed    = RunStatus(report.Failed)
	Cancelled = RunStatus(report.Cancelled)
)

// Entry is a line of the ledger. It records a change of settings or a compaction, and holds
// no message text.
type Entry struct {
	// ID counts up from 1.
	ID      int       `json:"id"`
	Reason  Origin    `json:"reason"`
	Status  RunStatus `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Policy holds the conversation's own settings after a change.
	Policy Policy `json:"policy,omitzero"`

	// Before and After are the tokens in the request.
	Before int `json:"before,omitempty"`
	After  int `json:"after,omitempty"`
	// FirstKept is the index, in the full history, at which the first step that was kept
	// starts. If no step was kept, it is the length of that history.
	FirstKept int `json:"first_kept,omitempty"`
	// SummaryHash identifies the digest.
	SummaryHash string `json:"summary_hash,omitempty"`
	// ErrorHash identifies why the run failed or, if it completed, its warnings.
	ErrorHash string `json:"error_hash,omitempty"`
}

// Ledger returns the latest 200 changes of settings and compactions, oldest first.
func (c *Conversation) Ledger(ctx context.Context) ([]Entry, error) {
	if c.engine == nil {
		return nil, errNotMade
	}
	entries, err := c.engine.Ledger(ctx)
	return each.Map(entries, exportEntry), err
}

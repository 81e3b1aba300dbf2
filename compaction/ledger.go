package compaction

import "time"

// Origin is what caused an [Entry].
type Origin string

// The origins. All but the first are compactions.
const (
	// FromSettings is a change of the policy.
	FromSettings Origin = "settings"
	// FromThreshold is usage that passed the trigger, or the strategy's own threshold.
	FromThreshold Origin = "threshold"
	// FromOverflow is a request that would not have fitted.
	FromOverflow Origin = "overflow"
	// FromManual is a call of Conversation.Compact, or the slash command "now".
	FromManual Origin = "manual"
	// FromBackground is a run that Conversation.EndTurn started.
	FromBackground Origin = "background"
	// FromRecovery is a provider's rejection.
	FromRecovery Origin = "recovery"
)

// RunStatus is how far an [Entry] got.
type RunStatus string

// The statuses. A run that was cut short by the end of its process has failed.
const (
	Running   RunStatus = "running"
	Completed RunStatus = "completed"
	Failed    RunStatus = "failed"
	Cancelled RunStatus = "cancelled"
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

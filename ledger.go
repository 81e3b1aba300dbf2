package winnow

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Origin is what caused an [Entry].
type Origin string

// The origins.
const (
	// FromSettings is a change of policy. The others are compactions.
	FromSettings Origin = "settings"
	// FromThreshold is usage past the trigger, or the strategy's own threshold.
	FromThreshold Origin = "threshold"
	// FromOverflow is a request that would not have fitted.
	FromOverflow   Origin = "overflow"
	FromManual     Origin = "manual"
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

// Entry is a line of the ledger: a change of settings, or a compaction. It holds
// no message text.
type Entry struct {
	// ID counts up from 1.
	ID      int       `json:"id"`
	Reason  Origin    `json:"reason"`
	Status  RunStatus `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Policy is the conversation's own settings after a change.
	Policy Policy `json:"policy,omitzero"`

	// Before and After are the request's tokens.
	Before int `json:"before,omitempty"`
	After  int `json:"after,omitempty"`
	// FirstKept is the index in the full history of the first step's first
	// message, or its length if no step was kept.
	FirstKept int `json:"first_kept,omitempty"`
	// SummaryHash identifies the digest. ErrorHash identifies why the run failed
	// or, on a completed one, its warnings.
	SummaryHash string `json:"summary_hash,omitempty"`
	ErrorHash   string `json:"error_hash,omitempty"`
}

// keptEntries bounds the ledger, which is saved whole with the state.
const keptEntries = 200

// Ledger returns the latest 200 changes of settings and compactions, oldest first.
func (c *Conversation) Ledger(ctx context.Context) ([]Entry, error) {
	s, err := c.snapshot(ctx)
	return slices.Clone(s.Ledger), err
}

// record adds an entry, or replaces the one with its ID, and returns it with its ID.
func (s *state) record(e Entry) Entry {
	s.Ledger = slices.Clone(s.Ledger)
	if at := slices.IndexFunc(s.Ledger, func(o Entry) bool { return o.ID == e.ID && o.Started.Equal(e.Started) }); at >= 0 {
		s.Ledger[at] = e
		return e
	}
	e.ID = 1
	if n := len(s.Ledger); n > 0 {
		e.ID += s.Ledger[n-1].ID
	}
	s.Ledger = append(s.Ledger[max(len(s.Ledger)-keptEntries+1, 0):], e)
	return e
}

// running reports whether any process has a run in progress.
func (s *state) running() bool {
	return slices.ContainsFunc(s.Ledger, func(e Entry) bool { return e.Status == Running })
}

// failRunning closes the runs that have been open for longer than lease, or all
// if that is zero. Should one be alive after all, it replaces its entry when it ends.
func (s *state) failRunning(lease time.Duration) (found bool) {
	for _, e := range s.Ledger {
		if e.Status == Running && (lease == 0 || time.Since(e.Started) > lease) {
			s.record(e.ended(errors.New("winnow: the process ended during the run")))
			found = true
		}
	}
	return found
}

// ended returns the entry of a run that stopped for a reason.
func (e Entry) ended(err error) Entry {
	e.Status, e.Ended, e.ErrorHash = Failed, clock(), refOf(err.Error())
	if errors.Is(err, context.Canceled) {
		e.Status = Cancelled
	}
	return e
}

// completed returns the entry of a run that came to out, from a history of covers messages.
func (e Entry) completed(out outcome, covers int) Entry {
	e.Status, e.Ended, e.After, e.FirstKept = Completed, clock(), out.report.After, covers
	o := openingOf(out.messages)
	if o.first < len(out.messages) {
		e.FirstKept = max(out.messages[o.first].from-1, 0)
	}
	if o.Digest != "" {
		e.SummaryHash = refOf(o.Digest)
	}
	if err := errors.Join(out.report.Warnings...); err != nil {
		e.ErrorHash = refOf(err.Error())
	}
	return e
}

package report

import (
	"context"
	"errors"
	"time"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/policy"
)

// Origin is what caused an [Entry].
type Origin string

// The origins. Their values are part of the stored format.
const (
	FromSettings   Origin = "settings"
	FromThreshold  Origin = "threshold"
	FromOverflow   Origin = "overflow"
	FromManual     Origin = "manual"
	FromBackground Origin = "background"
	FromRecovery   Origin = "recovery"
)

// RunStatus is how far an [Entry] got.
type RunStatus string

// The statuses. Their values are part of the stored format.
const (
	Running   RunStatus = "running"
	Completed RunStatus = "completed"
	Failed    RunStatus = "failed"
	Cancelled RunStatus = "cancelled"
)

// Entry is a line of the ledger: a change of settings, or a compaction.
type Entry struct {
	ID             int
	Reason         Origin
	Status         RunStatus
	Started, Ended time.Time
	Policy         policy.Policy

	Before, After, FirstKept int
	SummaryHash, ErrorHash   string
}

// Stopped returns the entry of a run that ended at a time because of an error.
func (e Entry) Stopped(cause error, at time.Time) Entry {
	e.Status, e.Ended, e.ErrorHash = Failed, at, archive.Ref(cause.Error())
	if errors.Is(cause, context.Canceled) {
		e.Status = Cancelled
	}
	return e
}

package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
)

// keptEntries bounds the ledger, which is saved whole with the state.
const keptEntries = 200

// Record adds an entry to the ledger, or replaces the one that has its ID. It returns
// the entry with its ID set.
func (s *State) Record(e compaction.Entry) compaction.Entry {
	s.Ledger = slices.Clone(s.Ledger)
	if at := slices.IndexFunc(s.Ledger, func(o compaction.Entry) bool { return o.ID == e.ID && o.Started.Equal(e.Started) }); at >= 0 {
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

// Running reports whether any process has a run in progress.
func (s *State) Running() bool {
	return slices.ContainsFunc(s.Ledger, func(e compaction.Entry) bool { return e.Status == compaction.Running })
}

var errProcessEnded = errors.New("winnow: the process ended during the run")

// FailRuns marks as failed the runs that have been open for longer than lease, or all
// open runs if lease is zero. It reports whether it found any. Should one of them be
// alive after all, it replaces its entry when it ends.
func (s *State) FailRuns(lease time.Duration) (found bool) {
	for _, e := range s.Ledger {
		if e.Status == compaction.Running && (lease == 0 || time.Since(e.Started) > lease) {
			s.Record(Stopped(e, errProcessEnded, Now()))
			found = true
		}
	}
	return found
}

// Stopped returns the entry of a run that ended at a time because of an error.
func Stopped(e compaction.Entry, cause error, at time.Time) compaction.Entry {
	e.Status, e.Ended, e.ErrorHash = compaction.Failed, at, archive.Ref(cause.Error())
	if errors.Is(cause, context.Canceled) {
		e.Status = compaction.Cancelled
	}
	return e
}

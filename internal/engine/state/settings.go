package state

import (
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/policy"
)

// Configure replaces the conversation's own settings, and notes that in the ledger.
func (s *State) Configure(own, defaults compaction.Policy) error {
	if own == s.Policy {
		return nil
	}
	was, is := policy.Over(s.Policy, defaults), policy.Over(own, defaults)
	if err := policy.Validate(is); err != nil {
		return err
	}
	if is.Window != was.Window {
		s.Calibration.Limits.Tokens, s.Calibration.Limits.Input = 0, 0
	}
	if is.Trigger != was.Trigger || is.Mode != was.Mode {
		s.Arm(is.Trigger)
	}
	s.Policy, s.SkippedAt = own, 0
	now := Now()
	s.Record(compaction.Entry{Reason: compaction.FromSettings, Status: compaction.Completed, Started: now, Ended: now, Policy: own})
	return nil
}

// Arm makes the next call compact, however little that frees, if it finds the trigger
// passed. Only that call can tell, because the saved usage may be behind.
func (s *State) Arm(trigger compaction.Trigger) {
	switch {
	case s.Due == compaction.FromManual:
	case trigger == compaction.Trigger{}:
		s.Due = ""
	default:
		s.Due = compaction.FromThreshold
	}
}

// ClearDue notes that the compaction which was due has been made or refused.
func (s *State) ClearDue() { s.Due, s.Instructions = "", "" }

// keptUnpinned bounds the list of notes to take out. Each is needed only while a
// history that holds it may still be handed in.
const keptUnpinned = 32

// Pin adds a note to the digest.
func (s *State) Pin(note string) {
	s.Notes, s.Unpinned = with(s.Notes, note), without(s.Unpinned, note)
}

// Unpin takes a note out of the digest.
func (s *State) Unpin(note string) {
	s.Notes, s.Unpinned = without(s.Notes, note), with(s.Unpinned, note)
	s.Unpinned = s.Unpinned[max(len(s.Unpinned)-keptUnpinned, 0):]
}

func with(notes []string, note string) []string {
	if slices.Contains(notes, note) {
		return notes
	}
	return append(slices.Clip(notes), note)
}

func without(notes []string, note string) []string {
	return slices.DeleteFunc(slices.Clone(notes), func(n string) bool { return n == note })
}

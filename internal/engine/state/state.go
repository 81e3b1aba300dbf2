// Package state defines all that a conversation's decisions depend on, and the
// changes that can be made to it. A [Keeper] loads and saves it.
package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// State is a conversation's memory between calls. The slices in it are never modified
// in place, so a copy of a State is a snapshot that later changes do not reach.
type State struct {
	// Policy holds this conversation's own settings, without the defaults.
	Policy compaction.Policy
	// Notes are to be in the digest, and Unpinned are to be taken out of it.
	Notes, Unpinned []string
	// Due asks the next call to compact, however little that frees. With FromManual it
	// does so in any case, and with FromThreshold only if the trigger has been reached.
	Due compaction.Origin
	// Instructions steer the summary of the manual compaction that is due.
	Instructions string

	// Checkpoints are the latest few, oldest first.
	Checkpoints []*view.Checkpoint
	// Commits counts all the checkpoints that there have been. FirstLen is the fewest
	// messages that any of them replaced.
	Commits, FirstLen int
	// SkippedAt is the usage at which a trial was last found not worth making, and Shortfall is how many
	// more tokens it would have had to free.
	SkippedAt, Shortfall int
	// Attachments are what automatic recall has found since the last checkpoint, in the order of their messages.
	Attachments []*view.Attachment
	// Calls are the calls of the recall tool whose arguments the harness does not keep, oldest first.
	Calls []recall.Call

	Calibration Calibration
	Ledger      []compaction.Entry

	LastRequest, LastSummary time.Time
	// Used, Reserve and Window are those of the last request. Window is 0 if its prompt named none.
	Used, Reserve, Window int
	// Model holds the limits of that request's model, and Ceiling is that of its [Room].
	Model   llm.ModelLimits
	Ceiling bool
	// Endings are those of the last request. Deleted are those of conversations that were deleted under this id.
	Endings, Deleted Endings
	// Early has some of the conversation's first messages, by which a deletion outlasts a rewind.
	Early history.Trace
	// Page is the catalog page of what was removed from that request. It is "" if its history has since lost some of that.
	Page string
	// Stale says that the store may hold text that has left the history.
	Stale bool
	// Label is what the transport remembers of the last request. It holds no conversation text.
	Label string
}

// DecidesLike reports whether a call would come to the same under s as under was, a state that s was made from.
// It ignores what only describes the last request.
func (s *State) DecidesLike(was *State) bool {
	return s.Policy == was.Policy && s.Due == was.Due && s.Commits == was.Commits && s.SkippedAt == was.SkippedAt && s.Shortfall == was.Shortfall &&
		s.Calibration == was.Calibration && s.Stale == was.Stale && s.Ceiling == was.Ceiling && s.Page == was.Page && s.LastSummary.Equal(was.LastSummary) &&
		slices.Equal(s.attached(), was.attached()) && len(s.Ledger) == len(was.Ledger) && (len(s.Ledger) == 0 || &s.Ledger[0] == &was.Ledger[0])
}

// attached leaves out the record of a search that found nothing. That is not worth a write, since a retry on
// another replica would find nothing too.
func (s *State) attached() []*view.Attachment {
	if n := len(s.Attachments); n > 0 && s.Attachments[n-1].Text == "" {
		return s.Attachments[:n-1]
	}
	return s.Attachments
}

// PolicyOver returns the policy in force, given its defaults.
func (s *State) PolicyOver(defaults compaction.Policy) compaction.Policy {
	defaults.Window = cmp.Or(s.Window, defaults.Window, s.Model.Window)
	return policy.Over(s.Policy, defaults)
}

// Now returns the time as it will be saved. That leaves out the monotonic reading,
// which other replicas lack and which stops while a machine sleeps.
func Now() time.Time { return time.Now().UTC() }

// keptCheckpoints lets a caller retry, or rewind past a compaction or two, without
// paying for a new summary.
const keptCheckpoints = 3

// Push adds a checkpoint, and forgets the oldest one other than base. The caller's
// history starts with the view of base, and would not be recognised without it.
func (s *State) Push(c, base *view.Checkpoint) {
	if s.Commits == 0 || c.Len < s.FirstLen {
		s.FirstLen = c.Len
	}
	all := append(s.Sent(), c)
	for len(all) > keptCheckpoints {
		// The newest checkpoint for the widest window is what a conversation comes back to from a smaller model.
		widest := all[0]
		for _, old := range all {
			if old.Window >= widest.Window {
				widest = old
			}
		}
		oldest := slices.IndexFunc(all, func(old *view.Checkpoint) bool {
			return old != widest && (old.Hash != base.Hash || old.ViewHash != base.ViewHash)
		})
		oldest = max(oldest, 0) % (len(all) - 1)
		all = slices.Delete(all, oldest, oldest+1)
	}
	s.Checkpoints = all
	s.Commits++
	s.SkippedAt = 0
}

// Sent returns the checkpoints that a request has been made from.
func (s *State) Sent() []*view.Checkpoint {
	return slices.DeleteFunc(slices.Clone(s.Checkpoints), func(c *view.Checkpoint) bool { return c.Prepared != nil })
}

// MayHoldStaleReasoning reports whether a history has left the newest checkpoint, by an
// edit or a rewind, and holds reasoning that may have been produced behind a later
// view than the one that it gets now. Attaches says that automatic recall is on.
func (s *State) MayHoldStaleReasoning(m view.Match, attaches bool) bool {
	all := s.Checkpoints
	if len(all) == 0 || m.Stored == all[len(all)-1] {
		return false
	}
	// That later view came from the next checkpoint. If the history matches none, it may
	// have come from one as early as the conversation's first.
	next, from := slices.Index(all, m.Stored)+1, s.FirstLen
	if next > 0 {
		from = all[next].Len
	}
	if attaches {
		from = 0 // The attachments of the earlier view are gone too.
	}
	neverSent := all[next].Prepared != nil && (next > 0 || s.Commits == 1)
	return !neverSent && history.AnyHas(m.Since(from), llm.KindReasoning)
}

// Status returns where the conversation stands, given the defaults of its policy.
func (s *State) Status(defaults compaction.Policy) compaction.Status {
	st := compaction.Status{Policy: s.PolicyOver(defaults), Running: s.Running()}
	learnt := s.Calibration.For(s.Calibration.Counted.Model, st.Policy.Window, Now()).Limits
	room := s.Room(defaults.Window, learnt)
	st.Learnt, st.Budget, st.Source = learnt.Public(s.Reserve), compaction.Budget{Used: s.Used, Window: room.Known()}, room.Source
	for _, e := range slices.Backward(s.Ledger) {
		if e.Status == compaction.Completed && e.Reason != compaction.FromSettings {
			st.Saved = max(e.Before-e.After, 0)
			break
		}
	}
	return st
}

// Restore gives s, which has been begun since the store lost the conversation, the notes and the settings of
// the state that was lost. Those that s has of its own take precedence. The checkpoints do not come back,
// because the archive that they cite went with them, and compacting again fills it again.
func (s *State) Restore(lost *State) {
	own := *s
	s.Policy, s.Notes, s.Unpinned = policy.Over(own.Policy, lost.Policy), lost.Notes, lost.Unpinned
	for _, note := range own.Notes {
		s.Pin(note)
	}
	for _, note := range own.Unpinned {
		s.Unpin(note)
	}
}

package winnow

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"
)

// ErrState says that the saved state is damaged or was written by a newer
// release. It is left as it is; [Store.Delete] starts the conversation afresh.
var ErrState = errors.New("winnow: saved state cannot be read")

// state is all that a conversation's decisions depend on. Its slices are never
// modified in place, so a copy of it is a snapshot.
type state struct {
	// Policy holds this conversation's own settings, without the defaults.
	Policy Policy `json:"policy,omitzero"`
	// Notes are to be in the digest, and Unpinned are to be taken out of it.
	Notes    []rawText `json:"notes,omitempty"`
	Unpinned []rawText `json:"unpinned,omitempty"`
	// Due asks the next Fit to compact, whatever that frees: in any case if it is
	// FromManual, and if the trigger has been reached if it is FromThreshold.
	Due Origin `json:"due,omitempty"`

	// Checkpoints are the latest few, oldest first. Commits counts all there have
	// been, and FirstLen is how much history the first covered.
	Checkpoints []*checkpoint `json:"checkpoints,omitempty"`
	Commits     int           `json:"commits,omitempty"`
	FirstLen    int           `json:"first_len,omitempty"`
	// Skipped is the usage at which a pass was last found not worth making.
	Skipped int `json:"skipped,omitempty"`

	Learnt learnt  `json:"learnt,omitzero"`
	Ledger []Entry `json:"ledger,omitempty"`

	LastRequest time.Time `json:"last_request,omitzero"`
	LastModel   time.Time `json:"last_model,omitzero"`
	// Used and Reserve are the last request's, for the status only.
	Used    int `json:"used,omitempty"`
	Reserve int `json:"reserve,omitempty"`
}

// keptCheckpoints lets a caller retry, or rewind past a compaction or two,
// without a new summary.
const keptCheckpoints = 3

// push adds c, and forgets the oldest checkpoint but base. The caller's history
// starts with base's view, and would not be recognised without it.
func (s *state) push(c, base *checkpoint) {
	if s.Commits == 0 || c.Len < s.FirstLen {
		s.FirstLen = c.Len
	}
	all := append(s.sent(), c)
	for len(all) > keptCheckpoints {
		oldest := 0
		if all[0].Hash == base.Hash && all[0].ViewHash == base.ViewHash {
			oldest++
		}
		all = slices.Delete(all, oldest, oldest+1)
	}
	s.Checkpoints = all
	s.Commits++
	s.Skipped = 0
}

// sent returns the checkpoints that a request has been made from.
func (s *state) sent() []*checkpoint {
	return slices.DeleteFunc(slices.Clone(s.Checkpoints), func(c *checkpoint) bool { return c.Prepared != nil })
}

// stateVersion is the version of the saved format. Raise it for any change that
// an earlier release would misread, and go on reading every earlier version.
const stateVersion = 1

// envelope is the saved form. CRC is the IEEE CRC-32 of State's bytes.
type envelope struct {
	Version int             `json:"winnow"`
	CRC     uint32          `json:"crc"`
	State   json.RawMessage `json:"state"`
}

func (s *state) encode() ([]byte, error) {
	body, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{stateVersion, crc32.ChecksumIEEE(body), body})
}

func decodeState(data []byte) (state, error) {
	var s state
	if data == nil {
		return s, nil
	}
	var e envelope
	err := json.Unmarshal(data, &e)
	switch {
	case e.Version > stateVersion:
		return s, fmt.Errorf("%w: its format is version %d, and this release reads up to %d", ErrState, e.Version, stateVersion)
	case err != nil:
	case e.Version < 1 || e.CRC != crc32.ChecksumIEEE(e.State):
		err = errors.New("wrong checksum or version")
	default:
		err = errors.Join(json.Unmarshal(e.State, &s), s.validate())
	}
	if err != nil {
		return state{}, fmt.Errorf("%w: it is damaged: %w", ErrState, err)
	}
	return s, nil
}

// validate checks the figures that indexing and arithmetic rely on.
func (s *state) validate() error {
	l := s.Learnt
	counts := []int{s.Commits, s.FirstLen, s.Skipped, s.Used, s.Reserve, l.Len, l.Estimate, l.Tokens, l.Window, l.Bytes, l.Images}
	if slices.Min(counts) < 0 || l.Scale < 0 || l.Scale > mostRejectedScale {
		return errors.New("a figure is out of range")
	}
	if err := s.Policy.over(defaultPolicy(1)).validateEach(); err != nil {
		return err
	}
	for i, c := range s.Checkpoints {
		if c == nil || c.Len < 0 || slices.ContainsFunc(c.View, func(m slot) bool {
			return m.From < 0 || m.From > c.Len || slices.ContainsFunc(m.Parts, func(p partSlot) bool {
				return p.Message < 0 || int(p.Message) > c.Len || p.Message > 0 && p.Part < 1
			})
		}) {
			return fmt.Errorf("checkpoint %d points outside its history", i)
		}
	}
	return nil
}

package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// The types in this file are the stored format, with the JSON forms of the public types that they hold.
// The fixtures in testdata/state hold all of them to what each release wrote.
//
// To add a field to the state, add it here and to the two conversions below.

// version is the version of the format. Raise it for any change that an earlier
// release would misread, and go on reading every earlier version.
//
// Version 1 held its checkpoints inline, and had no traces, catalog pages or attachments. Every field
// of it means the same in version 2, so one set of types reads both.
const version = 2

// envelope is the outermost object. CRC is the IEEE CRC-32 of the bytes of State.
type envelope struct {
	Version int             `json:"winnow"`
	CRC     uint32          `json:"crc"`
	State   json.RawMessage `json:"state"`
}

// storedState is the state. Each of its checkpoints and attachments is either the value itself or a [storedNote].
type storedState struct {
	Born         time.Time          `json:"born,omitzero"`
	Policy       compaction.Policy  `json:"policy,omitzero"`
	Notes        []view.RawText     `json:"notes,omitempty"`
	Unpinned     []view.RawText     `json:"unpinned,omitempty"`
	Due          string             `json:"due,omitempty"`
	Instructions view.RawText       `json:"instructions,omitempty"`
	Checkpoints  []json.RawMessage  `json:"checkpoints,omitempty"`
	Attachments  []json.RawMessage  `json:"attachments,omitempty"`
	Calls        []recall.Call      `json:"calls,omitempty"`
	Commits      int                `json:"commits,omitempty"`
	FirstLen     int                `json:"first_len,omitempty"`
	Skipped      int                `json:"skipped,omitempty"`
	Shortfall    int                `json:"shortfall,omitempty"`
	Learnt       storedLearnt       `json:"learnt,omitzero"`
	Ledger       []compaction.Entry `json:"ledger,omitempty"`
	LastRequest  time.Time          `json:"last_request,omitzero"`
	LastModel    time.Time          `json:"last_model,omitzero"`
	Used         int                `json:"used,omitempty"`
	Reserve      int                `json:"reserve,omitempty"`
	Window       int                `json:"window,omitempty"`
	Label        string             `json:"label,omitempty"`
	Model        llm.ModelLimits    `json:"model,omitzero"`
	Ceiling      bool               `json:"ceiling,omitempty"`
	Endings      Endings            `json:"endings,omitempty"`
	Deleted      Endings            `json:"deleted,omitempty"`
	Early        history.Trace      `json:"early,omitempty"`
	Page         *string            `json:"page"`
	// Swept is false in a state from a release that never removed anything from the archive.
	Swept bool `json:"swept,omitempty"`
}

type storedLearnt struct {
	Model    string       `json:"model,omitempty"`
	Len      int          `json:"len,omitempty"`
	Hash     history.Hash `json:"hash,omitzero"`
	Estimate int          `json:"estimate,omitempty"`
	Tokens   int          `json:"tokens,omitempty"`
	Scale    float64      `json:"scale,omitempty"`
	Window   int          `json:"window,omitempty"`
	Bytes    int          `json:"bytes,omitempty"`
	Input    int          `json:"input,omitempty"`
	Images   int          `json:"images,omitempty"`
	Under    int          `json:"under,omitempty"`
	Until    time.Time    `json:"until,omitzero"`
	Plateau  Plateau      `json:"plateau,omitzero"`
}

// encode returns the bytes to save for a state, after it has written the notes that they name.
func (k *codec) encode(ctx context.Context, s *State, born time.Time) ([]byte, error) {
	checkpoints, err := k.checkpoints.save(ctx, k.shelf, s.Checkpoints)
	if err != nil {
		return nil, err
	}
	attachments, err := k.attachments.save(ctx, k.shelf, s.Attachments)
	if err != nil {
		return nil, err
	}
	c := s.Calibration
	body, err := json.Marshal(storedState{
		Policy: s.Policy, Notes: retyped[view.RawText](s.Notes), Unpinned: retyped[view.RawText](s.Unpinned), Due: string(s.Due),
		Instructions: view.RawText(s.Instructions), Born: born,
		Checkpoints: checkpoints, Attachments: attachments, Commits: s.Commits, FirstLen: s.FirstLen, Skipped: s.SkippedAt, Shortfall: s.Shortfall,
		Learnt: storedLearnt{
			Model: c.Counted.Model, Len: c.Counted.Len, Hash: c.Counted.Hash, Estimate: c.Counted.Estimate,
			Tokens: c.Tokens, Scale: c.Ratio, Window: c.Limits.Tokens, Bytes: c.Limits.Bytes, Images: c.Limits.Images,
			Input: c.Limits.Input, Under: c.Limits.Under, Until: c.Limits.Until, Plateau: c.Plateau,
		},
		Ledger:      s.Ledger,
		LastRequest: s.LastRequest, LastModel: s.LastSummary, Used: s.Used, Reserve: s.Reserve, Window: s.Window, Label: s.Label,
		Calls: s.Calls, Model: s.Model, Ceiling: s.Ceiling, Early: s.Early, Endings: s.Endings, Deleted: s.Deleted, Swept: !s.Stale, Page: &s.Page,
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{version, crc32.ChecksumIEEE(body), body})
}

// decode reads a saved state of any version, with the notes that it names, and says when it was first saved.
// Nil gives the state of a new conversation.
func (k *codec) decode(ctx context.Context, data []byte) (s State, born time.Time, err error) {
	if data == nil {
		return s, born, nil
	}
	stored, err := open(data)
	if err != nil {
		return s, born, err
	}
	if s, err = stored.decode(); err != nil {
		return s, born, damaged(err)
	}
	if s.Checkpoints, err = k.checkpoints.load(ctx, k.shelf, "checkpoint", stored.Checkpoints); err == nil {
		s.Attachments, err = k.attachments.load(ctx, k.shelf, "attachment", stored.Attachments)
	}
	s.Calls = stored.Calls
	if n := len(s.Checkpoints); stored.Page != nil {
		s.Page = *stored.Page
	} else if n > 0 {
		s.Page = s.Checkpoints[n-1].Page
	}
	return s, stored.Born, err
}

// open checks the envelope, and returns what is in it.
func open(data []byte) (stored storedState, err error) {
	var e envelope
	switch err = json.Unmarshal(data, &e); {
	case e.Version > version:
		return stored, fmt.Errorf("%w: its format is version %d, and this release reads up to %d", archive.ErrState, e.Version, version)
	case err != nil:
	case e.Version < 1 || e.CRC != crc32.ChecksumIEEE(e.State):
		err = errors.New("wrong checksum or version")
	default:
		err = json.Unmarshal(e.State, &stored)
	}
	if err != nil {
		return stored, damaged(err)
	}
	return stored, nil
}

var errDamaged = fmt.Errorf("%w: it is damaged", archive.ErrState)

func damaged(cause error) error { return fmt.Errorf("%w: %w", errDamaged, cause) }

// salvage returns the notes and the settings of a damaged state, as far as they can be trusted. They come
// first in it, so they outlive a write that was cut short. After any other damage, the checksum must hold.
func salvage(data []byte) (s State) {
	if _, err := open(data); err != nil && gjson.ValidBytes(data) {
		return s
	}
	var own compaction.Policy
	if json.Unmarshal([]byte(gjson.GetBytes(data, "state.policy").Raw), &own) == nil && policy.ValidateEach(policy.Over(own, policy.Default(1))) == nil {
		s.Policy = own
	}
	var notes []view.RawText
	if json.Unmarshal([]byte(gjson.GetBytes(data, "state.notes").Raw), &notes) == nil {
		s.Notes = retyped[string](notes)
	}
	return s
}

// decode also checks the figures that indexing and arithmetic rely on.
func (s *storedState) decode() (State, error) {
	l := s.Learnt
	counts := []int{s.Commits, s.FirstLen, s.Skipped, s.Used, s.Reserve, s.Window, l.Len, l.Estimate, l.Tokens, l.Window, l.Bytes, l.Images, l.Under, l.Plateau.Tokens, l.Input, s.Model.Window, s.Model.Input}
	if slices.Min(counts) < 0 || l.Scale < 0 || l.Scale > MostRejectedScale {
		return State{}, errors.New("a figure is out of range")
	}
	if l.Under == 0 && l.Window+l.Bytes+l.Images > 0 {
		// Version 1 did not say whether a limit was a guess, so it is taken for one.
		l.Until = s.LastRequest.Add(GuessLifetime)
	}
	out := State{
		Policy: s.Policy, Notes: retyped[string](s.Notes), Unpinned: retyped[string](s.Unpinned), Due: compaction.Origin(s.Due),
		Instructions: string(s.Instructions),
		Commits:      s.Commits, FirstLen: s.FirstLen, SkippedAt: s.Skipped, Shortfall: s.Shortfall,
		Calibration: Calibration{
			Counted: Sent{Model: l.Model, Len: l.Len, Hash: l.Hash, Estimate: l.Estimate},
			Tokens:  l.Tokens, Ratio: l.Scale, Plateau: l.Plateau,
			Limits: Limits{Size: history.Size{Tokens: l.Window, Bytes: l.Bytes, Images: l.Images}, Input: l.Input, Under: l.Under, Until: l.Until},
		},
		Ledger:      s.Ledger,
		LastRequest: s.LastRequest, LastSummary: s.LastModel, Used: s.Used, Reserve: s.Reserve, Window: s.Window, Label: s.Label,
		Model: s.Model, Ceiling: s.Ceiling, Early: s.Early, Endings: s.Endings, Deleted: s.Deleted, Stale: !s.Swept,
	}
	return out, policy.ValidateEach(policy.Over(out.Policy, policy.Default(1)))
}

// bornAt returns when a saved state was first saved, or the zero time if it does not say.
func bornAt(data []byte) time.Time { return gjson.GetBytes(data, "state.born").Time() }

func retyped[To, From ~string](texts []From) (out []To) {
	for _, text := range texts {
		out = append(out, To(text))
	}
	return out
}

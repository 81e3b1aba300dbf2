package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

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

func damaged(cause error) error { return fmt.Errorf("%w: it is damaged: %w", archive.ErrState, cause) }

// decode also checks the figures that indexing and arithmetic rely on.
func (s *storedState) decode() (State, error) {
	l := s.Learnt
	counts := []int{s.Commits, s.FirstLen, s.Skipped, s.Used, s.Reserve, s.Window, l.Len, l.Estimate, l.Tokens, l.Window, l.Bytes, l.Images, l.Under, l.Plateau.Tokens}
	if slices.Min(counts) < 0 || l.Scale < 0 || l.Scale > MostRejectedScale {
		return State{}, errors.New("a figure is out of range")
	}
	if l.Under == 0 && l.Window+l.Bytes+l.Images > 0 {
		// Version 1 did not say whether a limit was a guess, so it is taken for one.
		l.Until = s.LastRequest.Add(GuessLifetime)
	}
	text := func(t rawText) string { return string(t) }
	out := State{
		Policy: s.Policy, Notes: mapped(s.Notes, text), Unpinned: mapped(s.Unpinned, text), Due: compaction.Origin(s.Due),
		Instructions: string(s.Instructions),
		Commits:      s.Commits, FirstLen: s.FirstLen, SkippedAt: s.Skipped, Shortfall: s.Shortfall,
		Calibration: Calibration{
			Counted: Sent{Model: l.Model, Len: l.Len, Hash: history.Hash(l.Hash), Estimate: l.Estimate},
			Tokens:  l.Tokens, Ratio: l.Scale, Plateau: Plateau(l.Plateau),
			Limits: Limits{Size: history.Size{Tokens: l.Window, Bytes: l.Bytes, Images: l.Images}, Under: l.Under, Until: l.Until},
		},
		Ledger:      s.Ledger,
		LastRequest: s.LastRequest, LastSummary: s.LastModel, Used: s.Used, Reserve: s.Reserve, Window: s.Window, Label: s.Label,
	}
	return out, policy.ValidateEach(policy.Over(out.Policy, policy.Default(1)))
}

func (s *storedCheckpoint) decode() (*view.Checkpoint, error) {
	c := &view.Checkpoint{
		Len: s.Len, Hash: history.Hash(s.Hash), View: mapped(s.View, storedSlot.decode), ViewHash: history.Hash(s.ViewHash), Tail: s.Tail, Window: s.Window,
		Page: archive.Unknown, Detached: s.Detached, Prepared: s.Prepared,
	}
	if s.Page != nil {
		c.Page = *s.Page
	}
	for i := 0; i+markBytes <= len(s.Trace); i += markBytes {
		c.Trace = append(c.Trace, view.Mark{Sum: [8]byte(s.Trace[i:]), Part: view.Part(s.Trace[i+markBytes-1])})
	}
	if !c.InBounds() {
		return nil, errors.New("it points outside its history")
	}
	return c, nil
}

func (s storedSlot) decode() view.Slot {
	return view.Slot{
		From: s.From, Role: llm.Role(s.Role), Pinned: s.Pinned, Nudge: s.Nudge, ToolOutput: s.ToolOutput,
		Parts: mapped(s.Parts, storedPart.decode),
	}
}

func (p storedPart) decode() view.PartSlot {
	out := view.PartSlot{From: llm.Place{Message: p.Message, Part: p.Part}}
	if c := p.Content; c != nil {
		out.Content = &view.Content{
			Kind: llm.Kind(c.Kind), Text: string(c.Text), ID: c.ID, Name: c.Name, Signature: c.Signature, Error: c.Error, Ref: c.Ref,
			ToolOutput: c.ToolOutput, Media: c.Media,
		}
	}
	return out
}

func (s *storedAttachment) decode() (*view.Attachment, error) {
	if s.At < 0 || s.At == math.MaxInt {
		return nil, errors.New("it points outside its history")
	}
	return &view.Attachment{At: s.At, Hash: history.Hash(s.Hash), Text: string(s.Text), Passages: s.Passages}, nil
}

// bornAt returns when a saved state was first saved, or the zero time if it does not say.
func bornAt(data []byte) time.Time { return gjson.GetBytes(data, "state.born").Time() }

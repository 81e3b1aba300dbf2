package persist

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

	"github.com/winnow/winnow/internal/calibration"
	"github.com/winnow/winnow/internal/catalog"
	"github.com/winnow/winnow/internal/checkpoint"
	"github.com/winnow/winnow/internal/each"
	"github.com/winnow/winnow/internal/identity"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/report"
	"github.com/winnow/winnow/internal/state"
	"github.com/winnow/winnow/internal/storage"
	"github.com/winnow/winnow/internal/summary"
	"github.com/winnow/winnow/internal/view"
)

// decode reads a saved state of any version, with the notes that it names, and says when it was first saved.
// Nil gives the state of a new conversation.
func (k *codec) decode(ctx context.Context, data []byte) (s state.State, born time.Time, err error) {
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
		return stored, fmt.Errorf("%w: its format is version %d, and this release reads up to %d", storage.ErrState, e.Version, version)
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

func damaged(cause error) error { return fmt.Errorf("%w: it is damaged: %w", storage.ErrState, cause) }

// decode also checks the figures that indexing and arithmetic rely on.
func (s *storedState) decode() (state.State, error) {
	l := s.Learnt
	counts := []int{s.Commits, s.FirstLen, s.Skipped, s.Used, s.Reserve, l.Len, l.Estimate, l.Tokens, l.Window, l.Bytes, l.Images, l.Under, l.Plateau.Tokens}
	if slices.Min(counts) < 0 || l.Scale < 0 || l.Scale > calibration.MostRejectedScale {
		return state.State{}, errors.New("a figure is out of range")
	}
	if l.Under == 0 && l.Window+l.Bytes+l.Images > 0 {
		// Version 1 did not say whether a limit was a guess, so it is taken for one.
		l.Until = s.LastRequest.Add(calibration.GuessLifetime)
	}
	text := func(t rawText) string { return string(t) }
	out := state.State{
		Policy: s.Policy.decode(), Notes: each.Map(s.Notes, text), Unpinned: each.Map(s.Unpinned, text), Due: report.Origin(s.Due),
		Instructions: string(s.Instructions),
		Commits:      s.Commits, FirstLen: s.FirstLen, SkippedAt: s.Skipped, Shortfall: s.Shortfall,
		Calibration: calibration.Calibration{
			Counted: calibration.Request{Model: l.Model, Len: l.Len, Hash: identity.Hash(l.Hash), Estimate: l.Estimate},
			Tokens:  l.Tokens, Ratio: l.Scale, Plateau: calibration.Plateau(l.Plateau),
			Limits: calibration.Limits{Size: meter.Size{Tokens: l.Window, Bytes: l.Bytes, Images: l.Images}, Under: l.Under, Until: l.Until},
		},
		Ledger:      each.Map(s.Ledger, storedEntry.decode),
		LastRequest: s.LastRequest, LastSummary: s.LastModel, Used: s.Used, Reserve: s.Reserve,
	}
	return out, out.Policy.Over(policy.Default(1)).ValidateEach()
}

func (p storedPolicy) decode() policy.Policy {
	return policy.Policy{
		Mode: policy.Mode(p.Mode), Trigger: policy.Trigger(p.Trigger), Target: p.Target,
		MinBatch: p.MinBatch, MinSpan: p.MinSpan, Cooldown: p.Cooldown, Window: p.Window,
	}
}

func (e storedEntry) decode() report.Entry {
	return report.Entry{
		ID: e.ID, Reason: report.Origin(e.Reason), Status: report.RunStatus(e.Status), Started: e.Started, Ended: e.Ended, Policy: e.Policy.decode(),
		Before: e.Before, After: e.After, FirstKept: e.FirstKept, SummaryHash: e.SummaryHash, ErrorHash: e.ErrorHash,
	}
}

func (s *storedCheckpoint) decode() (c *checkpoint.Checkpoint, err error) {
	c = &checkpoint.Checkpoint{
		Len: s.Len, Hash: identity.Hash(s.Hash), View: each.Map(s.View, storedSlot.decode), ViewHash: identity.Hash(s.ViewHash), Tail: s.Tail, Window: s.Window,
		Page: catalog.Unknown, Detached: s.Detached,
	}
	if s.Page != nil {
		c.Page = *s.Page
	}
	for i := 0; i+markBytes <= len(s.Trace); i += markBytes {
		c.Trace = append(c.Trace, checkpoint.Mark{Sum: [8]byte(s.Trace[i:]), Part: checkpoint.Part(s.Trace[i+markBytes-1])})
	}
	if !c.InBounds() {
		return nil, errors.New("it points outside its history")
	}
	if s.Prepared != nil {
		c.Prepared, err = s.Prepared.decode()
	}
	return c, err
}

func (s *storedReport) decode() (*report.Report, error) {
	r := &report.Report{Phase: s.Phase, Summarized: s.Summarized, LastResort: s.LastResort, Before: s.Before, After: s.After, Files: s.Files}
	r.Summaries = summary.Usage(s.Summaries)
	r.Removed = each.Map(s.Removed, func(r storedRemoval) report.Removal {
		return report.Removal{Kind: llm.Kind(r.Kind), Tool: r.Tool, Ref: r.Ref, Tokens: r.Tokens, Cut: r.Cut}
	})
	for _, name := range s.Stages {
		stage, err := policy.ParseStage(name)
		if err != nil {
			return nil, err
		}
		r.Stages = append(r.Stages, stage)
	}
	return r, nil
}

func (s storedSlot) decode() checkpoint.Slot {
	return checkpoint.Slot{
		From: s.From, Role: llm.Role(s.Role), Pinned: s.Pinned, Nudge: s.Nudge, ToolOutput: s.ToolOutput,
		Parts: each.Map(s.Parts, storedPart.decode),
	}
}

func (p storedPart) decode() checkpoint.PartSlot {
	out := checkpoint.PartSlot{From: llm.Place{Message: p.Message, Part: p.Part}}
	if c := p.Content; c != nil {
		out.Content = &checkpoint.Content{
			Kind: llm.Kind(c.Kind), Text: string(c.Text), ID: c.ID, Name: c.Name, Signature: c.Signature, Error: c.Error, Ref: c.Ref,
			ToolOutput: c.ToolOutput, Media: each.Map(c.Media, func(m storedMedia) llm.Media { return llm.Media(m) }),
		}
	}
	return out
}

func (s *storedAttachment) decode() (*view.Attachment, error) {
	if s.At < 0 || s.At == math.MaxInt {
		return nil, errors.New("it points outside its history")
	}
	passages := each.Map(s.Passages, func(p storedPassage) report.Passage { return report.Passage(p) })
	return &view.Attachment{At: s.At, Hash: identity.Hash(s.Hash), Text: string(s.Text), Passages: passages}, nil
}

// bornAt returns when a saved state was first saved, or the zero time if it does not say.
func bornAt(data []byte) time.Time { return gjson.GetBytes(data, "state.born").Time() }

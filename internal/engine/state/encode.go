package state

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"time"

	"github.com/winnow/winnow/internal/engine/view"
)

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
	raw := func(text string) rawText { return rawText(text) }
	c := s.Calibration
	body, err := json.Marshal(storedState{
		Policy: s.Policy, Notes: mapped(s.Notes, raw), Unpinned: mapped(s.Unpinned, raw), Due: string(s.Due),
		Instructions: rawText(s.Instructions), Born: born,
		Checkpoints: checkpoints, Attachments: attachments, Commits: s.Commits, FirstLen: s.FirstLen, Skipped: s.SkippedAt, Shortfall: s.Shortfall,
		Learnt: storedLearnt{
			Model: c.Counted.Model, Len: c.Counted.Len, Hash: hexHash(c.Counted.Hash), Estimate: c.Counted.Estimate,
			Tokens: c.Tokens, Scale: c.Ratio, Window: c.Limits.Tokens, Bytes: c.Limits.Bytes, Images: c.Limits.Images,
			Under: c.Limits.Under, Until: c.Limits.Until, Plateau: storedPlateau(c.Plateau),
		},
		Ledger:      s.Ledger,
		LastRequest: s.LastRequest, LastModel: s.LastSummary, Used: s.Used, Reserve: s.Reserve, Window: s.Window, Label: s.Label,
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{version, crc32.ChecksumIEEE(body), body})
}

func encodeCheckpoint(c *view.Checkpoint) *storedCheckpoint {
	out := &storedCheckpoint{
		Len: c.Len, Hash: hexHash(c.Hash), View: mapped(c.View, encodeSlot), ViewHash: hexHash(c.ViewHash),
		Tail: c.Tail, Window: c.Window, Page: &c.Page, Detached: c.Detached, Prepared: c.Prepared,
	}
	for _, m := range c.Trace {
		out.Trace = append(append(out.Trace, m.Sum[:]...), byte(m.Part))
	}
	return out
}

func encodeSlot(s view.Slot) storedSlot {
	return storedSlot{s.From, string(s.Role), s.Pinned, s.Nudge, s.ToolOutput, mapped(s.Parts, encodePart)}
}

func encodePart(p view.PartSlot) storedPart {
	out := storedPart{Message: p.From.Message, Part: p.From.Part}
	if c := p.Content; c != nil {
		out.Content = &storedContent{string(c.Kind), rawText(c.Text), c.ID, c.Name, c.Signature, c.Media, c.Error, c.ToolOutput, c.Ref}
	}
	return out
}

func encodeAttachment(a *view.Attachment) *storedAttachment {
	return &storedAttachment{a.At, hexHash(a.Hash), rawText(a.Text), a.Passages}
}

// mapped returns the result of f for each element of list. An empty list gives nil.
func mapped[A, B any](list []A, f func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	out := make([]B, len(list))
	for i, v := range list {
		out[i] = f(v)
	}
	return out
}

package persist

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"time"

	"github.com/winnow/winnow/internal/checkpoint"
	"github.com/winnow/winnow/internal/each"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/report"
	"github.com/winnow/winnow/internal/state"
	"github.com/winnow/winnow/internal/view"
)

// encode returns the bytes to save for a state, after it has written the notes that they name.
func (k *codec) encode(ctx context.Context, s *state.State, born time.Time) ([]byte, error) {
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
		Policy: encodePolicy(s.Policy), Notes: each.Map(s.Notes, raw), Unpinned: each.Map(s.Unpinned, raw), Due: string(s.Due),
		Instructions: rawText(s.Instructions), Born: born,
		Checkpoints: checkpoints, Attachments: attachments, Commits: s.Commits, FirstLen: s.FirstLen, Skipped: s.SkippedAt, Shortfall: s.Shortfall,
		Learnt: storedLearnt{
			Model: c.Counted.Model, Len: c.Counted.Len, Hash: hexHash(c.Counted.Hash), Estimate: c.Counted.Estimate,
			Tokens: c.Tokens, Scale: c.Ratio, Window: c.Limits.Tokens, Bytes: c.Limits.Bytes, Images: c.Limits.Images,
			Under: c.Limits.Under, Until: c.Limits.Until, Plateau: storedPlateau(c.Plateau),
		},
		Ledger:      each.Map(s.Ledger, encodeEntry),
		LastRequest: s.LastRequest, LastModel: s.LastSummary, Used: s.Used, Reserve: s.Reserve,
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{version, crc32.ChecksumIEEE(body), body})
}

func encodePolicy(p policy.Policy) storedPolicy {
	return storedPolicy{string(p.Mode), storedTrigger(p.Trigger), p.Target, p.MinBatch, p.MinSpan, p.Cooldown, p.Window}
}

func encodeEntry(e report.Entry) storedEntry {
	return storedEntry{
		ID: e.ID, Reason: string(e.Reason), Status: string(e.Status), Started: e.Started, Ended: e.Ended, Policy: encodePolicy(e.Policy),
		Before: e.Before, After: e.After, FirstKept: e.FirstKept, SummaryHash: e.SummaryHash, ErrorHash: e.ErrorHash,
	}
}

func encodeCheckpoint(c *checkpoint.Checkpoint) *storedCheckpoint {
	out := &storedCheckpoint{
		Len: c.Len, Hash: hexHash(c.Hash), View: each.Map(c.View, encodeSlot), ViewHash: hexHash(c.ViewHash),
		Tail: c.Tail, Window: c.Window, Page: &c.Page, Detached: c.Detached,
	}
	for _, m := range c.Trace {
		out.Trace = append(append(out.Trace, m.Sum[:]...), byte(m.Part))
	}
	if r := c.Prepared; r != nil {
		out.Prepared = &storedReport{
			Stages: each.Map(r.Stages, policy.Stage.String), Phase: r.Phase, Summarized: r.Summarized, LastResort: r.LastResort,
			Before: r.Before, After: r.After, Files: r.Files, Summaries: storedUsage(r.Summaries),
			Removed: each.Map(r.Removed, func(r report.Removal) storedRemoval {
				return storedRemoval{string(r.Kind), r.Tool, r.Ref, r.Tokens, r.Cut}
			}),
		}
	}
	return out
}

func encodeSlot(s checkpoint.Slot) storedSlot {
	return storedSlot{s.From, string(s.Role), s.Pinned, s.Nudge, s.ToolOutput, each.Map(s.Parts, encodePart)}
}

func encodePart(p checkpoint.PartSlot) storedPart {
	out := storedPart{Message: p.From.Message, Part: p.From.Part}
	if c := p.Content; c != nil {
		media := each.Map(c.Media, func(m llm.Media) storedMedia { return storedMedia(m) })
		out.Content = &storedContent{string(c.Kind), rawText(c.Text), c.ID, c.Name, c.Signature, media, c.Error, c.ToolOutput, c.Ref}
	}
	return out
}

func encodeAttachment(a *view.Attachment) *storedAttachment {
	return &storedAttachment{a.At, hexHash(a.Hash), rawText(a.Text), each.Map(a.Passages, func(p report.Passage) storedPassage { return storedPassage(p) })}
}

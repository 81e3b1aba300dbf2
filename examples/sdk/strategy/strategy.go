// Package strategy is a compaction strategy of one's own. It decides only what
// to cut. The conversation checks its result, archives what it removed, and
// makes the request fit if the cuts were not enough.
package strategy

import (
	"cmp"
	"context"
	"slices"

	"github.com/winnow/winnow"
)

// LargestFirst replaces tool outputs with a note, the largest first, until the
// target is met. It leaves the newest step alone.
type LargestFirst struct{}

// Threshold is the share of the window from which it acts.
func (LargestFirst) Threshold() float64 { return 0.7 }

// Compact implements [winnow.Compactor].
func (s LargestFirst) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	req = req.WithDefaults()
	result := winnow.Result{Messages: req.Messages}
	steps := winnow.OutlineOf(req.Messages).Steps
	if len(steps) == 0 || !req.Force && req.Budget.Ratio() < s.Threshold() {
		return result, nil
	}

	var outputs []winnow.Output
	for _, step := range steps[:len(steps)-1] {
		outputs = append(outputs, step.Outputs...)
	}
	partOf := func(o winnow.Output) winnow.Part { return req.Messages[o.Message].Parts[o.Part] }
	slices.SortStableFunc(outputs, func(a, b winnow.Output) int { return cmp.Compare(len(partOf(b).Text), len(partOf(a).Text)) })

	// The request's messages are not ours to change, so each edit is made on a copy.
	result.Messages = slices.Clone(req.Messages)
	used := req.Budget.Used
	for _, o := range outputs {
		m, part := &result.Messages[o.Message], partOf(o)
		if used <= req.Target || m.Pinned || part.Pinned || part.Ref != "" {
			continue
		}
		note := req.Cut(part, "", "output removed", "")
		if freed := req.Meter.Part(part) - req.Meter.Part(note); freed > 0 {
			m.Parts = slices.Clone(m.Parts)
			m.Parts[o.Part] = note
			used -= freed
			result.Report.Phase = 1
		}
	}
	return result, nil
}

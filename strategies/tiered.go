package strategies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
)

// Tiered thins out all but the last few steps, in three phases:
//
//  1. Nudges go, and results are cut to 200 characters.
//  2. Results go, leaving a stub. A step whose call carries reasoning goes whole,
//     unless a call in it is still pending.
//  3. Reasoning and plain replies go, leaving the skeleton of calls.
//
// The user's messages from a step that goes move into the digest.
type Tiered struct {
	// Keep is the number of steps to leave whole. Zero means 2.
	Keep int
	// From has, for each phase, the ratio of the window at or over which the phase
	// before must have left the usage for it to run. Zero means 0.75.
	From [3]float64
}

const (
	tieredChars = 200
	// tieredUsers is the percentage of the window for the user's older messages.
	tieredUsers = 15
)

// Threshold returns the ratio from which the first phase runs.
func (t Tiered) Threshold() float64 { return cmp.Or(t.From[0], defaultFrom) }

// Compact implements [winnow.Compactor].
func (t Tiered) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	h := newWorkspace(req)
	var report winnow.Report
	for i, phase := range []func(*workspace){t.shorten, t.stub, t.skeleton} {
		if err := ctx.Err(); err != nil {
			return winnow.Result{}, err
		}
		budget := h.Budget
		if h.edits > 0 {
			budget.Used = h.used()
		}
		if forced := h.Force && (h.edits == 0 || budget.Used > h.Target); !forced && budget.Ratio() < cmp.Or(t.From[i], defaultFrom) {
			break
		}
		phase(h)
		report.Phase = i + 1
	}
	return h.result(req.Messages, report), nil
}

func (t Tiered) shorten(h *workspace) {
	h.removeNudges(h.older(keep(t.Keep)))
	for _, s := range h.older(keep(t.Keep)) {
		for _, at := range s.Outputs {
			p := h.output(at)
			if p.Ref != "" {
				continue
			}
			end := 0
			for range tieredChars {
				_, size := utf8.DecodeRuneInString(p.Text[end:])
				end += size
			}
			note := fmt.Sprintf("%d characters removed", utf8.RuneCountInString(p.Text[end:]))
			h.cut(at, p.Text[:end]+"\n", history.CutNote(note, len(p.Media)), "")
		}
	}
}

func isReasoning(p winnow.Part) bool { return p.Kind == winnow.KindReasoning || p.Signature != "" }

func isCall(p winnow.Part) bool { return p.Kind == winnow.KindCall }

func (t Tiered) stub(h *workspace) {
	t.drop(h, func(s winnow.Step) bool { return h.reply(s, isCall) && h.reply(s, isReasoning) })
	for _, s := range h.older(keep(t.Keep)) {
		for _, at := range s.Outputs {
			h.cut(at, "", "removed", "")
		}
	}
}

func (t Tiered) skeleton(h *workspace) {
	t.drop(h, func(s winnow.Step) bool { return !h.reply(s, isCall) && len(s.Outputs) == 0 })
	// A reply with reasoning is still here only because it must stay, and it stays whole.
	steps := slices.DeleteFunc(slices.Clone(h.older(keep(t.Keep))), func(s winnow.Step) bool {
		return !h.reply(s, isCall) || h.reply(s, isReasoning)
	})
	h.removeParts(steps, func(s winnow.Step, i int, p winnow.Part) bool { return i < s.Reply && p.Kind == winnow.KindText })
}

func (t Tiered) drop(h *workspace, drop func(winnow.Step) bool) {
	older := h.older(keep(t.Keep))
	h.drop(h.Budget.Window/100*tieredUsers, func(i int) bool { return i < len(older) && drop(older[i]) })
}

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
//  1. Nudges are removed, and results are cut to 200 characters.
//  2. Each result is replaced by a stub. If a step has both a call and reasoning, the whole
//     step is removed instead, unless one of its calls is still pending.
//  3. Reasoning and the text of replies are removed, so that only the calls remain.
//
// When a step is removed, the user's messages in it move into the digest.
type Tiered struct {
	// Keep is the number of steps to leave whole. Zero means 2.
	Keep int
	// From holds a share of the window for each phase. A phase runs only if the usage is still at
	// least that high after the phases before it. Zero means 0.75.
	From [3]float64
}

const (
	tieredChars = 200
	// tieredUsers is the percentage of the window for the user's older messages.
	tieredUsers = 15
)

// Threshold implements [winnow.Thresholder]. It returns the share at which the first phase runs.
func (t Tiered) Threshold() float64 { return cmp.Or(t.From[0], defaultFrom) }

// Compact implements [winnow.Compactor].
func (t Tiered) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	w := newWorkspace(req)
	var report winnow.Report
	budget, counted := w.Budget, 0
	for i, phase := range []func(*workspace){t.shorten, t.stub, t.skeleton} {
		if err := ctx.Err(); err != nil {
			return winnow.Result{}, err
		}
		if w.edits > counted {
			budget.Used, counted = w.used(), w.edits
		}
		if forced := w.Force && (w.edits == 0 || budget.Used > w.Target); !forced && budget.Ratio() < cmp.Or(t.From[i], defaultFrom) {
			break
		}
		phase(w)
		report.Phase = i + 1
	}
	return w.result(req.Messages, report), nil
}

func (t Tiered) shorten(w *workspace) {
	w.removeNudges(w.older(keep(t.Keep)))
	for _, s := range w.older(keep(t.Keep)) {
		for _, at := range s.Outputs {
			p := w.output(at)
			if p.Ref != "" {
				continue
			}
			end := 0
			for range tieredChars {
				_, size := utf8.DecodeRuneInString(p.Text[end:])
				end += size
			}
			note := fmt.Sprintf("%d characters removed", utf8.RuneCountInString(p.Text[end:]))
			w.cut(at, p.Text[:end]+"\n", history.CutNote(note, len(p.Media)), "")
		}
	}
}

func isReasoning(p winnow.Part) bool { return p.Kind == winnow.KindReasoning || p.Signature != "" }

func isCall(p winnow.Part) bool { return p.Kind == winnow.KindCall }

func (t Tiered) stub(w *workspace) {
	t.drop(w, func(s winnow.Step) bool { return w.reply(s, isCall) && w.reply(s, isReasoning) })
	for _, s := range w.older(keep(t.Keep)) {
		for _, at := range s.Outputs {
			w.cut(at, "", "removed", "")
		}
	}
}

func (t Tiered) skeleton(w *workspace) {
	t.drop(w, func(s winnow.Step) bool { return !w.reply(s, isCall) && len(s.Outputs) == 0 })
	// A reply with reasoning is still here only because it must stay, and it stays whole.
	steps := slices.DeleteFunc(slices.Clone(w.older(keep(t.Keep))), func(s winnow.Step) bool {
		return !w.reply(s, isCall) || w.reply(s, isReasoning)
	})
	w.removeParts(steps, func(s winnow.Step, i int, p winnow.Part) bool { return i < s.Reply && p.Kind == winnow.KindText })
}

func (t Tiered) drop(w *workspace, drop func(winnow.Step) bool) {
	if older := w.older(keep(t.Keep)); slices.ContainsFunc(older, drop) {
		w.drop(w.Budget.Window/100*tieredUsers, func(i int) bool { return i < len(older) && drop(older[i]) })
	}
}

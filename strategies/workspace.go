package strategies

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/tooluse"
)

// workspace is a strategy's working copy of a request's messages. Edits copy what
// they touch, so the request's own are never modified.
type workspace struct {
	winnow.Request
	outline winnow.Outline
	// edits counts the changes made so far.
	edits int
}

func newWorkspace(req winnow.Request) *workspace {
	w := &workspace{Request: req.WithDefaults()}
	// A conversation has found the live history and marked its outputs already, but a strategy may
	// be used alone.
	job := compact.Job{Messages: req.Messages, Window: w.Budget.Window, Meter: history.NewMeter(&winnow.Prompt{}, nil)}
	live, _ := job.Live(nil)
	messages := history.Clone(live)
	history.MarkOutputs(messages)
	w.replace(messages)
	w.edits = 0
	return w
}

func (w *workspace) replace(messages []winnow.Message) {
	w.Messages, w.outline = messages, winnow.OutlineOf(messages)
	w.edits++
}

func (w *workspace) used() int { return w.Meter.Overhead() + w.Meter.Messages(w.Messages...) }

func (w *workspace) tokens(s winnow.Step) int { return w.Meter.Messages(w.Messages[s.Start:s.End]...) }

// older returns the steps before the last n.
func (w *workspace) older(n int) []winnow.Step {
	return w.outline.Steps[:max(len(w.outline.Steps)-n, 0)]
}

func (w *workspace) output(at winnow.Output) winnow.Part {
	return w.Messages[at.Message].Parts[at.Part]
}

func (w *workspace) pinned(message, part int) bool {
	return w.Messages[message].Pinned || w.Messages[message].Parts[part].Pinned
}

// set puts p in a part's place, unless that part is pinned or signed, or is no larger.
func (w *workspace) set(message, part int, p winnow.Part) bool {
	m := &w.Messages[message]
	if was := m.Parts[part]; w.pinned(message, part) || was.Signature != "" || w.Meter.Part(p) >= w.Meter.Part(was) {
		return false
	}
	m.Parts = slices.Clone(m.Parts)
	m.Parts[part] = p
	w.edits++
	return true
}

// cut replaces an output with its ends around a note.
func (w *workspace) cut(at winnow.Output, head, note, tail string) bool {
	if tooluse.AsksUser(at.Call.Name) {
		return false // The user wrote it.
	}
	// Cut archives the original, so it is called only if the stub has a chance of being smaller.
	if p := w.output(at); w.pinned(at.Message, at.Part) || len(p.Media) == 0 && len(p.Text) <= len(head)+len(note)+len(tail)+citeBytes {
		return false
	}
	return w.set(at.Message, at.Part, w.Cut(w.output(at), head, note, tail))
}

// citeBytes is about what a stub's brackets and reference add to its note.
const citeBytes = 40

// drop removes steps, and reports which went. The user's messages get room tokens.
func (w *workspace) drop(room int, drop func(step int) bool) []bool {
	messages, dropped := w.Drop(room, drop)
	if slices.Contains(dropped, true) {
		w.replace(messages)
	}
	return dropped
}

// removeParts takes the unpinned parts for which remove is true out of steps. A
// message that is left empty goes too.
func (w *workspace) removeParts(steps []winnow.Step, remove func(s winnow.Step, message int, p winnow.Part) bool) {
	messages, emptied := slices.Clone(w.Messages), map[int]bool{}
	changed := false
	for _, s := range steps {
		for i := s.Start; i < s.End; i++ {
			m := w.Messages[i]
			gone := func(p winnow.Part) bool { return !m.Pinned && !p.Pinned && remove(s, i, p) }
			if slices.ContainsFunc(m.Parts, gone) {
				messages[i].Parts = slices.DeleteFunc(slices.Clone(m.Parts), gone)
				changed, emptied[i] = true, len(messages[i].Parts) == 0
			}
		}
	}
	kept := messages[:0]
	for i, m := range messages {
		if !emptied[i] {
			kept = append(kept, m)
		}
	}
	if changed {
		w.replace(kept)
	}
}

// removeNudges takes the nudges out of steps. If a nudge is all that separates two replies, a short
// note stays in its place.
func (w *workspace) removeNudges(steps []winnow.Step) {
	separator := map[int]bool{}
	for _, s := range steps {
		rest := w.Messages[s.Reply:s.End]
		if len(rest) > 0 && len(s.Outputs) == 0 && !slices.ContainsFunc(rest, func(m winnow.Message) bool { return !m.Nudge && m.Role != winnow.RoleSystem }) && rest[0].Nudge {
			separator[s.Reply] = true
			for j, p := range rest[0].Parts {
				p.Text = history.NudgeRemoved
				w.set(s.Reply, j, p)
			}
		}
	}
	w.removeParts(steps, func(_ winnow.Step, i int, p winnow.Part) bool {
		return w.Messages[i].Nudge && w.Messages[i].Role != winnow.RoleAssistant && p.Kind == winnow.KindText && !separator[i]
	})
}

// reply reports whether any part of a step's reply meets a test.
func (w *workspace) reply(s winnow.Step, test func(winnow.Part) bool) bool {
	return slices.ContainsFunc(w.Messages[s.Start:s.Reply], func(m winnow.Message) bool { return slices.ContainsFunc(m.Parts, test) })
}

// result returns the working copy as a strategy's result. If the copy is no smaller than the given
// messages, it returns those instead. That can happen because a digest may cost more than a light
// pass frees.
func (w *workspace) result(given []winnow.Message, report winnow.Report) winnow.Result {
	if n := history.SharedPrefix(given, w.Messages); w.edits == 0 || w.Meter.Messages(w.Messages[n:]...) >= w.Meter.Messages(given[n:]...) {
		return winnow.Result{Messages: given, Report: winnow.Report{Warnings: report.Warnings}}
	}
	return winnow.Result{Messages: w.Messages, Report: report}
}

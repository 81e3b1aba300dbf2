package strategies

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/protocol"
	"github.com/winnow/winnow/internal/shrink"
	"github.com/winnow/winnow/internal/twin"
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
	h := &workspace{Request: req.WithDefaults()}
	// A conversation has found the live history and marked its outputs already, but a strategy may
	// be used alone.
	job := shrink.Job{Messages: twin.Cast[[]llm.Message](req.Messages), Window: h.Budget.Window, Meter: meter.New(&llm.Prompt{}, nil)}
	live, _ := job.Live(nil)
	messages := history.Clone(live)
	history.MarkOutputs(messages)
	h.replace(twin.Cast[[]winnow.Message](messages))
	h.edits = 0
	return h
}

func (h *workspace) replace(messages []winnow.Message) {
	h.Messages, h.outline = messages, winnow.OutlineOf(messages)
	h.edits++
}

func (h *workspace) used() int { return h.Meter.Overhead() + h.Meter.Messages(h.Messages...) }

func (h *workspace) tokens(s winnow.Step) int { return h.Meter.Messages(h.Messages[s.Start:s.End]...) }

// older returns the steps before the last n.
func (h *workspace) older(n int) []winnow.Step {
	return h.outline.Steps[:max(len(h.outline.Steps)-n, 0)]
}

func (h *workspace) output(at winnow.Output) winnow.Part {
	return h.Messages[at.Message].Parts[at.Part]
}

func (h *workspace) pinned(message, part int) bool {
	return h.Messages[message].Pinned || h.Messages[message].Parts[part].Pinned
}

// set puts p in a part's place, unless that part is pinned or signed, or is no larger.
func (h *workspace) set(message, part int, p winnow.Part) bool {
	m := &h.Messages[message]
	if was := m.Parts[part]; h.pinned(message, part) || was.Signature != "" || h.Meter.Part(p) >= h.Meter.Part(was) {
		return false
	}
	m.Parts = slices.Clone(m.Parts)
	m.Parts[part] = p
	h.edits++
	return true
}

// cut replaces an output with its ends around a note.
func (h *workspace) cut(at winnow.Output, head, note, tail string) bool {
	if protocol.AsksUser(at.Call.Name) {
		return false // The user wrote it.
	}
	// Cut archives, so find out first whether it can be of any use.
	if p := h.output(at); h.pinned(at.Message, at.Part) || len(p.Media) == 0 && len(p.Text) <= len(head)+len(note)+len(tail)+citeBytes {
		return false
	}
	return h.set(at.Message, at.Part, h.Cut(h.output(at), head, note, tail))
}

// citeBytes is about what a stub's brackets and reference add to its note.
const citeBytes = 40

// drop removes steps, and reports which went. The user's messages get room tokens.
func (h *workspace) drop(room int, drop func(step int) bool) []bool {
	messages, dropped := h.Drop(room, drop)
	if slices.Contains(dropped, true) {
		h.replace(messages)
	}
	return dropped
}

// removeParts takes the unpinned parts for which remove is true out of steps. A
// message that is left empty goes too.
func (h *workspace) removeParts(steps []winnow.Step, remove func(s winnow.Step, message int, p winnow.Part) bool) {
	messages, emptied := slices.Clone(h.Messages), map[int]bool{}
	changed := false
	for _, s := range steps {
		for i := s.Start; i < s.End; i++ {
			m := h.Messages[i]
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
		h.replace(kept)
	}
}

// removeNudges takes the nudges out of steps. One that is all that separates two
// replies leaves a stub.
func (h *workspace) removeNudges(steps []winnow.Step) {
	separator := map[int]bool{}
	for _, s := range steps {
		rest := h.Messages[s.Reply:s.End]
		if len(rest) > 0 && len(s.Outputs) == 0 && !slices.ContainsFunc(rest, func(m winnow.Message) bool { return !m.Nudge && m.Role != winnow.RoleSystem }) && rest[0].Nudge {
			separator[s.Reply] = true
			for j, p := range rest[0].Parts {
				p.Text = history.NudgeRemoved
				h.set(s.Reply, j, p)
			}
		}
	}
	h.removeParts(steps, func(_ winnow.Step, i int, p winnow.Part) bool {
		return h.Messages[i].Nudge && h.Messages[i].Role != winnow.RoleAssistant && p.Kind == winnow.KindText && !separator[i]
	})
}

// reply reports whether any part of a step's reply meets a test.
func (h *workspace) reply(s winnow.Step, test func(winnow.Part) bool) bool {
	return slices.ContainsFunc(h.Messages[s.Start:s.Reply], func(m winnow.Message) bool { return slices.ContainsFunc(m.Parts, test) })
}

// result returns the history as a strategy's result, or the given messages if it
// is no smaller than they are: a digest can cost more than a light pass frees.
func (h *workspace) result(given []winnow.Message, report winnow.Report) winnow.Result {
	if h.edits == 0 || h.Meter.Messages(h.Messages...) >= h.Meter.Messages(given...) {
		return winnow.Result{Messages: given, Report: winnow.Report{Warnings: report.Warnings}}
	}
	return winnow.Result{Messages: h.Messages, Report: report}
}

package history

import (
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/llm"
)

// IsUsers reports whether p, a part of m, is a text or media that stands under the user's name.
func IsUsers(m *llm.Message, p *llm.Part) bool {
	return m.Role == llm.RoleUser && !m.ToolOutput && !p.ToolOutput && (p.Kind == llm.KindText || p.Kind == llm.KindMedia)
}

// FromUser reports whether m holds something that the user sent.
func FromUser(m *llm.Message) bool {
	return !m.Nudge && slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return IsUsers(m, &p) })
}

// IsInput is a stricter FromUser. It leaves out a message that holds only the harness's status
// blocks or Winnow's own texts.
func IsInput(m *llm.Message) bool {
	return !m.Nudge && slices.ContainsFunc(m.Parts, func(p llm.Part) bool {
		return IsUsers(m, &p) && !IsBlank(p) && !tooluse.IsStatus(p.Text) && !digest.Is(p.Text) && p.Text != StepsRemoved
	})
}

// FirstInput returns the index of the user's first input if that is in a step, as it is when the
// agent called a tool or spoke twice before it. Otherwise it returns -1. After a compaction block,
// no input is the first.
func (o Outline) FirstInput(messages []llm.Message) int {
	at := slices.IndexFunc(messages, func(m llm.Message) bool { return IsInput(&m) })
	if at < o.First || o.Resumed || slices.ContainsFunc(digest.Parse(o.Digest).Story, func(e digest.Entry) bool { return e.First }) {
		return -1
	}
	return at
}

// PinFirstInput pins the user's first input where the opening does not protect it. It modifies messages.
func PinFirstInput(messages []llm.Message) {
	if at := OpeningOf(messages).FirstInput(messages); at >= 0 {
		m := &messages[at]
		for j := range m.Parts {
			m.Parts[j].Pinned = m.Parts[j].Pinned || IsUsers(m, &m.Parts[j])
		}
	}
}

// ActionOf returns the call that a reply has written as text, if it makes no native one.
func ActionOf(reply []llm.Message) (tooluse.Action, bool) {
	if AnyHas(reply, llm.KindCall) {
		return tooluse.Action{}, false
	}
	for _, m := range slices.Backward(reply) {
		for _, p := range slices.Backward(m.Parts) {
			if p.Kind != llm.KindText {
				continue
			}
			if a, ok := tooluse.ActionIn(p.Text); ok {
				return a, true
			}
		}
	}
	return tooluse.Action{}, false
}

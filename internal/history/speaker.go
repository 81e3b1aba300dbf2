package history

import (
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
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

// FromHarness reports whether the harness wrote p, a part of messages[at] that stands under the user's name.
func FromHarness(messages []llm.Message, at int, p *llm.Part) bool {
	return !messages[at].FromUser && p.Kind == llm.KindText && (tooluse.IsStatus(p.Text) || IsSkill(messages, at, p))
}

// IsSkill reports whether p, a part of messages[at], is the text of a skill that the result before it announced.
func IsSkill(messages []llm.Message, at int, p *llm.Part) bool {
	const least = 400 // bytes
	announces := func(result llm.Part) bool {
		return result.Kind == llm.KindResult && tooluse.AnnouncesSkill(result.Text)
	}
	return len(p.Text) >= least && at > 0 && (slices.ContainsFunc(messages[at-1].Parts, announces) || slices.ContainsFunc(messages[at].Parts, announces))
}

// InputAt is [IsInput] for a message in its history, which also shows whether it is the text of a skill.
func InputAt(messages []llm.Message, at int) bool {
	m := &messages[at]
	return IsInput(m) && slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return IsUsers(m, &p) && !FromHarness(messages, at, &p) })
}

// EndsInRequest reports whether the user made a new request in messages[from:to], which follow a reply.
// Words do not make one if they are
// few, or interrupt the agent's work, or answer its question: the earlier request then still stands.
func EndsInRequest(messages []llm.Message, from, to int) bool {
	const leastWords, enough = 8, 400
	if slices.ContainsFunc(messages[from:to], func(m llm.Message) bool { return slices.ContainsFunc(m.Parts, m.IsOutput) }) {
		return false
	}
	if said := messages[from-1].Parts; len(said) > 0 && plaintext.EndsInQuestion(said[len(said)-1].Text) {
		return false
	}
	for at := from; at < to; at++ {
		if InputAt(messages, at) && slices.ContainsFunc(messages[at].Parts, func(p llm.Part) bool {
			return !tooluse.IsStatus(p.Text) && plaintext.Words(plaintext.Head(p.Text, enough)) >= leastWords
		}) {
			return true
		}
	}
	return false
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

package history

import (
	"cmp"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/llm"
)

// Marked returns a copy of messages in which all that a tool or Winnow wrote is marked as such.
func Marked(messages []llm.Message) []llm.Message {
	messages = Clone(messages)
	for i := range messages {
		for j := range messages[i].Parts {
			RestoreMarks(&messages[i], &messages[i].Parts[j])
		}
	}
	MarkOutputs(messages)
	return messages
}

// dateLayout names the month, because a question does.
const dateLayout = "2 January 2006"

// EachOrigin calls visit with the indices of each part, in order, and with who or what that part came from
// and when. Steps are counted from the start of the conversation, and the opening is step 0. A message
// without a time has the date of the one before.
func EachOrigin(messages []llm.Message, visit func(message, part int, origin archive.CatalogEntry)) {
	date := ""
	each := func(from, to, step int, outputs []Output) {
		for i := from; i < to; i++ {
			m := &messages[i]
			if !m.Time.IsZero() {
				date = m.Time.Format(dateLayout)
			}
			for j := range m.Parts {
				origin := archive.CatalogEntry{Source: sourceOf(m, &m.Parts[j]), Name: m.Name, Step: step, Date: date}
				if len(outputs) > 0 && outputs[0].Message == i && outputs[0].Part == j {
					origin.Name, outputs = cmp.Or(outputs[0].Call.Name, m.Name), outputs[1:]
				} else if m.Parts[j].Kind == llm.KindCall {
					origin.Name = m.Parts[j].Name
				}
				visit(i, j, origin)
			}
		}
	}
	o := OutlineOf(messages)
	each(0, o.First, 0, nil)
	folded := digest.Head(o.Digest).Steps
	for n, s := range o.Steps {
		each(s.Start, s.End, folded+n+1, s.Outputs)
	}
}

// sourceOf says who or what p, a part of m, came from.
func sourceOf(m *llm.Message, p *llm.Part) archive.Source {
	switch {
	case m.IsOutput(*p) || p.Kind == llm.KindOpaque:
		return archive.Output
	case p.Kind == llm.KindCall:
		return archive.Call
	case p.Kind == llm.KindReasoning:
		return archive.Reasoning
	case m.Role == llm.RoleAssistant:
		return archive.Assistant
	case m.Role == llm.RoleUser && !m.Nudge && !tooluse.IsStatus(p.Text):
		return archive.User
	}
	return archive.Harness
}

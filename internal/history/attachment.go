package history

import (
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// An attachment is the text that automatic recall adds to a user's message. It is always that
// message's last part.

// HasAttachment reports whether m has an attachment.
func HasAttachment(m *llm.Message) bool {
	last := len(m.Parts) - 1
	return last > 0 && m.Role == llm.RoleUser && m.Parts[last].Kind == llm.KindText && digest.Recalled.Holds(m.Parts[last].Text)
}

// OwnParts returns the parts of m without its attachment.
func OwnParts(m *llm.Message) []llm.Part {
	if HasAttachment(m) {
		return slices.Clip(m.Parts[:len(m.Parts)-1])
	}
	return m.Parts
}

// Detach returns messages without the attachments of the first n. If those have none, it returns
// that very slice.
func Detach(messages []llm.Message, n int) []llm.Message {
	out, copied := messages, false
	for i := range min(n, len(messages)) {
		if !HasAttachment(&messages[i]) {
			continue
		}
		if !copied {
			out, copied = slices.Clone(messages), true
		}
		out[i].Parts = OwnParts(&messages[i])
	}
	return out
}

// Unanswered returns the index of the user's newest message if the model has yet to reply to it, and
// otherwise -1. Plain text with which the harness has begun the reply for the model is no reply.
func Unanswered(messages []llm.Message) int {
	last := len(messages) - 1
	if last >= 0 && messages[last].Role == llm.RoleAssistant && len(messages[last].Parts) == 1 {
		if p := messages[last].Parts[0]; p.Kind == llm.KindText && p.Signature == "" {
			last--
		}
	}
	for i := last; i >= 0 && messages[i].Role != llm.RoleAssistant; i-- {
		if IsInput(&messages[i]) {
			return i
		}
	}
	return -1
}

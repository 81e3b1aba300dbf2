package history

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/llm"
)

// MaxMessages is the longest history that is accepted in one call.
const MaxMessages = 200_000

// These texts are written by Winnow in place of something that is gone. They are
// recognised again when a harness feeds a result back, so they must not change.
const (
	// StepsRemoved fills a message that a provider needs but that has no content left.
	StepsRemoved = "[Earlier steps were removed.]"
	// MediaRemoved stands for an image or a document.
	MediaRemoved = "[media removed]"
	// NudgeRemoved stands for a nudge that was all that kept two replies apart.
	NudgeRemoved = "[nudge removed]"
	// Empty stands for the content of a message that had none.
	Empty = "[empty]"
	// Interrupted is the result of a call that never got one.
	Interrupted = "[The call was interrupted and has no result.]"
	// OrphanPrefix introduces a result whose call is missing.
	OrphanPrefix = "[Output of a tool call that is not in this history:]\n"
)

// Text returns a text part.
func Text(text string) llm.Part { return llm.Part{Kind: llm.KindText, Text: text} }

// WithoutMedia returns the text that takes the place of a media part.
func WithoutMedia(p llm.Part) llm.Part {
	return llm.Part{Kind: llm.KindText, Text: MediaRemoved, ToolOutput: p.ToolOutput}
}

// CutNote returns the note of a stub, given the note on its text and the number of media that went.
func CutNote(text string, media int) string {
	switch {
	case media == 0:
		return text
	case text == "":
		return "media removed"
	}
	return "media removed, " + text
}

// Say returns a message that holds one text.
func Say(role llm.Role, text string) llm.Message {
	return llm.Message{Role: role, Parts: []llm.Part{Text(text)}}
}

// Has reports whether m has a part of the given kind.
func Has(m *llm.Message, kind llm.Kind) bool {
	for i := range m.Parts {
		if m.Parts[i].Kind == kind {
			return true
		}
	}
	return false
}

// AnyHas reports whether any of the messages has a part of the given kind.
func AnyHas(messages []llm.Message, kind llm.Kind) bool {
	for i := range messages {
		if Has(&messages[i], kind) {
			return true
		}
	}
	return false
}

// HasPin reports whether m or any of its parts is pinned.
func HasPin(m *llm.Message) bool {
	return m.Pinned || slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.Pinned })
}

// IsBlank reports whether p is unsigned text with nothing but white space in it.
func IsBlank(p llm.Part) bool {
	return p.Kind == llm.KindText && p.Signature == "" && strings.TrimSpace(p.Text) == ""
}

// RestoreMarks sets the marks of a message or a part that Winnow wrote. A
// provider's format has no place for them, so they are lost on the way through it.
func RestoreMarks(m *llm.Message, p *llm.Part) {
	text := m.Role == llm.RoleUser && p.Kind == llm.KindText
	alone, orphan := text && len(m.Parts) == 1, text && strings.HasPrefix(p.Text, OrphanPrefix)
	m.Nudge = m.Nudge || alone && p.Text == NudgeRemoved
	m.ToolOutput = m.ToolOutput || alone && (orphan || p.Text == StepsRemoved)
	p.ToolOutput = p.ToolOutput || orphan && !alone
	p.Error = p.Error || p.Kind == llm.KindResult && p.Text == Interrupted
}

// Clone copies messages deeply enough that no edit of the copy reaches them.
func Clone(messages []llm.Message) []llm.Message {
	n := 0
	for i := range messages {
		n += len(messages[i].Parts)
	}
	out, parts := slices.Clone(messages), make([]llm.Part, 0, n)
	for i := range out {
		start := len(parts)
		parts = append(parts, out[i].Parts...)
		out[i].Parts = parts[start:len(parts):len(parts)]
	}
	for i := range parts {
		parts[i].Media = slices.Clone(parts[i].Media)
	}
	return out
}

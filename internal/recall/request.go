package recall

import (
	"bytes"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// This file reads a request: what its new message asks, and what it shows already.

// queryOf returns the query for the message with that index, read with the exchange before it.
func queryOf(messages []llm.Message, at int) Query {
	if at < 0 || at >= len(messages) {
		return Query{}
	}
	var asked, reply string
	for _, m := range slices.Backward(messages[:at]) {
		if m.Role == llm.RoleAssistant && reply == "" {
			reply = wordsOf(&m)
		} else if history.IsInput(&m) {
			asked = wordsOf(&m)
			break
		}
	}
	return followUp(wordsOf(&messages[at]), asked, reply)
}

// wordsOf returns what a person or the model said in a message, without what was added to it.
func wordsOf(m *llm.Message) string {
	var words []string
	for _, p := range m.Parts {
		text, _ := digest.Split(p.Text)
		if p.Kind == llm.KindText && !m.IsOutput(p) && !tooluse.IsStatus(text) && !digest.DigestFrame.Holds(text) && !digest.Recalled.Holds(text) {
			words = append(words, text)
		}
	}
	return strings.TrimSpace(strings.Join(words, "\n"))
}

// shown is the text of a request, without its white space.
type shown struct{ text []byte }

func shownIn(messages []llm.Message) *shown {
	var s shown
	for _, m := range messages {
		for _, p := range m.Parts {
			// Providers hide old reasoning from the model.
			if p.Kind != llm.KindReasoning {
				s.add(plaintext.PassagesOf(p.Text).Readable(p.Text))
			}
		}
	}
	return &s
}

func (s *shown) add(text string) { s.text = append(appendSolid(s.text, text), '\n') }

// has reports whether the request shows every line of a text. Lines are compared one by one, because
// a digest or an attachment may have put something between them.
func (s *shown) has(text string) bool {
	for line := range strings.Lines(text) {
		if !bytes.Contains(s.text, appendSolid(nil, line)) {
			return false
		}
	}
	return true
}

// appendSolid appends a text without its spaces and control characters.
func appendSolid(to []byte, text string) []byte {
	to = slices.Grow(to, len(text))
	for i := range len(text) {
		if text[i] > ' ' {
			to = append(to, text[i])
		}
	}
	return to
}

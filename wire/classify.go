package wire

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
)

// Marks are what a harness knows of a message that a body cannot say.
type Marks struct {
	// Pinned, Nudge and ToolOutput set the fields of [winnow.Message].
	Pinned, Nudge, ToolOutput bool
	// FromUser says that a person wrote the message, however much it looks like a tool's output.
	FromUser bool
	// Pending lists the ids of the message's calls whose results are still to come.
	Pending []string
}

// classify makes the prompt's messages, with their marks.
func (b *Body) classify(prev *Body) {
	// A conversation looks for outputs again when it compacts, so only the bodies that need the marks
	// now pay for them at every call.
	acts := b.traits.has(hasAction) && !b.traits.has(hasCalls)
	asks := b.format == gemini && asksAboutHistory(b.fields)
	// Parts that get marks cannot be shared with another body, in which they may have others.
	share := b.opts.ReadOnly && !acts && !asks && b.opts.Classify == nil
	var known []winnow.Message
	if share && prev.unmarked != nil {
		known = prev.unmarked[:b.same]
	}
	messages := messagesOf(b.items, known, share)
	if b.Prompt.Messages = messages; acts {
		history.MarkOutputs(messages)
		for i := range messages {
			m := &messages[i]
			m.ToolOutput = len(m.Parts) > 0 && !slices.ContainsFunc(m.Parts, func(p winnow.Part) bool { return !p.ToolOutput })
		}
	}
	if b.traits.has(isPassing) {
		b.markCleared()
	} else if share {
		b.unmarked = messages
	}
	if asks {
		for i := range messages {
			for j := range messages[i].Parts {
				messages[i].Parts[j].Pending = messages[i].Parts[j].Kind == winnow.KindCall
			}
		}
	}
	if b.opts.Classify == nil {
		return
	}
	for i := range messages {
		m := &messages[i]
		marks := b.opts.Classify(i, *m)
		m.Pinned, m.Nudge, m.FromUser = marks.Pinned, marks.Nudge || m.Cleared, marks.FromUser
		m.ToolOutput = marks.ToolOutput || m.ToolOutput && !marks.FromUser
		for j := range m.Parts {
			p := &m.Parts[j]
			p.ToolOutput = p.ToolOutput && !marks.FromUser
			p.Pending = p.Pending || p.Kind == winnow.KindCall && slices.Contains(marks.Pending, p.ID)
		}
	}
}

// markCleared marks the passing messages that the user has written after. They are nudges too, so
// that they leave with their steps.
func (b *Body) markCleared() {
	answered := false
	for i, it := range slices.Backward(b.items) {
		if it.traits.has(isPassing) && answered && !history.Has(&b.Prompt.Messages[i], winnow.KindOpaque) {
			b.Prompt.Messages[i].Cleared, b.Prompt.Messages[i].Nudge = true, true
		}
		answered = answered || it.role == winnow.RoleUser
	}
}

package history

import (
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

func endsInDigest(m llm.Message) bool {
	last := len(m.Parts) - 1
	return last >= 0 && m.Parts[last].Kind == llm.KindText && digest.Is(m.Parts[last].Text)
}

// holdsOnlyNotes reports whether m is nothing but a digest from before any step
// was removed. Such a message holds notes that were pinned before the user wrote,
// and must not be taken for the user's first input.
func holdsOnlyNotes(m llm.Message) bool {
	return len(m.Parts) == 1 && endsInDigest(m) && digest.Head(m.Parts[0].Text).Steps == 0
}

// WithDigest returns messages with text as their digest, in place of any other.
// Empty text removes the digest. Text that is not framed as a digest is taken for
// a summary, and replaces only the summary of the digest that is there.
func WithDigest(messages []llm.Message, text string) []llm.Message {
	o := OpeningOf(messages)
	if text != "" && !digest.Is(text) {
		d := digest.Parse(o.Digest)
		d.Summary = text
		text = d.String()
	}
	if text == o.Digest {
		return messages
	}
	out := slices.Clone(messages)
	if o.Host < 0 {
		if o.Opening > 0 && IsTrigger(&out[o.Opening-1]) {
			o.Opening-- // The trigger must go on ending the request.
		}
		return slices.Insert(out, o.Opening, Say(llm.RoleUser, text))
	}
	parts := out[o.Host].Parts
	if o.Digest != "" {
		parts = parts[:len(parts)-1]
	}
	if text != "" {
		parts = append(slices.Clip(parts), Text(text))
	}
	// A message that held only the digest stays, because a history must open with
	// a user message.
	if len(parts) == 0 {
		parts = []llm.Part{Text(StepsRemoved)}
	}
	out[o.Host].Parts = parts
	return out
}

// MoveDigest puts a digest that Winnow wrote back at the end of the opening, if the
// user has added a message to the opening since then. It may modify messages.
func MoveDigest(messages []llm.Message) []llm.Message {
	o := OpeningOf(messages)
	for i := o.Live; i < o.Host; i++ {
		m := messages[i]
		if last := len(m.Parts) - 1; endsInDigest(m) && m.Parts[last].From.IsZero() {
			if messages[i].Parts = m.Parts[:last]; last == 0 {
				messages = slices.Delete(messages, i, i+1)
			}
			return WithDigest(messages, m.Parts[last].Text)
		}
	}
	return messages
}

// WithNotes returns messages whose digest holds the pinned notes and none of the
// unpinned ones, and reports whether that changed anything. Any other note in the
// digest stays, because the state that listed it may have been lost.
func WithNotes(messages []llm.Message, pinned, unpinned []string) ([]llm.Message, bool) {
	if len(pinned)+len(unpinned) == 0 {
		return messages, false
	}
	d := digest.Parse(OpeningOf(messages).Digest)
	notes := slices.DeleteFunc(slices.Clone(d.Notes), func(note string) bool { return slices.Contains(unpinned, note) })
	for _, note := range pinned {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if slices.Equal(notes, d.Notes) {
		return messages, false
	}
	d.Notes = notes
	return WithDigest(messages, d.String()), true
}

package winnow

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/digest"
)

// Pin puts a note in the digest, word for word, from the next request until
// [Conversation.Unpin]. That request loses the prompt cache. To pin what is in
// the history, see [Message.Pinned] and [Options.PinnedTools].
func (c *Conversation) Pin(ctx context.Context, note string) error {
	if strings.TrimSpace(note) == "" {
		return errors.New("winnow: the note is blank")
	}
	return c.update(ctx, func(s *state) error {
		s.Notes, s.Unpinned = withNote(s.Notes, note), withoutNote(s.Unpinned, note)
		return nil
	})
}

// keptUnpinned bounds the list of notes to take out, each of which is needed
// only while a history that holds it may still be handed in.
const keptUnpinned = 32

// Unpin takes a note out again. One that is not pinned is no error.
func (c *Conversation) Unpin(ctx context.Context, note string) error {
	return c.update(ctx, func(s *state) error {
		s.Notes, s.Unpinned = withoutNote(s.Notes, note), withNote(s.Unpinned, note)
		s.Unpinned = s.Unpinned[max(len(s.Unpinned)-keptUnpinned, 0):]
		return nil
	})
}

func withNote(notes []rawText, note string) []rawText {
	if slices.Contains(notes, rawText(note)) {
		return notes
	}
	return append(slices.Clip(notes), rawText(note))
}

func withoutNote(notes []rawText, note string) []rawText {
	return slices.DeleteFunc(slices.Clone(notes), func(n rawText) bool { return n == rawText(note) })
}

// noted returns messages with the state's notes in their digest, and whether
// that changed them. Other notes stay, since the state may have been lost.
func (s *state) noted(messages []Message) ([]Message, bool) {
	if len(s.Notes)+len(s.Unpinned) == 0 {
		return messages, false
	}
	d := digest.Parse(openingOf(messages).Digest)
	notes := slices.DeleteFunc(slices.Clone(d.Notes), func(n string) bool { return slices.Contains(s.Unpinned, rawText(n)) })
	for _, n := range s.Notes {
		if !slices.Contains(notes, string(n)) {
			notes = append(notes, string(n))
		}
	}
	if slices.Equal(notes, d.Notes) {
		return messages, false
	}
	d.Notes = notes
	return WithDigest(messages, d.String()), true
}

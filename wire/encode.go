package wire

import (
	"errors"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
)

// Encode returns the body with the given messages in place of its own. The messages may be the
// body's own or a prefix of them, and they may have been edited, rearranged or made by hand. If
// nothing has changed, the result is the very slice that was decoded.
//
// Encode keeps the request valid for its provider. Content that came as a string stays a string,
// even if texts were added to it. A message becomes several entries where the format requires that,
// such as one for each result. New blank text is not written, and neither is a message that has no
// parts. A cache mark on a removed block moves to the nearest block before it. A citation of a
// removed source is removed, and other citations are renumbered. For Bedrock, messages with the
// same role that have become neighbours are merged. For Gemini, whose list has no system role, a
// new system message is written as the user's.
//
// It is an error to change the text of a signed part and keep its signature, to give a call
// arguments that the provider could not parse, or to give Ollama media other than an inline image.
func (b *Body) Encode(messages []winnow.Message) ([]byte, error) { return b.EncodeInto(nil, messages) }

// EncodeInto is [Body.Encode], but may overwrite and return the memory of spare, up to its capacity.
func (b *Body) EncodeInto(spare []byte, messages []winnow.Message) ([]byte, error) {
	if b.format == nil {
		return nil, errors.New("wire: Encode needs a Body from Decode")
	}
	same := 0
	if len(messages) > 0 && len(b.unmarked) > 0 && &messages[0] == &b.unmarked[0] {
		same = min(len(messages), len(b.unmarked)) // They are read-only, so there is no edit to look for.
	}
	for same < min(len(messages), len(b.items)) && messages[same].Data == any(b.items[same]) && b.items[same].matches(&messages[same]) {
		same++
	}
	switch {
	case same == len(messages) && same == len(b.items):
		return b.input, nil
	case same == len(messages) && same > 0:
		return slices.Concat(b.input[:b.from+int(b.entries[same-1].end)], b.input[b.to:]), nil
	}
	rules, _ := provider.RulesOfFormat(b.format.name) // Every format is known there.
	w := writer{body: b, rules: rules, messages: messages, entries: make([]written, 0, len(messages))}
	if err := w.writeAll(); err != nil {
		return nil, err
	}
	return w.bytes(spare), nil
}

// writer builds the list of a body that has changed.
type writer struct {
	body     *Body
	rules    provider.Rules
	messages []winnow.Message
	// marks holds the cache marks that differ from the decoded ones.
	marks   map[spot]string
	entries []written
	// bare says that the only entry stands in place of the list, and needs no brackets.
	bare bool

	// at is the index of the message that is being written.
	at int
	// calls holds, by id, the calls before the position indexed that have no result yet.
	calls   map[string][]*winnow.Part
	indexed spot
	err     error
}

// spot is the position of a part in the messages being written.
type spot struct{ message, part int }

type written struct {
	// gap is the comma and the white space that came before the entry, or nil.
	gap []byte
	raw string
	// item is what the entry was made from, or nil.
	item *item
	// role is that of the message which the entry was written for.
	role winnow.Role
}

// value returns the entry as a value. It is absent if an edit made it too deep to read.
func (e *written) value() rawjson.Value {
	if e.item != nil && e.raw == e.item.value.Raw() {
		return e.item.value
	}
	v, _ := rawjson.Parse(e.raw)
	return v
}

func (w *writer) writeAll() error {
	f := w.body.format
	if f.marks {
		w.marks = w.body.planMarks(w.messages)
	}
	for ; w.at < len(w.messages); w.at++ {
		m := &w.messages[w.at]
		it := f.itemOf(m)
		if it.matches(m) && it.value.IsObject() && !w.remarked(m) {
			w.add(it, it.value.Raw())
			continue
		}
		if d := w.draft(it); len(d.parts) > 0 && w.err == nil {
			w.write(d)
		}
		if w.err != nil {
			return w.err
		}
	}
	w.mendCitations()
	if w.body.traits.has(hasBreakpoint) {
		w.keepBreakpoints()
	}
	if w.rules.Alternates {
		w.mergeNeighbours()
	}
	return nil
}

func (w *writer) remarked(m *winnow.Message) bool {
	for j := 0; len(w.marks) > 0 && j < len(m.Parts); j++ {
		if _, ok := w.marks[spot{w.at, j}]; ok {
			return true
		}
	}
	return false
}

// add appends an entry, with the spacing that its item had in this body. The item may be nil.
func (w *writer) add(it *item, raw string) {
	e, entries := written{raw: raw, item: it, role: w.messages[w.at].Role}, w.body.entries
	if e.role == winnow.RoleTool && w.rules.ResultsFromUser {
		e.role = winnow.RoleUser
	}
	if i := 1; len(entries) > 1 {
		if it != nil && it.index < len(entries) {
			i = max(it.index, 1)
		}
		e.gap = w.body.input[w.body.from:][entries[i-1].end:entries[i].start]
	}
	w.entries = append(w.entries, e)
}

func (w *writer) bytes(spare []byte) []byte {
	b := w.body
	size := b.from + len(b.input) - b.to + 2
	for _, e := range w.entries {
		size += len(e.gap) + 1 + len(e.raw)
	}
	out := append(slices.Grow(spare[:0], size), b.input[:b.from]...)
	brackets := b.bare && !w.bare
	if brackets {
		out = append(out, '[')
	}
	for i, e := range w.entries {
		if i > 0 && e.gap == nil {
			out = append(out, ',')
		} else if i > 0 {
			out = append(out, e.gap...)
		}
		out = append(out, e.raw...)
	}
	if brackets {
		out = append(out, ']')
	}
	return append(out, b.input[b.to:]...)
}

package history

import (
	"slices"

	"github.com/winnow/winnow/llm"
)

// Tracker keeps the [Chain] of a history up to date from call to call, and hashes
// only the messages that are new or have changed. It is a cache, so no decision
// depends on what it has seen before. The zero value is ready to use.
type Tracker struct {
	Chain
	copies []messageCopy
	// addresses has one entry for each message. It is all that most calls read.
	addresses []address
	// frozen is the history itself if it is read-only, and otherwise nil.
	frozen []llm.Message
}

// messageCopy is what the tracker remembers of a message. It has to be a copy,
// because a harness may edit its messages in place.
type messageCopy llm.Message

// Messages returns a copy of the history, without the harness's data.
func (t *Tracker) Messages() []llm.Message {
	messages := make([]llm.Message, len(t.copies))
	for i, c := range t.copies {
		messages[i] = llm.Message(c)
	}
	return Clone(messages)
}

// Update makes the tracker describe messages. It calls changed, in order, with the
// index of each message that is new or differs from the one that was there.
func (t *Tracker) Update(messages []llm.Message, changed func(i int)) {
	known := min(len(t.copies), len(messages))
	clear(t.copies[known:])
	t.copies = slices.Grow(t.copies[:known], len(messages)-known)[:len(messages)]
	t.addresses = slices.Grow(t.addresses[:known], len(messages)-known)[:len(messages)]
	t.links = slices.Grow(t.links[:known], len(messages)-known)[:len(messages)]
	first := known
	var h Hasher
	for i := range messages {
		m := &messages[i]
		if i < len(t.frozen) && isCopyOf(m, &t.frozen[i]) {
			continue
		}
		at := addressOf(m)
		if i < known && t.addresses[i] == at {
			continue
		}
		if i >= known || !t.copies[i].equals(m) {
			t.links[i].sum, first = h.Sum(m), min(first, i)
			changed(i)
		}
		// Equal text at another address is copied too. That lets go of the old
		// strings, which may be slices of a whole request body.
		t.addresses[i] = at
		t.copies[i].set(m)
	}
	t.relink(messages, first)
	t.frozen = nil
}

// Freeze promises that messages, which the tracker must describe, will never be edited, and nor will
// their parts. The next update then does not read the parts that it shares with them.
func (t *Tracker) Freeze(messages []llm.Message) { t.frozen = messages }

// isCopyOf reports whether m has the very parts of other, and the same role and marks.
func isCopyOf(m, other *llm.Message) bool {
	return len(m.Parts) > 0 && len(m.Parts) == len(other.Parts) && &m.Parts[0] == &other.Parts[0] &&
		m.Role == other.Role && m.Pinned == other.Pinned && m.Cleared == other.Cleared
}

func (c *messageCopy) equals(m *llm.Message) bool {
	if c.Role != m.Role || c.Pinned != m.Pinned || c.Cleared != m.Cleared || len(c.Parts) != len(m.Parts) {
		return false
	}
	for i := range m.Parts {
		a, b := &c.Parts[i], &m.Parts[i]
		if a.Pinned != b.Pinned || a.Pending != b.Pending || !SameContent(a, b) {
			return false
		}
	}
	return true
}

func (c *messageCopy) set(m *llm.Message) {
	clear(c.Parts)
	parts := append(c.Parts[:0], m.Parts...)
	*c = messageCopy(*m)
	c.Parts, c.Data = parts, nil
	for i := range c.Parts {
		c.Parts[i].Data, c.Parts[i].Media = nil, slices.Clone(c.Parts[i].Media)
	}
}

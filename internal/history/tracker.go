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
}

// messageCopy is what the tracker remembers of a message. It has to be a copy,
// because a harness may edit its messages in place.
type messageCopy struct {
	role   llm.Role
	pinned bool
	parts  []llm.Part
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
}

func (c *messageCopy) equals(m *llm.Message) bool {
	if c.role != m.Role || c.pinned != m.Pinned || len(c.parts) != len(m.Parts) {
		return false
	}
	for i := range m.Parts {
		a, b := &c.parts[i], &m.Parts[i]
		if a.Pinned != b.Pinned || a.Pending != b.Pending || !SameContent(a, b) {
			return false
		}
	}
	return true
}

func (c *messageCopy) set(m *llm.Message) {
	clear(c.parts)
	c.role, c.pinned, c.parts = m.Role, m.Pinned, append(c.parts[:0], m.Parts...)
	for i := range c.parts {
		c.parts[i].Data, c.parts[i].Media = nil, slices.Clone(c.parts[i].Media)
	}
}

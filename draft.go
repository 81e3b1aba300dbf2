package winnow

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/digest"
)

// draft is a private copy of a view in which every message and part knows where
// it came from, so that whatever a strategy makes of it can become a checkpoint.
type draft struct {
	messages []Message
	// covers is the length of the full history that the messages stand for. hashes
	// has its chain, then that of one message less, and so on back to the last reply.
	covers int
	hashes []hash
	// intact has the parts that are still as in the full history, and whole the
	// number of parts in each message that is.
	intact map[place]*Part
	whole  map[int]int
}

// draftOf takes messages that are c's view followed by later ones.
func (c *checkpoint) draftOf(messages []Message) draft {
	d := draft{messages: clone(messages), intact: make(map[place]*Part, len(messages)), whole: make(map[int]int, len(messages))}
	d.covers = c.Len + len(messages) - len(c.View)
	for i := range d.messages {
		m, from := &d.messages[i], slot{From: c.Len + i - len(c.View) + 1}
		if i < len(c.View) {
			from = c.View[i]
		}
		m.from, m.Nudge, m.ToolOutput = from.From, m.Nudge || from.Nudge, m.ToolOutput || from.ToolOutput
		if len(from.Parts) == 0 {
			d.whole[m.from] = len(m.Parts)
		}
		for j := range m.Parts {
			p := &m.Parts[j]
			p.from = from.placeOf(j)
			m.markOwn(p)
			if len(from.Parts) > 0 && from.Parts[j].Content != nil {
				p.Ref = from.Parts[j].Content.Ref // lost on the way through a provider's format
			} else {
				d.intact[p.from] = p
			}
		}
	}
	return d
}

// markOwn restores the marks of a part that Winnow wrote, for which a provider's
// format has no place.
func (m *Message) markOwn(p *Part) {
	alone := m.Role == RoleUser && len(m.Parts) == 1 && p.Kind == KindText
	m.Nudge = m.Nudge || alone && p.Text == digest.NudgeStub
	m.ToolOutput = m.ToolOutput || alone && (strings.HasPrefix(p.Text, orphanText) || p.Text == removedText)
	p.Error = p.Error || p.Kind == KindResult && p.Text == interruptedText
}

// clone copies messages deeply enough that no edit to the copy reaches them.
func clone(messages []Message) []Message {
	n := 0
	for i := range messages {
		n += len(messages[i].Parts)
	}
	out, parts := slices.Clone(messages), make([]Part, 0, n)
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

// seal records messages, made from the draft, as a checkpoint. It leaves t
// describing the view.
func (d *draft) seal(messages []Message, input source, t *tracker) *checkpoint {
	c := &checkpoint{Len: d.covers, View: make([]slot, len(messages))}
	for i, m := range messages {
		s := slot{From: m.from, Nudge: m.Nudge, ToolOutput: m.ToolOutput}
		if m.from == 0 {
			s.Role, s.Pinned = m.Role, m.Pinned
		}
		parts, known := d.whole[m.from]
		unchanged := known && parts == len(m.Parts)
		for j, p := range m.Parts {
			ps := partSlot{Message: p.from.message, Part: p.from.part}
			if was := d.intact[p.from]; was == nil || !sameContent(was, &p) || was.Error != p.Error {
				ps.Content = &content{p.Kind, rawText(p.Text), p.ID, p.Name, p.Signature, p.Media, p.Error, p.Ref}
			}
			unchanged = unchanged && ps.Content == nil && p.from == place{int32(m.from), int32(j + 1)}
			s.Parts = append(s.Parts, ps)
		}
		if unchanged {
			s = slot{From: m.from}
		}
		c.View[i] = s
	}
	// What follows the last reply is left out where it is unchanged. Harnesses put a
	// reminder there that the next call no longer has, and the checkpoint must outlive it.
	for c.Tail+1 < len(d.hashes) && len(c.View) > 1 {
		if last := c.View[len(c.View)-1]; last.From != c.Len || len(last.Parts) > 0 {
			break
		}
		c.View, c.Len, c.Tail = c.View[:len(c.View)-1], c.Len-1, c.Tail+1
	}
	c.Hash = d.hashes[c.Tail]
	// The view is hashed as it will be returned, without the pins that a pass adds.
	if applied, ok := c.apply(input); ok {
		t.update(applied)
		c.ViewHash = t.chain(len(c.View))
	}
	return c
}

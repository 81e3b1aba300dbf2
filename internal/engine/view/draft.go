package view

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Draft is a private copy of a view for a compaction to work on. Every message and
// part in it knows where it came from, so that whatever a strategy makes of them can
// be sealed as a checkpoint.
type Draft struct {
	Messages []llm.Message
	// Covers is the length of the full history that the messages stand for.
	Covers int

	// hashes[i] is the hash of the full history without its last i messages. The list
	// goes back as far as the last reply.
	hashes []history.Hash
	// marks is the trace of the full history, if that is what the caller gave.
	marks history.Trace
	// from is the stored checkpoint that the messages come from.
	from *Checkpoint
	// fleeting is as in [Checkpoint], and takes in what the present history shows.
	fleeting bool
	// intact holds the parts that are still as they are in the full history.
	intact map[llm.Place]*llm.Part
	// whole holds the number of parts in each message that is still as it was.
	whole map[int]int
}

// Draft returns a draft of the matched messages, without their attachments. Given is what the caller
// gave, and the chain must be that of those messages.
func (m Match) Draft(given []llm.Message, chain history.Chain) *Draft {
	c, n := m.At, len(m.Messages)
	d := &Draft{
		Messages: history.Clone(history.Detach(m.Messages, n)), Covers: c.Len + n - len(c.View), fleeting: c.Fleeting, from: m.Stored,
		intact: make(map[llm.Place]*llm.Part, n), whole: make(map[int]int, n),
	}
	for i := range d.Messages {
		if i < len(c.View) {
			d.trace(&d.Messages[i], c.View[i])
		} else {
			d.trace(&d.Messages[i], Slot{From: c.Len + i - len(c.View) + 1})
		}
	}
	if m.Base.Len == 0 {
		d.marks = history.TraceOf(given, chain)
	}
	tail, later := 0, m.Messages[max(len(c.View), history.OpeningOf(m.Messages).First):]
	for tail < len(later) && later[len(later)-1-tail].Role != llm.RoleAssistant {
		tail++
	}
	d.hashes = []history.Hash{m.Base.fullHash(chain, d.Covers-tail)}
	for i := chain.Len() - tail; i < chain.Len(); i++ {
		d.hashes = append(d.hashes, d.hashes[len(d.hashes)-1].Then(chain.Sum(i)))
	}
	slices.Reverse(d.hashes)
	return d
}

// trace tells a message and its parts where they came from, and gives them back the
// marks that a provider's format has no place for.
func (d *Draft) trace(m *llm.Message, from Slot) {
	m.From = llm.Place{Message: int32(from.From)}
	m.Nudge, m.ToolOutput = m.Nudge || from.Nudge, m.ToolOutput || from.ToolOutput
	if len(from.Parts) == 0 {
		d.whole[from.From] = len(m.Parts)
	}
	for j := range m.Parts {
		p := &m.Parts[j]
		p.From = from.placeOf(j)
		history.RestoreMarks(m, p)
		if len(from.Parts) > 0 && from.Parts[j].Content != nil {
			p.Ref, p.ToolOutput = from.Parts[j].Content.Ref, p.ToolOutput || from.Parts[j].Content.ToolOutput
		} else {
			d.intact[from.placeOf(j)] = p
		}
	}
}

// Seal records messages, which were made from the draft, as a checkpoint.
func (d *Draft) Seal(messages []llm.Message, in Input, read Inputs) *Checkpoint {
	c := &Checkpoint{Len: d.Covers, View: make([]Slot, len(messages)), Trace: d.marks, Fleeting: d.fleeting}
	for i := range messages {
		c.View[i] = d.slotFor(&messages[i])
	}
	// What follows the last reply is left out where it is unchanged. Harnesses put a
	// reminder there that the next call no longer has, and the checkpoint must outlive it.
	for c.Tail+1 < len(d.hashes) && len(c.View) > 1 {
		if last := c.View[len(c.View)-1]; last.From != c.Len || len(last.Parts) > 0 {
			break
		}
		c.View, c.Len, c.Tail = c.View[:len(c.View)-1], c.Len-1, c.Tail+1
	}
	if c.Hash = d.hashes[c.Tail]; len(c.Trace) > 0 {
		c.Quotes, c.Names = d.quotes(c, in, read), namesOf(in.given)
		c.Goal, c.Sizes = goalOf(in.given), make([]byte, len(in.given))
		for i := range in.given {
			c.Sizes[i] = sizeOf(&in.given[i])
		}
	}
	// The view is hashed as the caller will get it, without the pins that a pass adds.
	if applied, ok := c.apply(in); ok {
		c.ViewHash = history.Chain{}.Next(applied[:len(c.View)], nil).Whole()
	}
	return c
}

func (d *Draft) slotFor(m *llm.Message) Slot {
	from := m.From.Message
	s := Slot{From: int(from), Nudge: m.Nudge, ToolOutput: m.ToolOutput}
	if from == 0 {
		s.Role, s.Pinned = m.Role, m.Pinned
	}
	parts, known := d.whole[s.From]
	unchanged := known && parts == len(m.Parts)
	for j := range m.Parts {
		p := &m.Parts[j]
		ps := PartSlot{Place: p.From}
		if was := d.intact[ps.Place]; was == nil || !history.SameContent(was, p) || was.Error != p.Error {
			ps.Content = contentOf(p)
		}
		unchanged = unchanged && ps.Content == nil && ps.Place == llm.Place{Message: from, Part: int32(j + 1)}
		s.Parts = append(s.Parts, ps)
	}
	if unchanged {
		return Slot{From: s.From}
	}
	return s
}

package view

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// Harnesses put things in a request that the next one lacks or has elsewhere: a reminder, retrieved
// context, a note a few messages from the end, a prefill, or the time in the first message. Some also drop
// their oldest messages. None of that touches what a compaction folded, so the compaction should outlive it.
//
// The model's replies are the one thing that no such habit changes, so two histories are aligned on those.

const (
	// leastReplies is the number of replies that a history must share with a checkpoint's, if it starts
	// differently. Fewer could be the canned answers of another conversation.
	leastReplies = 4
	// nearEnd is how many messages from the end of a history a harness may put a passing note.
	nearEnd = 12
	// mostTries bounds the search for where a trimmed history starts, which identical replies could make quadratic.
	mostTries = 64
)

// alignment pairs the messages of a checkpoint's history with those of the history that is given now.
type alignment struct {
	c        *Checkpoint
	was, now history.Trace
	// shown[i] says that the view holds the old message with index i, whole or cut. The others were folded.
	shown []bool
	// to[i] is the new number of the old message with index i, counted from 1. It is 0 if that message is gone.
	to []int
	// added holds the numbers of the new messages among the steps that stay. carried holds those of the new
	// asides among the steps that were folded.
	added, carried []int
	// end is the number of the last new message that has been paired.
	end int
}

// realigned returns the checkpoint that does to the given messages what c did to its own history. It
// returns nil if they differ in what c folded, or have not gone on from that history. Now is their trace.
func (c *Checkpoint) realigned(given []llm.Message, chain history.Chain, now history.Trace) *Checkpoint {
	a := alignment{c: c, was: c.Trace, now: now, shown: make([]bool, len(c.Trace)), to: make([]int, len(c.Trace))}
	for _, slot := range c.View {
		if slot.From > 0 {
			a.shown[slot.From-1] = true
		}
	}
	for i := c.Len; i < len(a.shown); i++ {
		a.shown[i] = true
	}
	was, is := a.was.Replies(), now.Replies()
	trimmed, ok := a.trimmed(was, is)
	if !ok {
		return nil
	}
	opening := history.OpeningOf(given)
	if (trimmed > 0 || !a.sameOpening(opening.First, history.SystemLen(given))) && (len(was)-trimmed < leastReplies || opening.Digest != "") {
		return nil // A history that brings a digest of its own is a view that was fed back.
	}
	was = was[trimmed:]
	for n := range was {
		// The last step has no reply after it to mark its end.
		wasEnd, isEnd := len(a.was), min(is[n]+len(a.was)-was[n]+nearEnd, len(now))
		if n+1 < len(was) {
			wasEnd, isEnd = was[n+1], is[n+1]
		}
		if !a.pairStep(was[n], wasEnd, is[n], isEnd) {
			return nil
		}
	}
	view, ok := a.view(given, opening)
	if !ok {
		return nil
	}
	out := *c
	out.Len, out.Hash, out.View, out.ViewHash, out.Tail = a.end, chain.Prefix(a.end), view, history.Hash{}, 0
	return &out
}

// trimmed returns the number of old replies that the new history has lost from its start. It reports
// whether the new history starts with all the other ones.
func (a *alignment) trimmed(was, is []int) (n int, ok bool) {
	same := func(i, j int) bool { return a.was[i] == a.now[j] }
	for tries := 0; n < len(was) && tries < mostTries; n++ {
		rest := was[n:]
		if len(rest) > len(is) || !same(rest[0], is[0]) || !same(rest[len(rest)-1], is[len(rest)-1]) {
			continue
		}
		if tries++; slices.EqualFunc(rest, is[:len(rest)], same) {
			return n, true
		}
	}
	return 0, false
}

// sameOpening reports whether the openings agree after their leading system messages. The new one has n messages.
func (a *alignment) sameOpening(n, system int) bool {
	return n < len(a.was) && a.was[n].Kind != history.OpeningMark && slices.Equal(a.was[system:n], a.now[system:n])
}

// pairStep pairs the old messages from i to iEnd with the new ones from j to jEnd. Both ranges start with
// the same reply. It reports whether the checkpoint survives the differences.
func (a *alignment) pairStep(i, iEnd, j, jEnd int) bool {
	folded, last := !a.shown[i], iEnd == len(a.was)
	add := func(until int) bool {
		for ; j < until; j++ {
			switch {
			case !folded:
				a.added = append(a.added, j+1)
			case a.now[j].Kind == history.AsideMark:
				a.carried = append(a.carried, j+1)
			default:
				return false // The digest would have told of this message.
			}
		}
		return true
	}
	for ; i < min(iEnd, a.c.Len); i++ {
		was := a.was[i]
		at := slices.IndexFunc(a.now[j:min(j+nearEnd, jEnd)], func(m history.Mark) bool { return m.Sum == was.Sum })
		if at < 0 {
			if passing := was.Kind == history.AsideMark || was.Kind == history.UserMark && i >= len(a.was)-nearEnd; !a.shown[i] && !passing {
				return false
			}
			continue
		}
		if !add(j + at) {
			return false
		}
		j++
		a.to[i], a.end = j, j
	}
	return last || add(jEnd)
}

// view returns the checkpoint's slots with the new numbers, among slots for the messages that are new.
func (a *alignment) view(given []llm.Message, opening history.Outline) ([]Slot, bool) {
	view, added := a.openingSlots(given, opening), a.added
	for _, number := range a.carried {
		view = append(view, Slot{From: number})
	}
	for _, slot := range a.c.View {
		own := func(p PartSlot) bool { return p.Message == 0 || int(p.Message) == slot.From }
		if slot.digest() != nil || slot.From > 0 && a.to[slot.From-1] == 0 {
			// The opening's slots are made already, and any other of these messages is gone. A repair may
			// have moved a part of another message into it, which must not go with it.
			if slices.ContainsFunc(slot.Parts, func(p PartSlot) bool { return !own(p) }) {
				return nil, false
			}
			continue
		}
		slot, ok := a.renumbered(slot)
		if !ok {
			return nil, false
		}
		for len(added) > 0 && added[0] < slot.From {
			view, added = append(view, Slot{From: added[0]}), added[1:]
		}
		view = append(view, slot)
	}
	for _, number := range added {
		if number < a.end {
			view = append(view, Slot{From: number})
		}
	}
	return view, true
}

// openingSlots returns the new opening as it is, with the checkpoint's digest at its end.
func (a *alignment) openingSlots(given []llm.Message, opening history.Outline) []Slot {
	slots := make([]Slot, opening.First)
	for i := range slots {
		slots[i].From = i + 1
	}
	at := slices.IndexFunc(a.c.View, func(s Slot) bool { return s.digest() != nil })
	if at < 0 {
		return slots
	}
	if opening.Host < 0 {
		return append(slots, Slot{Role: llm.RoleUser, Parts: []PartSlot{{Content: a.c.View[at].digest()}}})
	}
	host, parts := &slots[opening.Host], len(given[opening.Host].Parts)
	if opening.Digest != "" {
		parts--
	}
	for j := range parts {
		host.Parts = append(host.Parts, PartSlot{Place: llm.Place{Message: int32(host.From), Part: int32(j + 1)}})
	}
	host.Parts = append(host.Parts, PartSlot{Content: a.c.View[at].digest()})
	return slots
}

// renumbered returns a slot with the new numbers, and reports whether all that it points to is still there.
func (a *alignment) renumbered(s Slot) (Slot, bool) {
	if s.From > 0 {
		s.From = a.to[s.From-1]
	}
	s.Parts = slices.Clone(s.Parts)
	for j := range s.Parts {
		if from := &s.Parts[j].Message; *from > 0 {
			if *from = int32(a.to[*from-1]); *from == 0 {
				return s, false
			}
		}
	}
	return s, true
}

// digest returns the digest that the compaction wrote into this message, or nil.
func (s Slot) digest() *Content {
	if len(s.Parts) > 0 {
		if c := s.Parts[len(s.Parts)-1].Content; c != nil && c.Kind == llm.KindText && digest.DigestFrame.Holds(string(c.Text)) {
			return c
		}
	}
	return nil
}

// Departure explains why c does not apply to a history that has gone on from it. It returns nil if the
// history has not gone on from it, as after a rewind. The chain must be that of the messages.
func (c *Checkpoint) Departure(messages []llm.Message, chain history.Chain) error {
	replies, now := c.Trace.Replies(), history.TraceOf(messages, chain)
	if len(replies) == 0 || !slices.Contains(now, c.Trace[replies[len(replies)-1]]) {
		return nil
	}
	at := history.SystemLen(messages)
	for at < min(len(now), len(c.Trace)) && now[at].Sum == c.Trace[at].Sum {
		at++
	}
	return fmt.Errorf("winnow: the last compaction could not be reused, because the history has been edited or trimmed since, from message %d on; "+
		"a harness that does this at every call pays for a compaction at every call", at)
}

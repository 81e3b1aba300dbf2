package view

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// A harness puts things in one request that the next lacks, and a user deletes or edits a message. A
// compaction outlives such a change as far as it can, and this file renumbers it for the new history.

// nearEnd is how many messages from the end of a history a harness may put a passing note.
const nearEnd = 12

// alignment pairs the messages of a checkpoint's history with those of the history that is given now.
type alignment struct {
	c        *Checkpoint
	was, now history.Trace
	given    []llm.Message
	// marked is a copy of given with its outputs marked. It is made when it is first needed.
	marked  []llm.Message
	opening history.Outline
	// shown[i] says that the view holds the old message with index i, whole or cut. The others were folded.
	shown []bool
	// to[i] is the new index of the old message with index i. It is -1 if that message is gone, or if it is
	// in either opening. changed holds the old indices of the tools' outputs that are shorter now.
	to      []int
	changed map[int]bool
	// added holds the indices of the new messages among the steps that stay. carried holds those of the new
	// asides among the steps that were folded.
	added, carried []int
	// end is the number of new messages that the checkpoint stands for.
	end int
}

// realigned returns the checkpoint that does to the given messages what c did to its own history, or nil if
// there is none. Now is their trace. It does not look at what c quotes, but says whether any message is gone.
func (c *Checkpoint) realigned(given []llm.Message, chain history.Chain, now history.Trace) (_ *Checkpoint, gone bool) {
	a := alignment{
		c: c, was: c.Trace, now: now, given: given, opening: history.OpeningOf(given),
		shown: make([]bool, len(c.Trace)), to: c.Trace.Align(now), changed: map[int]bool{},
	}
	text := c.Digest()
	for _, slot := range c.View {
		if slot.From > 0 {
			a.shown[slot.From-1] = true
		}
	}
	for i := c.Len; i < len(a.shown); i++ {
		a.shown[i] = true
	}
	for i := history.SystemLen(given); i < c.Len; i++ {
		gone = gone || a.to[i] < 0 && a.was[i].Kind != history.AsideMark
	}
	if a.opening.Digest != "" && !slices.Contains(a.to, a.opening.Host) {
		return nil, gone // A history that brings a digest of its own is a view that was fed back.
	}
	paired := slices.Clone(a.to)
	if len(a.was.Replies()) == 0 || !a.place() || !a.outlives(digest.Parse(text), text, paired) {
		return nil, gone
	}
	view, ok := a.view()
	if !ok {
		return nil, gone
	}
	out := *c
	out.Len, out.Hash, out.View, out.ViewHash, out.Tail = a.end, chain.Prefix(a.end), view, history.Hash{}, 0
	out.Fleeting = c.Fleeting || len(a.changed) >= habit
	return &out, gone
}

// habit is how many outputs a harness must shorten at once to be taken to do so always. One or two may have been
// scrubbed by hand.
const habit = 3

// outlives reports whether a compaction with that digest still serves, for all that the history has lost.
// Paired is the alignment of all the messages, those of the openings included.
func (a *alignment) outlives(d digest.Digest, text string, paired []int) bool {
	if d.Summary != "" && a.c.Goal != 0 && a.c.Goal != goalOf(a.given) {
		return false // A summarizer is always shown the user's first input.
	}
	var folded, foldedStays, shownStays, rewound bool
	shownSteps, newestUser := 0, -1
	for i, m := range a.was {
		stays := paired[i] >= 0 || a.changed[i]
		if m.Kind == history.ReplyMark {
			folded, foldedStays, rewound = folded || !a.shown[i], foldedStays || stays && !a.shown[i], !stays
			if a.shown[i] {
				shownSteps, shownStays = shownSteps+1, shownStays || stays
			}
		}
		// A summary can put what was said in other words, so it goes with any message that it has seen.
		seen := !a.shown[i] || shownSteps > 0 && shownSteps <= d.Ahead && i < len(a.was)-nearEnd
		if m.Kind != history.OpeningMark && m.Kind != history.AsideMark && !stays && seen && d.Summary != "" {
			return false
		}
		if m.Kind == history.UserMark && paired[i] >= 0 {
			newestUser = i
		}
	}
	// The user's newest message must go out whole, and one that was folded as an older one may have been cut.
	if newestUser >= 0 && !a.shown[newestUser] && a.opening.NewestUser(a.given) == paired[newestUser] &&
		slices.ContainsFunc(a.was[newestUser+1:], func(m history.Mark) bool { return m.Kind == history.UserMark }) &&
		slices.ContainsFunc(a.given[paired[newestUser]].Parts, func(p llm.Part) bool { return !strings.Contains(text, p.Text) }) {
		return false
	}
	// After a rewind an earlier view is better, unless a summary would have to be paid for again.
	return (foldedStays || !folded && shownStays) && (!rewound || d.Summary != "" && shownStays && a.c.Prepared == nil)
}

// place finds a place for each new message, and reports whether there is one for all of them.
func (a *alignment) place() bool {
	for i, m := range a.was {
		if m.Kind == history.OpeningMark || a.to[i] < a.opening.First {
			a.to[i] = -1
		}
	}
	// folded says that the step which the walk has reached was folded.
	next, first := a.opening.First, a.was.Replies()[0]
	folded := !a.shown[first]
	for i := first; i < a.c.Len; i++ {
		until := len(a.now)
		if n := slices.IndexFunc(a.to[i:], func(j int) bool { return j >= 0 }); n >= 0 {
			until = a.to[i+n]
		}
		for ; i < a.c.Len && a.to[i] < 0; i++ {
			if a.was[i].Kind == history.ReplyMark {
				folded = !a.shown[i]
			} else if next < until && i > 0 && a.to[i-1] == next-1 && a.isShortened(i, next) {
				a.to[i], a.changed[i] = next, true
				next++
				a.end = next
			}
		}
		if i == a.c.Len {
			break
		}
		for ; next < until; next++ {
			switch {
			case !folded:
				a.added = append(a.added, next)
			case a.now[next].Kind == history.AsideMark:
				a.carried = append(a.carried, next)
			default:
				return false // The digest would have told of this message.
			}
		}
		if a.was[i].Kind == history.ReplyMark {
			folded = !a.shown[i]
		}
		next++
		a.end = next
	}
	return a.end > 0
}

// cutNote finds the words with which harnesses say that they have cut an output.
var cutNote = regexp.MustCompile(`(?i)\b(truncated|omitted|collapsed|elided|cleared|masked)\b`)

// isShortened reports whether the new message with index j is a tool's output that the harness has cut down
// from the one with index i. It must be clearly smaller or else say that it was cut, since some harnesses cut
// the same output a little more at each turn. Any other change to a message makes it another message.
func (a *alignment) isShortened(i, j int) bool {
	saysCut := func(p llm.Part) bool { return cutNote.MatchString(p.Text) }
	if i >= len(a.c.Sizes) || a.now[j].Kind != a.was[i].Kind || sizeOf(&a.given[j])+1 >= a.c.Sizes[i] && !slices.ContainsFunc(a.given[j].Parts, saysCut) {
		return false
	}
	if a.marked == nil {
		a.marked = history.Clone(a.given)
		history.MarkOutputs(a.marked)
	}
	m := &a.marked[j]
	return slices.ContainsFunc(m.Parts, m.IsOutput) && !history.IsInput(m) && !history.HasPin(m)
}

// view returns the checkpoint's slots with the new numbers, among slots for the messages that are new.
func (a *alignment) view() ([]Slot, bool) {
	view, added := a.openingSlots(), a.added
	for _, i := range a.carried {
		view = append(view, Slot{From: i + 1})
	}
	was, is := a.was.Replies(), a.now.Replies()
	rewound := a.to[was[len(was)-1]] < 0
	for _, slot := range a.c.View {
		own := func(p PartSlot) bool { return p.Message == 0 || int(p.Message) == slot.From }
		if slot.digest() != nil || slot.From > 0 && (a.to[slot.From-1] < 0 || a.changed[slot.From-1]) {
			// A repair may have moved a part of another message into this one, which must not go with it.
			if slices.ContainsFunc(slot.Parts, func(p PartSlot) bool { return !own(p) }) {
				return nil, false
			}
			if slot.digest() != nil || a.to[slot.From-1] < 0 {
				continue // The opening's slots are made already, and any other of these messages is gone.
			}
		}
		slot, ok := a.renumbered(slot)
		if !ok {
			return nil, false
		}
		if rewound && slot.From > is[len(is)-1]+1 {
			slot = Slot{From: slot.From} // This step has become the newest, which goes out whole.
		}
		for len(added) > 0 && added[0] < slot.From-1 {
			view, added = append(view, Slot{From: added[0] + 1}), added[1:]
		}
		view = append(view, slot)
	}
	for _, i := range added {
		view = append(view, Slot{From: i + 1})
	}
	return view, true
}

// openingSlots returns the new opening as it is, with the checkpoint's digest at its end.
func (a *alignment) openingSlots() []Slot {
	given, opening := a.given, a.opening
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
	if s.From > 0 && a.changed[s.From-1] {
		return a.restubbed(s), true
	}
	if s.From > 0 {
		s.From = a.to[s.From-1] + 1
	}
	s.Parts = slices.Clone(s.Parts)
	for j := range s.Parts {
		if from := &s.Parts[j].Message; *from > 0 {
			if a.to[*from-1] < 0 || a.changed[int(*from-1)] {
				return s, false
			}
			*from = int32(a.to[*from-1] + 1)
		}
	}
	return s, true
}

// restubbed returns the slot of an output whose text has changed. Each stub stays in the place of its result.
func (a *alignment) restubbed(old Slot) Slot {
	s := Slot{From: a.to[old.From-1] + 1, ToolOutput: old.ToolOutput}
	for j, p := range a.given[s.From-1].Parts {
		ps := PartSlot{Place: llm.Place{Message: int32(s.From), Part: int32(j + 1)}}
		if at := slices.IndexFunc(old.Parts, func(o PartSlot) bool { return o.Part == ps.Part }); at >= 0 {
			if c := old.Parts[at].Content; c != nil && c.Kind == p.Kind && c.ID == p.ID && !cutsLostKey(string(c.Text), p.Text) {
				ps.Content = c
			}
		}
		s.Parts = append(s.Parts, ps)
	}
	return s
}

// cutsLostKey reports whether a stub has a long word that its result now lacks. The stub may have cut a key or
// an id in two, and a part of a word is not among the quotes.
func cutsLostKey(stub, result string) bool {
	apart := func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.ContainsFunc(strings.FieldsFunc(stub, apart), func(word string) bool { return len(word) > archive.RefLen && !strings.Contains(result, word) })
}

// Digest returns the digest that c wrote, or "".
func (c *Checkpoint) Digest() string {
	for _, slot := range c.View {
		if d := slot.digest(); d != nil {
			return string(d.Text)
		}
	}
	return ""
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

// Departure returns the index of the first message in which a history differs from the one that c was made
// from, or -1 if it has not gone on from that one, as after a rewind. The chain must be that of the messages.
func (c *Checkpoint) Departure(messages []llm.Message, chain history.Chain) int {
	replies, now := c.Trace.Replies(), history.TraceOf(messages, chain)
	if len(replies) == 0 || !slices.Contains(now, c.Trace[replies[len(replies)-1]]) {
		return -1
	}
	at := history.SystemLen(messages)
	for at < min(len(now), len(c.Trace)) && now[at].Sum == c.Trace[at].Sum {
		at++
	}
	return at
}

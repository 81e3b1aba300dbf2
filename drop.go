package winnow

import (
	"slices"

	"github.com/winnow/winnow/internal/digest"
)

// carriedShare is the percentage of the window that system messages from removed
// steps may fill. Without a bound, one at every turn would in the end fill it all.
const carriedShare = 20

// Drop removes the steps for which drop is true, and reports which went. It is
// how a strategy removes steps and keeps the promise.
//
// A step stays regardless if it is the newest, holds something pinned or a
// pending call, or is tied to one that stays. From the steps that go, system
// messages move to the end of the opening, and the user's messages into the
// digest: the newest and the pinned ones whole, the others within room tokens.
func (r Request) Drop(room int, drop func(step int) bool) (messages []Message, dropped []bool) {
	r = r.WithDefaults()
	o := OutlineOf(r.Messages)
	dropped = make([]bool, len(o.Steps))
	for i := range len(o.Steps) - 1 {
		dropped[i] = drop != nil && drop(i)
	}
	hold(r.Messages, o, dropped, true)
	return r.remove(o, dropped, room), dropped
}

// hold clears dropped for the steps that must stay and, if lenient, those that
// had better stay.
func hold(messages []Message, o Outline, dropped []bool, lenient bool) {
	newest := newestUser(messages, o)
	for i, s := range o.Steps {
		for at := s.Start; at < s.End; at++ {
			if m := &messages[at]; m.pinsStep() || lenient && at == newest && !m.quotable() {
				dropped[i] = false
			}
		}
	}
	links := linksOf(messages, o, dropped)
	for changed := true; changed; {
		changed = false
		// Going both ways settles a chain of links in one round.
		for n := range 2 * len(links) {
			if l := links[min(n, 2*len(links)-1-n)]; dropped[l[0]] != dropped[l[1]] {
				dropped[l[0]], dropped[l[1]], changed = false, false, true
			}
		}
		needed := turnStartNeeds(messages, o, dropped)
		if needed < 0 && lenient {
			needed = newestUserNeeds(messages, o, dropped, newest)
		}
		if needed >= 0 {
			dropped[needed], changed = false, true
		}
	}
}

// newestUserNeeds returns the step of the newest user message if dropping it would
// let an older one look like the newest, or else -1.
func newestUserNeeds(messages []Message, o Outline, dropped []bool, newest int) int {
	older := false
	for i, s := range o.Steps {
		if s.Start <= newest && newest < s.End && older && dropped[i] {
			return i
		}
		older = older || !dropped[i] && slices.ContainsFunc(messages[s.Reply:s.End], func(m Message) bool { return m.fromUser() })
	}
	return -1
}

// linksOf returns the pairs of steps that stay or go together, and clears dropped
// for a step that is still waiting for a result.
func linksOf(messages []Message, o Outline, dropped []bool) [][2]int {
	pairs := pair(messages[o.first:], OpenAIResponses)
	links := pairs.links
	opened := map[string]int{}
	for i, s := range pairs.steps {
		for j, call := range s.calls.parts {
			dropped[i] = dropped[i] && (!call.Pending || s.calls.answered[j])
		}
		for id, n := range serverParts(messages[o.Steps[i].Start:o.Steps[i].End]) {
			if from, ok := opened[id]; ok && n == 1 {
				links = append(links, [2]int{from, i})
				delete(opened, id)
			} else if n == 1 {
				// A server tool that the newest step leaves open is answered in the next.
				opened[id], dropped[i] = i, dropped[i] && i < len(o.Steps)-1
			}
		}
	}
	slices.SortFunc(links, func(a, b [2]int) int { return a[0] - b[0] })
	return links
}

// serverParts counts the opaque parts that have each id.
func serverParts(messages []Message) map[string]int {
	counts := map[string]int{}
	for i := range messages {
		for _, p := range messages[i].Parts {
			if p.Kind == KindOpaque && p.ID != "" {
				counts[p.ID]++
			}
		}
	}
	return counts
}

// newestUser returns the index of the user's last message after the opening, or -1.
func newestUser(messages []Message, o Outline) int {
	for i := len(messages) - 1; i >= o.first; i-- {
		if messages[i].fromUser() {
			return i
		}
	}
	return -1
}

// quotable reports whether the digest can hold all that the user sent in m.
func (m *Message) quotable() bool {
	return m.Role == RoleUser && !m.ToolOutput && !m.has(KindMedia) && !m.has(KindOpaque)
}

// pinsStep reports whether m has something pinned that can only stay in its step.
func (m *Message) pinsStep() bool {
	return m.Role != RoleSystem && slices.ContainsFunc(m.Parts, func(p Part) bool {
		return (m.Pinned || p.Pinned) && (p.Kind != KindText || m.Role != RoleUser || m.ToolOutput)
	})
}

func (m *Message) anyPinned() bool {
	return m.Pinned || slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Pinned })
}

// remove takes out the dropped steps, and carries over what they must leave behind.
func (r Request) remove(o Outline, dropped []bool, room int) []Message {
	if !slices.Contains(dropped, true) {
		return r.Messages
	}
	d := digest.Parse(o.Digest)
	d.Latest = ""
	newest := newestUser(r.Messages, o)
	for i := range d.User {
		d.User[i].Newest = d.User[i].Newest && newest < 0
	}
	system := slices.Clone(r.Messages[o.Opening:o.first])
	var kept []Message
	for i, s := range o.Steps {
		if !dropped[i] {
			kept = append(kept, r.Messages[s.Start:s.End]...)
			continue
		}
		d.Steps++
		for at := s.Reply; at < s.End; at++ {
			m := r.Messages[at]
			switch {
			case m.Nudge && !m.anyPinned():
			case m.Role == RoleSystem:
				system = append(system, m)
			case m.Role == RoleUser && !m.ToolOutput:
				d.User = append(d.User, r.quotes(m, at == newest)...)
			}
		}
	}
	d.TrimUser(room, r.Meter.Text, r.archive.keep)
	system = r.carry(system, percentOf(r.Budget.Window, carriedShare))
	d.Carried = len(system)
	d.Recall = r.RecallTool
	opening := WithDigest(r.Messages[:o.Opening], d.String())
	if len(kept) > 0 && o.host < 0 && len(opening) == o.Opening && newest >= 0 {
		// With no user message in the opening, the next would pass for the first.
		opening = append(slices.Clip(opening), User(removedText))
	}
	if len(kept) == 0 && len(system) > 0 {
		// A system message must come before a reply, and the user may write next.
		note := User(removedText)
		note.ToolOutput = true
		kept = []Message{Assistant(removedText), note}
	}
	return slices.Concat(opening, system, kept)
}

func (r Request) quotes(m Message, newest bool) []digest.Quote {
	var out []digest.Quote
	for _, p := range m.Parts {
		if p.Kind == KindText && !blank(p) {
			q := digest.Quote{Text: p.Text, Pinned: m.Pinned || p.Pinned, Newest: newest}
			if p.Ref != "" {
				q.Short, q.Ref = true, r.Keep(p)
			}
			out = append(out, q)
		} else if p.Kind == KindMedia {
			out = append(out, digest.Quote{Text: mediaNote})
		}
	}
	return out
}

// carry returns the newest of each system message, as far as room tokens allow.
// The last may take twice that alone. Pinned ones, and those that hold a provider's
// state, stay whatever the room.
func (r Request) carry(system []Message, room int) []Message {
	var out []Message
	seen := map[hash]bool{}
	for _, m := range slices.Backward(system) {
		state := m.has(KindOpaque)
		key := m
		// Two of these may not be adjacent, and the newer one overrides the older.
		if state && m.Parts[0].Name == "configuration_update" {
			key = System(m.Parts[0].Name)
		}
		sum := sumOf(&key, new([]byte))
		cost := r.Meter.Messages(m)
		if !seen[sum] && (cost <= room || len(seen) == 0 && cost <= 2*room || state || m.anyPinned()) {
			out, room = append(out, m), room-cost
		}
		seen[sum] = true
	}
	slices.Reverse(out)
	return out
}

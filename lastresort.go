package winnow

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/winnow/winnow/internal/clip"
	"github.com/winnow/winnow/internal/digest"
)

// userShare is the percentage of the window for the user's older messages when
// the last resort drops their steps.
const userShare = 15

// lastResort makes messages fit the window with no model, giving up the least
// valuable thing first. If nothing is enough it returns them as small as it can.
func (r Request) lastResort() []Message {
	window := r.Budget.Window
	if r = r.with(r.dropOldest()); r.used() <= window {
		return r.Messages
	}
	r = r.with(r.release())

	var reply, outputs, user int
	if o := OutlineOf(r.Messages); len(o.Steps) > 0 {
		s := o.Steps[len(o.Steps)-1]
		reply = r.Meter.Messages(r.Messages[s.Start:s.Reply]...)
		r.eachNewest(true, false, func(p *Part) { outputs += r.Meter.Part(*p) })
	}
	r.eachNewest(false, true, func(p *Part) { user += r.Meter.Part(*p) })

	type remedy struct{ bare, outputs, fold, user bool }
	remedies := []remedy{{}}
	// The user's older words give way to the newest step, unless that alone is
	// over half the window: then a part of it is worth less than they are.
	if reply+outputs <= window/2 {
		remedies = append(remedies, remedy{bare: true})
	}
	for _, bare := range []bool{false, true} {
		remedies = append(remedies, remedy{bare: bare, outputs: true})
		if reply > user {
			remedies = append(remedies, remedy{bare: bare, fold: true})
		}
		remedies = append(remedies, remedy{bare: bare, outputs: true, user: true}, remedy{bare: bare, fold: true, user: true})
	}
	smallest := r
	for _, m := range remedies {
		try := r
		if m.fold {
			try = try.with(try.foldNewest(m.bare))
		}
		if m.outputs || m.user {
			try = try.with(try.cutNewest(m.outputs, m.user, m.bare))
		}
		if try = try.with(try.shrinkDigest(m.bare)); try.used() <= window {
			return try.Messages
		}
		if try.used() < smallest.used() {
			smallest = try
		}
	}
	return smallest.Messages
}

// dropOldest drops as few steps as meets the target, or all that can go.
func (r Request) dropOldest() []Message {
	o := OutlineOf(r.Messages)
	room := percentOf(r.Budget.Window, userShare)
	n, used := 0, r.used()
	for {
		for ; n < len(o.Steps)-1 && used > r.Target; n++ {
			used -= r.Meter.Messages(r.Messages[o.Steps[n].Start:o.Steps[n].End]...)
		}
		messages, _ := r.Drop(room, func(step int) bool { return step < n })
		// What the steps leave behind, and the steps that stay, count again.
		if used = r.with(messages).used(); used <= r.Target || n >= len(o.Steps)-1 {
			return messages
		}
		used += (used - r.Target) / 2
	}
}

// release drops the older steps that had only better stay, and empties the
// unpinned outputs of those that must.
func (r Request) release() []Message {
	o := OutlineOf(r.Messages)
	dropped := make([]bool, len(o.Steps))
	for i := range len(o.Steps) - 1 {
		// The step of the newest user message holds its images.
		at := newestUser(r.Messages, o)
		dropped[i] = at < o.Steps[i].Start || at >= o.Steps[i].End || r.Messages[at].quotable()
	}
	hold(r.Messages, o, dropped, false)
	messages := clone(r.remove(o, dropped, percentOf(r.Budget.Window, userShare)))
	o = OutlineOf(messages)
	for _, s := range o.Steps[:max(len(o.Steps)-1, 0)] {
		for _, out := range s.Outputs {
			if m := messages[out.Message]; !m.Pinned && !m.Parts[out.Part].Pinned {
				m.Parts[out.Part] = r.shorten(m.Parts[out.Part], 0)
			}
		}
	}
	return messages
}

// shorten cuts a part to about n bytes, if that makes it smaller.
func (r Request) shorten(p Part, n int) Part {
	head, middle, tail := clip.Ends(r.Original(p), n)
	note := fmt.Sprintf("%d bytes removed", len(middle))
	if len(p.Media) > 0 {
		note = "media and " + note
	}
	if p.Kind == KindMedia {
		return Part{Kind: KindText, Text: mediaNote}
	}
	if cut := r.Cut(p, head, note, tail); r.Meter.Part(cut) < r.Meter.Part(p) && p.Signature == "" {
		return cut
	}
	return p
}

// eachNewest visits the unpinned outputs of the newest step, and the unpinned
// parts of the user's messages that are still in place.
func (r Request) eachNewest(outputs, user bool, visit func(*Part)) {
	o := OutlineOf(r.Messages)
	for i, s := range o.Steps {
		for _, m := range r.Messages[s.Reply:s.End] {
			for j := range m.Parts {
				p := &m.Parts[j]
				words := !m.IsOutput(*p) && (p.Kind == KindText || p.Kind == KindMedia)
				if !m.Pinned && !p.Pinned && (outputs && i == len(o.Steps)-1 && m.IsOutput(*p) || user && words) {
					visit(p)
				}
			}
		}
	}
}

// cutNewest cuts the longest of the newest outputs, or of the user's words, to a
// common length. It leaves half of the free room for the steps to come, or else
// the very next one would need the last resort again.
func (r Request) cutNewest(outputs, user, bare bool) []Message {
	cut := func(n int) Request {
		try := r.with(clone(r.Messages))
		try.eachNewest(outputs, user, func(p *Part) {
			if len(p.Text) > n || r.Meter.Part(*p) > n && len(p.Media) > 0 {
				*p = r.shorten(*p, n)
			}
		})
		if d := digest.Parse(openingOf(try.Messages).Digest); user && len(d.User) > 0 {
			for i := range d.User {
				if q := &d.User[i]; q.Newest && !q.Pinned {
					q.Shorten(max(n, leastBytes), r.archive.keep)
				}
			}
			try.Messages = WithDigest(try.Messages, d.String())
		}
		return try
	}
	least := cut(0).used()
	goal := least + max((r.Budget.Window-least)/2, r.Budget.Window/8)
	if bare {
		goal = least + r.Budget.Window/64
	}
	// No tokenizer makes a token of more than a few dozen bytes of ordinary text.
	const grain, bytesPerToken = 64, 16
	n := sort.Search((goal-least)*bytesPerToken/grain, func(n int) bool { return cut((n+1)*grain).used() > goal })
	return cut(n * grain).Messages
}

// leastBytes is the least that is worth keeping of a text.
const leastBytes = 200

// foldNewest removes the newest step, and describes it in the digest.
func (r Request) foldNewest(bare bool) []Message {
	o := OutlineOf(r.Messages)
	if len(o.Steps) == 0 {
		return r.Messages
	}
	dropped := make([]bool, len(o.Steps))
	dropped[len(dropped)-1] = true
	if hold(r.Messages, o, dropped, false); !dropped[len(dropped)-1] {
		return r.Messages
	}
	s, room := o.Steps[len(o.Steps)-1], r.Budget.Window/2 // bytes, so about an eighth
	if bare {
		room = leastBytes
	}
	var lines []string
	describe := func(what string, p Part, n int) {
		head, middle, tail := clip.Ends(p.Text, n)
		if middle != "" {
			p = r.Cut(p, head, fmt.Sprintf("%d bytes removed", len(middle)), tail)
		}
		lines = append(lines, what+": "+p.Text)
	}
	for _, m := range r.Messages[s.Start:s.Reply] {
		for _, p := range m.Parts {
			if p.Kind == KindCall {
				describe("You called "+p.Name, p, leastBytes)
			} else if p.Kind == KindText {
				describe("You said", p, leastBytes)
			}
		}
	}
	for _, out := range s.Outputs {
		describe("Output", r.Messages[out.Message].Parts[out.Part], room/len(s.Outputs))
	}
	messages := r.remove(o, dropped, percentOf(r.Budget.Window, userShare))
	d := digest.Parse(openingOf(messages).Digest)
	d.Latest = clip.Around(strings.Join(lines, "\n"), 2*room+leastBytes)
	return WithDigest(messages, d.String())
}

// shrinkDigest takes from the digest as little as makes the messages fit. If
// bare, the system messages that were carried over go first.
func (r Request) shrinkDigest(bare bool) []Message {
	o := openingOf(r.Messages)
	if r.used() <= r.Budget.Window || o.Digest == "" {
		return r.Messages
	}
	d := digest.Parse(o.Digest)
	if bare {
		system := r.carry(r.Messages[o.Opening:o.first], 0)
		d.Carried = len(system)
		r = r.with(slices.Concat(r.Messages[:o.Opening], system, r.Messages[o.first:]))
	}
	const slack = 8 // tokens, for rounding
	room := r.Budget.Window - r.used() + r.Meter.Text(o.Digest) - slack
	return WithDigest(r.Messages, d.Shrink(room, bare, r.Meter.Text).String())
}

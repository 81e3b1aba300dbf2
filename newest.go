package winnow

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/winnow/winnow/internal/clip"
	"github.com/winnow/winnow/internal/digest"
)

// stubBytes is about the length of a note that stands for a cut.
const stubBytes = 64

// shorten cuts a part to about n bytes, if that makes it smaller.
func (r Request) shorten(p Part, n int) Part {
	switch {
	case p.Signature != "" || len(p.Media) == 0 && len(p.Text) <= n+stubBytes:
		return p
	case p.Kind == KindMedia:
		return Part{Kind: KindText, Text: mediaNote}
	}
	head, middle, tail := clip.Ends(r.Original(p), n)
	note := fmt.Sprintf("%d bytes removed", len(middle))
	if len(p.Media) > 0 {
		note = "media and " + note
	}
	if cut := r.Cut(p, head, note, tail); r.Meter.Part(cut) < r.Meter.Part(p) {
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
	s, room := o.Steps[len(o.Steps)-1], r.Budget.Window/2 // bytes, so about an eighth
	// What is pinned in it, and the user's images, have no place in the digest.
	messages := slices.Concat(r.Messages[:s.Start], hollow(r.Messages[s.Start:]))
	at := newestUser(r.Messages, o)
	dropped := make([]bool, len(o.Steps))
	dropped[len(dropped)-1] = at < s.Start || r.Messages[at].quotable() || bare
	if hold(r.Messages, o, dropped, false); dropped[len(dropped)-1] {
		messages = r.remove(o, dropped, percentOf(r.Budget.Window, userShare))
	} else if sharedPrefix(messages, r.Messages) == len(r.Messages) {
		return r.Messages
	}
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
			switch p.Kind {
			case KindCall:
				describe("You called "+p.Name, p, leastBytes)
			case KindText:
				describe("You said", p, leastBytes)
			}
		}
	}
	for _, out := range s.Outputs {
		describe("Output", r.Messages[out.Message].Parts[out.Part], room/len(s.Outputs))
	}
	d := digest.Parse(openingOf(messages).Digest)
	d.Latest = clip.Around(strings.Join(lines, "\n"), 2*room+leastBytes)
	return WithDigest(messages, d.String())
}

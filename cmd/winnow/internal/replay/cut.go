package replay

import (
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
)

// Cut shows how a part was cut down: which stretch of its text went, and what
// took its place.
type Cut struct {
	// Tokens is the size of what is left.
	Tokens int `json:"tokens"`
	// Head and Tail are the text that stays on either side of the cut, as far as is
	// needed to see where the cut is.
	Head string `json:"head,omitempty"`
	Tail string `json:"tail,omitempty"`
	// Went is the text that was removed, and Came the text that replaced it.
	Went Excerpt `json:"went"`
	Came Excerpt `json:"came"`
	// Media is the number of images and documents that were removed.
	Media int `json:"media,omitempty"`
}

// Excerpt is a text, or the two ends of a long one.
type Excerpt struct {
	Start string `json:"start,omitempty"`
	// Skipped is the number of bytes between Start and End that are not shown.
	Skipped int    `json:"skipped,omitempty"`
	End     string `json:"end,omitempty"`
}

const (
	// contextBytes is how much is shown of the text on each side of a cut.
	contextBytes = 160
	// cutBytes is how much is shown of the text that went. All of it would make a
	// page several times the size of its transcripts.
	cutBytes = 3000
)

// excerptOf returns about n bytes of a text.
func excerptOf(text string, n int) Excerpt {
	head, skipped, tail := plaintext.Ends(text, n)
	if skipped == "" {
		return Excerpt{Start: text}
	}
	from, _ := characterAt(text, len(head))
	_, to := characterAt(text, len(text)-len(tail))
	return Excerpt{text[:from], to - from, text[to:]}
}

// characterAt returns the bounds of the character that a cut at an offset would split, or else that offset
// twice. A character is what a reader takes for one, which for an emoji may be many code points.
func characterAt(text string, at int) (start, end int) {
	for g := graphemes.FromString(text); g.Next() && g.Start() < at; {
		if g.End() > at {
			return g.Start(), g.End()
		}
	}
	return at, at
}

func newCut(was, now winnow.Part, tokens int) Cut {
	head, tail := commonEnds(was.Text, now.Text)
	middle := func(text string) Excerpt { return excerptOf(text[head:len(text)-tail], cutBytes) }
	_, from := characterAt(was.Text, max(head-contextBytes, 0))
	to, _ := characterAt(was.Text, len(was.Text)-max(tail-contextBytes, 0))
	c := Cut{
		Tokens: tokens, Went: middle(was.Text), Came: middle(now.Text), Media: len(was.Media) - len(now.Media),
		Head: was.Text[min(from, head):head], Tail: was.Text[len(was.Text)-tail : max(to, len(was.Text)-tail)],
	}
	if len(c.Head) < head {
		c.Head = "…" + c.Head
	}
	if len(c.Tail) < tail {
		c.Tail += "…"
	}
	return c
}

// commonEnds returns the lengths in bytes of the beginning and the end that was
// and now share. They do not overlap, and split no character.
func commonEnds(was, now string) (head, tail int) {
	shorter := min(len(was), len(now))
	for head < shorter && was[head] == now[head] {
		head++
	}
	head, _ = characterAt(was, head)
	for tail < shorter-head && was[len(was)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	_, end := characterAt(was, len(was)-tail)
	// A note's brackets can match the text by chance, as they do around a JSON array.
	head = len(strings.TrimSuffix(was[:head], "["))
	return head, len(strings.TrimPrefix(was[end:], "]"))
}

package replay

import (
	"strings"
	"unicode/utf8"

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

func newCut(was, now winnow.Part, tokens int) Cut {
	head, tail := commonEnds(was.Text, now.Text)
	middle := func(text string) Excerpt {
		start, skipped, end := plaintext.Ends(text[head:len(text)-tail], cutBytes)
		return Excerpt{start, len(skipped), end}
	}
	c := Cut{
		Tokens: tokens, Went: middle(was.Text), Came: middle(now.Text), Media: len(was.Media) - len(now.Media),
		Head: plaintext.Tail(was.Text[:head], contextBytes), Tail: plaintext.Head(was.Text[len(was.Text)-tail:], contextBytes),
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
	for head > 0 && head < len(was) && !utf8.RuneStart(was[head]) {
		head--
	}
	for tail < shorter-head && was[len(was)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(was[len(was)-tail]) {
		tail--
	}
	// A note's brackets can match the text by chance, as they do around a JSON array.
	head = len(strings.TrimSuffix(was[:head], "["))
	return head, len(strings.TrimPrefix(was[len(was)-tail:], "]"))
}

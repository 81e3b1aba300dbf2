package replay

import (
	"cmp"
	"strings"

	"github.com/winnow/winnow"
)

// Change is what one compaction did.
type Change struct {
	// Parts has, for each recorded part of the request before, the index of its
	// [Piece] before and after: the same if it was kept, another if it was cut
	// down, and -1 if it left the request.
	Parts  [][2]int `json:"parts"`
	Digest string   `json:"digest,omitempty"`
}

// Piece describes one form of one part of a recording.
type Piece struct {
	// Call is the last model call before it joined the history, or 0 in the opening.
	Call    int     `json:"call"`
	Kind    Content `json:"kind"`
	Tool    string  `json:"tool,omitempty"`
	Tokens  int     `json:"tokens"`
	Excerpt string  `json:"excerpt,omitempty"`
}

// catalog describes each piece once, however many compactions it lives through.
// It tells parts by their Data, which the decoder sets and compaction keeps.
type catalog struct {
	meter  *winnow.Meter
	calls  map[any]int
	index  map[form]int
	pieces []Piece
}

type form struct {
	data  any
	text  string
	media int
}

func newCatalog(meter *winnow.Meter) *catalog {
	return &catalog{meter: meter, calls: map[any]int{}, index: map[form]int{}}
}

// date notes the call after which messages joined the history.
func (c *catalog) date(messages []winnow.Message, call int) {
	for _, m := range messages {
		for _, p := range m.Parts {
			c.calls[p.Data] = call
		}
	}
}

func (c *catalog) change(before, after []winnow.Message) *Change {
	left := map[any]winnow.Part{}
	for _, m := range after {
		for _, p := range m.Parts {
			left[p.Data] = p
		}
	}
	outline := winnow.OutlineOf(before)
	tools := toolsOf(outline)
	change := &Change{Parts: [][2]int{}, Digest: winnow.OutlineOf(after).Digest}
	for i, m := range before {
		for j, p := range m.Parts {
			if p.Data == nil {
				continue // compaction made it
			}
			about := Piece{Call: c.calls[p.Data], Kind: contentOf(m, p, outline.Digest), Tool: cmp.Or(tools[[2]int{i, j}], p.Name)}
			pair := [2]int{c.add(about, p), -1}
			if now, ok := left[p.Data]; ok {
				pair[1] = c.add(about, now)
			}
			change.Parts = append(change.Parts, pair)
		}
	}
	return change
}

func (c *catalog) add(about Piece, p winnow.Part) int {
	key := form{p.Data, p.Text, len(p.Media)}
	at, ok := c.index[key]
	if !ok {
		about.Tokens, about.Excerpt = c.meter.Part(p), excerpt(p.Text)
		at, c.pieces = len(c.pieces), append(c.pieces, about)
		c.index[key] = at
	}
	return at
}

// excerpt returns a text's two ends, which is enough to know it by.
func excerpt(text string) string {
	const head, tail = 400, 160 // bytes
	if len(text) <= head+tail {
		return text
	}
	return strings.ToValidUTF8(text[:head]+" … "+text[len(text)-tail:], "")
}

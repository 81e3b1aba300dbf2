package wire

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/rawjson"
)

// Winnow adds text parts of its own to user messages, but many servers and chat templates
// accept only a string as a message's content. So the texts of a message that came as a
// string are joined into one string on the way out. Winnow's own texts are framed, which lets
// them be parted from the user's words again on the way in.

// addParted adds a part of the item's content. If the part is a user's text that ends in
// framed texts, each of those becomes a part of its own.
func (it *item) addParted(key string, v rawjson.Value, p winnow.Part) {
	var framed []string
	for it.role == winnow.RoleUser && p.Kind == winnow.KindText && p.Signature == "" {
		before, last := digest.Split(p.Text)
		if last == "" {
			break
		}
		p.Text, framed = before, append(framed, last)
	}
	it.add(key, v, p)
	it.blocks[len(it.blocks)-1].parted = framed != nil
	for _, text := range slices.Backward(framed) {
		it.add(key, rawjson.Value{}, winnow.Part{Kind: winnow.KindText, Text: text})
	}
}

// joinTexts replaces each run of texts that belong in one string with a single text.
func (w *writer) joinTexts(d draft) []piece {
	joined := make([]piece, 0, len(d.parts))
	for rest := d.parts; len(rest) > 0; {
		n := 1
		for n < len(rest) && w.joins(d, rest[0], rest[n]) {
			n++
		}
		joined, rest = append(joined, join(rest[:n])), rest[n:]
	}
	return joined
}

// joins reports whether the part next belongs in the string that the part first begins.
func (w *writer) joins(d draft, first, next piece) bool {
	switch {
	case !isPlainText(first) || !isPlainText(next):
		return false
	case d.base.IsString() || d.base.Get(contentKey).IsString():
		return true
	case d.role != winnow.RoleUser || !digest.DigestFrame.Holds(next.Text) && !digest.Recalled.Holds(next.Text):
		// Nothing else could be parted again.
		return false
	case first.parted || !d.base.Present() && !first.base.IsObject():
		return true
	}
	// To put a cache mark on the newest message, a harness turns its string into a list of one
	// block, and at the next request turns it back. The model must read the same both times, or
	// the cache is lost and any later thinking becomes invalid.
	return w.body.format == anthropic && digest.Recalled.Holds(next.Text) && d.base.Get(contentKey).Len() == 1
}

func isPlainText(p piece) bool { return p.Kind == winnow.KindText && p.Signature == "" }

// join returns one text that says what a run of texts does. It takes the place of the first
// of them, and has the first cache mark among them.
func join(run []piece) piece {
	first := run[0]
	if len(run) == 1 {
		return first
	}
	var texts []string
	for _, p := range run {
		// An empty text is left out, because a string that starts with a joint cannot be parted.
		if p.Text != "" {
			texts = append(texts, p.Text)
		}
		if first.mark == "" && p.mark != "" {
			first.mark, first.remarked = p.mark, true
		}
	}
	first.Part, first.intact = new(*first.Part), false
	first.Text = strings.Join(texts, digest.Joint)
	return first
}

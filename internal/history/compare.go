package history

import (
	"slices"

	"github.com/winnow/winnow/llm"
)

// SameContent reports whether a model would read the same in two parts.
func SameContent(a, b *llm.Part) bool {
	return a.Text == b.Text && a.Kind == b.Kind && a.ID == b.ID && a.Name == b.Name &&
		a.Signature == b.Signature && slices.Equal(a.Media, b.Media)
}

// SharedPrefix returns the number of leading messages that say the same in a and b.
func SharedPrefix(a, b []llm.Message) int {
	same := func(p, q llm.Part) bool { return SameContent(&p, &q) }
	n := 0
	for n < min(len(a), len(b)) && a[n].Role == b[n].Role && slices.EqualFunc(a[n].Parts, b[n].Parts, same) {
		n++
	}
	return n
}

// Same reports whether a and b say the same throughout.
func Same(a, b []llm.Message) bool { return len(a) == len(b) && SharedPrefix(a, b) == len(a) }

// PartKey identifies a part by its content. Comparing keys works for a strategy
// that builds its parts anew as well as for one that copies them.
type PartKey struct {
	kind                llm.Kind
	id, text, signature string
	tool                string
	media               int
}

// KeyOf returns the key of p.
func KeyOf(p *llm.Part) PartKey {
	k := PartKey{kind: p.Kind, id: p.ID, text: p.Text, signature: p.Signature, media: len(p.Media)}
	if p.Kind == llm.KindCall {
		k.tool = p.Name
	}
	return k
}

// Census counts parts by their content.
type Census map[PartKey]int

// CensusOf counts the parts of messages.
func CensusOf(messages []llm.Message) Census {
	c := make(Census, len(messages))
	c.Add(messages)
	return c
}

// Add counts the parts of more messages.
func (c Census) Add(messages []llm.Message) {
	for i := range messages {
		for j := range messages[i].Parts {
			c[KeyOf(&messages[i].Parts[j])]++
		}
	}
}

// Count returns the number of parts that say the same as p.
func (c Census) Count(p *llm.Part) int { return c[KeyOf(p)] }

// Take removes one part like p from the count, and reports whether there was one.
func (c Census) Take(p *llm.Part) bool {
	key := KeyOf(p)
	if c[key] == 0 {
		return false
	}
	c[key]--
	return true
}

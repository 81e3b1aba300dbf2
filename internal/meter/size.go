package meter

import (
	"strings"

	"github.com/winnow/winnow/internal/llm"
)

// Size is the three measures by which a provider limits a request.
type Size struct{ Tokens, Bytes, Images int }

// Plus returns the sum of two sizes.
func (s Size) Plus(o Size) Size {
	return Size{s.Tokens + o.Tokens, s.Bytes + o.Bytes, s.Images + o.Images}
}

// Bulk estimates the bytes that a message with these parts takes in JSON, and counts
// its images. It leaves Tokens at zero.
func Bulk(parts ...llm.Part) Size {
	const framing = 64 // bytes of keys and punctuation
	s := Size{Bytes: framing}
	for i := range parts {
		p := &parts[i]
		escapes := len(p.Text) / 10
		s.Bytes += framing + len(p.Text) + escapes + len(p.Signature)
		for _, m := range p.Media {
			s.Bytes += framing + len(m.Data) + len(m.URL)
			if m.MIME == "" || strings.HasPrefix(m.MIME, "image") {
				s.Images++
			}
		}
	}
	return s
}

// HeadBytes returns the bytes that p holds outside its messages.
func HeadBytes(p *llm.Prompt) int {
	n := len(p.System) + len(p.Extra)
	for _, t := range p.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return n
}

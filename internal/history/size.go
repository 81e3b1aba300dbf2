package history

import (
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/llm"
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

// Exceeds returns the error for a request of this size that is over its limit, or nil if
// it fits. What names the content that is to blame.
func (s Size) Exceeds(limit Size, what string) error {
	switch {
	case s.Tokens > limit.Tokens:
		return &compaction.TooLargeError{What: what, Size: s.Tokens, Limit: limit.Tokens, Unit: "tokens"}
	case s.Bytes > limit.Bytes:
		return &compaction.TooLargeError{What: what, Size: s.Bytes, Limit: limit.Bytes, Unit: "bytes"}
	case s.Images > limit.Images:
		return &compaction.TooLargeError{What: what, Size: s.Images, Limit: limit.Images, Unit: "images"}
	}
	return nil
}

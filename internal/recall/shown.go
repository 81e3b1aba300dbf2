package recall

import (
	"bytes"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// shown is what a request shows of a corpus.
type shown struct {
	// whole has the sums of the texts that it holds as they are.
	whole map[uint64]bool
	// rest is its other text, such as the digest and stubs, without white space.
	rest []byte
}

func (s *Searcher) shownIn(messages []llm.Message, c *corpus) *shown {
	out := &shown{whole: make(map[uint64]bool, len(c.texts))}
	for i := range c.texts {
		out.whole[c.texts[i].sum] = false
	}
	for _, m := range messages {
		for _, p := range m.Parts {
			own, framed := digest.Split(p.Text)
			sum := s.indexes.sum(own)
			if _, ok := out.whole[sum]; ok {
				out.whole[sum] = true
			} else {
				out.add(plaintext.PassagesOf(own).Readable(own))
			}
			out.add(framed)
		}
	}
	return out
}

func (s *shown) add(text string) {
	if text != "" {
		s.rest = append(appendSolid(s.rest, text), '\n')
	}
}

// has reports whether the request shows every line of a piece. Lines are compared one by one, because
// a digest or an attachment may have put something between them.
func (s *shown) has(c *corpus, p piece) bool {
	return s.whole[c.texts[p.text].sum] || s.hasLines(c.readable(p)) || s.hasLines(c.redacted(p))
}

func (s *shown) hasLines(text string) bool {
	for line := range strings.Lines(text) {
		if !bytes.Contains(s.rest, appendSolid(nil, line)) {
			return false
		}
	}
	return true
}

// appendSolid appends a text without its spaces and control characters.
func appendSolid(to []byte, text string) []byte {
	to = slices.Grow(to, len(text))
	for i := range len(text) {
		if text[i] > ' ' {
			to = append(to, text[i])
		}
	}
	return to
}

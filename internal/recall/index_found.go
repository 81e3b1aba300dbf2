package recall

import (
	"cmp"
	"slices"
	"sort"
)

// Found is the answer to a query. Its passages are numbered through all its texts.
type Found struct {
	// Texts lists the texts in scope, each once and in the order of the history. It has no media. A
	// text may have been evicted since it was indexed.
	Texts []indexedText
	// Lengths has the size in bytes of each passage.
	Lengths []uint16
	// Lists has the passages that hold each term of the query, in no particular order.
	Lists [][]Posting
	// Suspects lists the texts that may hold the exact string, sorted by reference. No other does.
	Suspects []Suspect
}

// indexedText is an archived text.
type indexedText struct {
	*Origin
	Step int
	// First and End bound the numbers of its passages.
	First, End int32
	id         id
}

// Ref returns the text's reference.
func (t indexedText) Ref() string { return t.id.ref() }

// Suspect is a text that may hold a string. If it does, the string lies within one of the spans.
type Suspect struct {
	indexedText
	Spans []Span
}

// Span is a range of bytes in a text. It may start or end inside a character.
type Span struct{ From, To int }

// TextOf returns the index of the text that a passage belongs to.
func (f *Found) TextOf(passage int) int {
	return sort.Search(len(f.Texts), func(i int) bool { return int(f.Texts[i].End) > passage })
}

// SpanOf returns where a passage is in its text.
func (f *Found) SpanOf(passage int) Span {
	from := 0
	for _, length := range f.Lengths[f.Texts[f.TextOf(passage)].First:passage] {
		from += int(length)
	}
	return Span{from, from + int(f.Lengths[passage])}
}

// found gathers what the segments hold for the texts in scope.
func (s *search) found(entries []located) *Found {
	taken, passages := s.perRow(), 0
	for i := len(entries) - 1; i >= 0; i-- {
		e := &entries[i]
		if e.at == nowhere {
			// It may have been indexed by this search.
			e.at = s.placeOf(e.id)
		}
		// A text that is listed more than once stands where it came last.
		if e.at == nowhere || taken[e.at.segment][e.at.row] {
			e.at = nowhere
			continue
		}
		r := s.segments[e.at.segment].texts[e.at.row]
		taken[e.at.segment][e.at.row], passages = true, passages+int(r.end-r.first)
	}

	f := &Found{Texts: make([]indexedText, 0, len(entries)), Lengths: make([]uint16, 0, passages)}
	// numbers has one more than the number in f of each passage of each segment, or 0 if it has none.
	numbers := make([][]int32, len(s.segments))
	for i, p := range s.segments {
		numbers[i] = make([]int32, len(p.lengths))
	}
	for _, e := range entries {
		at := e.at
		if at == nowhere {
			continue
		}
		p := s.segments[at.segment]
		r, first := p.texts[at.row], int32(len(f.Lengths))
		if r.size == 0 {
			continue
		}
		f.Lengths = append(f.Lengths, p.lengths[r.first:r.end]...)
		own := numbers[at.segment][r.first:r.end]
		for n := range own {
			own[n] = first + int32(n) + 1
		}
		text := indexedText{e.origin, e.step, first, int32(len(f.Lengths)), r.id}
		f.Texts = append(f.Texts, text)
		if spans := spansOf(r, p.blocks); spans != nil {
			f.Suspects = append(f.Suspects, Suspect{text, spans})
		}
	}
	slices.SortFunc(f.Suspects, func(a, b Suspect) int { return cmp.Compare(a.id, b.id) })
	for term := range s.query.Terms {
		f.Lists = append(f.Lists, s.list(term, numbers))
	}
	return f
}

// list joins the segments' lists for a term.
func (s *search) list(term int, numbers [][]int32) []Posting {
	size := 0
	for _, p := range s.segments {
		size += len(p.lists[term])
	}
	list := make([]Posting, 0, size)
	for i, p := range s.segments {
		for _, posting := range p.lists[term] {
			if posting.Passage = numbers[i][posting.Passage] - 1; posting.Passage >= 0 {
				list = append(list, posting)
			}
		}
	}
	return list
}

// spansOf returns the parts of a text that a match can cover if it starts in one of the blocks.
func spansOf(r row, blocks []int) (spans []Span) {
	at, _ := slices.BinarySearch(blocks, r.start/blockBytes)
	for _, block := range blocks[at:] {
		from := block*blockBytes - r.start
		if from >= r.size {
			break
		}
		spans = append(spans, Span{max(from, 0), min(from+blockBytes+maxExact, r.size)})
	}
	return spans
}

package recall

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// corpus is the texts of one search. Their passages are numbered through all of them.
type corpus struct {
	// texts is in the order of the history. A text that came more than once stands where it came last.
	texts []text
	// owner has the index of each passage's text.
	owner []int32
	// outputs has the indices of the texts that answer each call, by the call's sum.
	outputs map[uint64][]int
	// fetch reads from the archive, and err is its first failure.
	fetch func(ref string) (string, error)
	err   error
}

// corpusOf gathers and indexes the texts of a history.
func (s *Searcher) corpusOf(ctx context.Context, h History) (*corpus, error) {
	texts, err := s.archived(ctx, h)
	if err != nil {
		return nil, err
	}
	texts = append(slices.DeleteFunc(texts, func(t text) bool { return t.Source == archive.Media }), textsIn(h.Messages)...)
	if err := s.indexAll(ctx, texts); err != nil {
		return nil, err
	}
	texts = slices.DeleteFunc(texts, func(t text) bool { return t.index == nil })
	s.indexes.trim(texts)
	if !slices.IsSortedFunc(texts, inOrder) {
		slices.SortStableFunc(texts, inOrder)
	}
	last := make(map[uint64]int, len(texts))
	for i := range texts {
		last[texts[i].sum] = i
	}
	c := &corpus{texts: texts[:0], outputs: map[uint64][]int{}, fetch: func(ref string) (string, error) { return s.get(ctx, ref) }}
	// calls holds the calls of the present step that have had no output yet.
	var calls []text
	date := ""
	for i, t := range texts {
		if t.spoken() || t.Source == archive.Harness {
			date = cmp.Or(t.stamp, date)
		}
		// The tool's own calls and answers only repeat other texts.
		keep := last[t.sum] == i && t.Name != Name
		if len(calls) > 0 && calls[0].Step != t.Step {
			calls = nil
		}
		if t.Source == archive.Call {
			calls = append(calls, t)
		} else if t.Source == archive.Output && len(calls) > 0 {
			if keep {
				c.outputs[calls[0].sum] = append(c.outputs[calls[0].sum], len(c.texts))
			}
			calls = calls[1:]
		}
		if keep {
			t.first, t.Date = len(c.owner), cmp.Or(t.Date, date)
			for range t.passages {
				c.owner = append(c.owner, int32(len(c.texts)))
			}
			c.texts = append(c.texts, t)
		}
	}
	return c, nil
}

// readers is how many texts are read and indexed at once. It hides the delay of a store on the network.
const readers = 8

// indexAll gives each text its index, unless the archive has lost that text.
func (s *Searcher) indexAll(ctx context.Context, texts []text) error {
	var missing []*text
	for i := range texts {
		t := &texts[i]
		if t.index = s.indexes.find(s.indexes.sum(t.raw), t.Ref); t.index == nil {
			missing = append(missing, t)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(missing)) && ctx.Err() == nil; i = next.Add(1) - 1 {
			raw, err := missing[i].raw, error(nil)
			if raw == "" {
				raw, err = s.get(ctx, missing[i].Ref)
			}
			if err != nil {
				fail(err)
			} else if raw != "" {
				missing[i].index = s.indexes.of(raw)
			}
		}
	}
	var others sync.WaitGroup
	for range min(readers-1, len(missing)/32) {
		others.Go(work)
	}
	work()
	others.Wait()
	return context.Cause(ctx)
}

// piece is a range of bytes in one of the texts.
type piece struct{ text, from, to int }

// passage returns the passage with that number.
func (c *corpus) passage(n int) piece {
	t := &c.texts[c.owner[n]]
	p := t.passages[n-t.first]
	return piece{int(c.owner[n]), int(p.from), int(p.to)}
}

// withLead returns a passage, after the start of its record if it is a later part of a long one.
func (c *corpus) withLead(n int) []piece {
	t, lead := &c.texts[c.owner[n]], n
	for t.passages[lead-t.first].from > t.passages[n-t.first].lead {
		lead--
	}
	return slices.Compact([]piece{c.passage(lead), c.passage(n)})
}

// whole returns a text, which is empty if it cannot be read.
func (c *corpus) whole(t *text) plaintext.Passages {
	if t.raw == "" && c.err == nil {
		t.raw, c.err = c.fetch(t.Ref)
	}
	return plaintext.Passages{Raw: t.raw, Escaped: t.escaped}
}

// readable returns a piece without the escapes of JSON.
func (c *corpus) readable(p piece) string {
	whole := c.whole(&c.texts[p.text])
	if p.to > len(whole.Raw) {
		return ""
	}
	return whole.Readable(whole.Raw[p.from:p.to])
}

// redacted returns a piece as it may be copied elsewhere. JSON's escapes can hide a credential
// from the first pass.
func (c *corpus) redacted(p piece) string {
	whole := c.whole(&c.texts[p.text])
	if p.to > len(whole.Raw) {
		return ""
	}
	return plaintext.Redact(whole.Readable(plaintext.RedactPiece(whole.Raw, p.from, p.to)))
}

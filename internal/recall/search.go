package recall

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// contextBytes is how much of its line a hit shows on each side of the match.
	contextBytes = 60
	// hitsPerText is how many hits one text gets in a search of the whole
	// archive, so that a log full of the word does not bury the other texts.
	hitsPerText = 5
)

// searchAll searches every text but media, and reads no further than the page needs.
func (s *Searcher) searchAll(ctx context.Context, version int, req request) (string, error) {
	query := queryFor(req.Search)
	found, err := s.index.Find(ctx, indexQuery{Version: version, Page: archive.Unknown, Terms: query.Terms, Exact: req.Search})
	if err != nil {
		return "", fmt.Errorf("winnow: recall: %w", err)
	}
	if len(found.Texts) == 0 {
		return "The archive is empty.", nil
	}
	page, texts, holds := hitPage{req: req}, newReader(s.archive, found), finderOf(req.Search)
	for _, suspect := range found.Suspects {
		ref := suspect.Ref()
		text, err := texts.get(ctx, ref)
		if err != nil {
			return "", err
		}
		if !holds(text, suspect.Spans) {
			continue
		}
		count := 0
		for h := range hits(text, req.Search, 1) {
			if count++; count > hitsPerText {
				page.add(func() string { return "ref " + ref + ` has more: repeat the search with this "ref"` + "\n" })
				break
			}
			page.add(func() string { return h.row(ref) })
		}
		if page.full {
			return page.reply(), nil
		}
	}
	if err := s.addSimilar(ctx, &page, query, texts, 1); err != nil {
		return "", err
	}
	return page.reply(), nil
}

// finderOf returns a function that reports whether one of the spans of a text has the query in it.
func finderOf(query string) func(text string, spans []Span) bool {
	wanted := plaintext.FoldInto(nil, query)
	var folded []byte
	return func(text string, spans []Span) bool {
		return slices.ContainsFunc(spans, func(s Span) bool {
			// A text that has been evicted is empty.
			if s.To > len(text) {
				return false
			}
			folded = plaintext.FoldInto(folded, text[s.From:s.To])
			return bytes.Contains(folded, wanted)
		})
	}
}

// searchOne searches the lines of one text that req asks for.
func (s *Searcher) searchOne(ctx context.Context, text string, req request) (string, error) {
	lines, first, err := lineRange(text, req)
	if err != nil {
		return "", err
	}
	page := hitPage{req: req}
	for h := range hits(lines, req.Search, first) {
		if page.add(func() string { return h.row(req.Ref) }); page.full {
			return page.reply(), nil
		}
	}
	query, alone := queryFor(req.Search), oneText{req.Ref, lines}
	found, err := newIndex(alone).Find(ctx, indexQuery{Page: archive.Unknown, Terms: query.Terms})
	if err != nil {
		return "", fmt.Errorf("winnow: recall: %w", err)
	}
	if err := s.addSimilar(ctx, &page, query, newReader(alone, found), first); err != nil {
		return "", err
	}
	return page.reply(), nil
}

// oneText is an archive that holds one text, and forgets its index.
type oneText struct{ ref, text string }

func (a oneText) Get(context.Context, string) (string, error)  { return a.text, nil }
func (a oneText) Refs(context.Context) ([]string, error)       { return []string{a.ref}, nil }
func (a oneText) Put(context.Context, map[string]string) error { return nil }

// hitPage collects the rows that follow req.Skip, until one does not fit.
type hitPage struct {
	req  request
	rows strings.Builder
	seen number // rows skipped or kept
	full bool
}

// add takes a function because a skipped row need not be made.
func (p *hitPage) add(row func() string) {
	if p.full {
		return
	}
	if p.seen >= p.req.Skip {
		text := row()
		if p.full = p.rows.Len()+len(text) > pageBytes; p.full {
			return
		}
		p.rows.WriteString(text)
	}
	p.seen++
}

func (p *hitPage) reply() string {
	switch {
	case p.seen == 0:
		return "No hits. The search is for plain text, not a pattern; try other words, or a shorter piece."
	case p.rows.Len() == 0:
		return fmt.Sprintf(`The hits end at %d, so "skip" %d is past them.`, p.seen, p.req.Skip)
	}
	header := fmt.Sprintf("hits %d-%d", p.req.Skip+1, p.seen)
	if p.full {
		next := p.req
		next.Skip = p.seen
		header += next.next()
	}
	return header + "\n" + p.rows.String()
}

// hit is a match, with the bytes line[start:end] around it.
type hit struct {
	number     int
	line       string
	start, end int
	// similar says that the line has words of the query, but not the query itself.
	similar bool
}

func (h hit) row(ref string) string {
	place := fmt.Sprintf("ref %s line %d", ref, h.number)
	// The text must not be able to start a row of its own.
	snippet := strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, h.line[h.start:h.end]))
	if h.start > 0 {
		snippet = "…" + snippet
	}
	if h.end < len(h.line) {
		snippet += "…"
	}
	if h.end > pageBytes { // reading from the line's start would not reach it
		place += fmt.Sprintf(" skip %d", h.start)
	}
	if h.similar {
		place += " (similar)"
	}
	return place + ": " + snippet + "\n"
}

// hits finds query in text, whose first line has the given number. A match that
// the hit before it already shows is not a hit of its own.
func hits(text, query string, first int) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		folded, query := plaintext.Fold(text), plaintext.Fold(query)
		number, lineStart, lineEnd := first, 0, afterLines(text, 1)
		for from := 0; from < len(text); {
			at := strings.Index(folded[from:], query)
			if at < 0 {
				return
			}
			at += from
			for at >= lineEnd {
				number++
				lineStart, lineEnd = lineEnd, lineEnd+afterLines(text[lineEnd:], 1)
			}
			line, column := strings.TrimSuffix(text[lineStart:lineEnd], "\n"), at-lineStart
			start := runeStart(line, max(column-contextBytes, 0))
			end := runeStart(line, min(column+len(query)+contextBytes, len(line)))
			if !yield(hit{number: number, line: line, start: start, end: end}) {
				return
			}
			from = max(lineStart+end-len(query), at) + 1
		}
	}
}

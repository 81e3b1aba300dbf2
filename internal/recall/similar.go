package recall

import (
	"context"
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// similarRows is how many ranked hits follow the exact ones, and similarReads is how many passages
	// are read to find them.
	similarRows, similarReads = 10, 40
	// similarBytes is how much of its line a ranked hit shows.
	similarBytes = 240
)

// addSimilar adds a row for each of the best passages that has no exact match. The first line of
// each text has the number first.
func (s *Searcher) addSimilar(ctx context.Context, page *hitPage, query Query, texts *reader, first int) error {
	// A reply has no place for a warning, and a model could do nothing about one.
	best, _, err := s.best(ctx, query, texts)
	if err != nil {
		return err
	}
	exact, rows, perText := plaintext.Fold(query.Text), 0, map[int]int{}
	var splitter plaintext.TermSplitter
	for _, n := range best[:min(len(best), similarReads)] {
		p, err := texts.piece(ctx, n)
		if err != nil {
			return err
		}
		if strings.TrimSpace(p.raw()) == "" || strings.Contains(plaintext.Fold(p.raw()), exact) {
			continue
		}
		h, matched := bestLine(p, query, &splitter, first)
		// The built-in ranking also gives the neighbours of a match, which the model can read for itself.
		if !matched && s.ranker == nil {
			continue
		}
		if perText[p.text]++; perText[p.text] > hitsPerText && len(texts.Texts) > 1 {
			continue
		}
		page.add(func() string { return h.row(texts.Texts[p.text].Ref()) })
		if rows++; rows == similarRows {
			break
		}
	}
	return nil
}

// bestLine returns the part of a line in a passage that has the most terms of the query, and reports
// whether it has any.
func bestLine(p piece, query Query, splitter *plaintext.TermSplitter, first int) (h hit, matched bool) {
	text, most, from, to := p.whole.Raw, -1, 0, 0
	start := p.From
	for line := range strings.Lines(p.raw()) {
		end := start + len(strings.TrimSuffix(line, "\n"))
		for at := start; at < end && strings.TrimSpace(line) != ""; at += similarBytes / 4 {
			a, b := runeStart(text, at), runeStart(text, min(at+similarBytes, end))
			if count := query.Matches(splitter, p.whole.Readable(text[a:b])); count > most {
				most, from, to = count, a, b
			}
			if b == end {
				break
			}
		}
		start += len(line)
	}
	lineStart := strings.LastIndexByte(text[:from], '\n') + 1
	line, _, _ := strings.Cut(text[lineStart:], "\n")
	number := first + strings.Count(text[:lineStart], "\n")
	return hit{number: number, line: line, start: from - lineStart, end: to - lineStart, similar: true}, most > 0
}

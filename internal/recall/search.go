package recall

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// contextBytes is how much of its line a hit shows on each side of the match.
	contextBytes = 60
	// hitsPerText is how many hits one text gets in a search of the whole
	// archive, so that a log full of the word does not bury the other texts.
	hitsPerText = 5
)

// mediaPattern matches archived media, whose base64 holds any short word by chance.
var mediaPattern = regexp.MustCompile(`^data:[^,\n]{0,255};base64,`)

// searchAll searches every text but media, and reads no further than the page needs.
func searchAll(ctx context.Context, shelf Archive, req request) (string, error) {
	refs, err := shelf.Refs(ctx)
	if err != nil {
		return "", fmt.Errorf("winnow: recall: list the archive: %w", err)
	}
	if len(refs) == 0 {
		return "The archive is empty.", nil
	}
	page := hitPage{req: req}
	for _, ref := range refs {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		text, err := get(ctx, shelf, ref)
		if _, evicted := errors.AsType[mistake](err); evicted {
			continue
		}
		if err != nil {
			return "", err
		}
		if mediaPattern.MatchString(text) {
			continue
		}
		found := 0
		for h := range hits(text, req.Search, 1) {
			if found++; found > hitsPerText {
				page.add(func() string { return "ref " + ref + ` has more: repeat the search with this "ref"` + "\n" })
				break
			}
			page.add(func() string { return h.row(ref) })
		}
		if page.full {
			break
		}
	}
	return page.reply(), nil
}

// searchOne searches the lines of one text that req asks for.
func searchOne(text string, req request) (string, error) {
	lines, first, err := lineRange(text, req)
	if err != nil {
		return "", err
	}
	page := hitPage{req: req}
	for h := range hits(lines, req.Search, first) {
		if page.add(func() string { return h.row(req.Ref) }); page.full {
			break
		}
	}
	return page.reply(), nil
}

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
		return "No hits. The search is for plain text, not a pattern; try a shorter piece."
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
	return place + ": " + snippet + "\n"
}

// hits finds query in text, whose first line has the given number. A match that
// the hit before it already shows is not a hit of its own.
func hits(text, query string, first int) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		folded, query := fold(text), fold(query)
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
			if !yield(hit{number, line, start, end}) {
				return
			}
			from = max(lineStart+end-len(query), at) + 1
		}
	}
}

// fold removes case without moving any byte, so that an offset in the result is
// one in text. The few letters whose other case has another length stay as they are.
func fold(text string) string {
	folded := []byte(text)
	for i, r := range text {
		if 'A' <= r && r <= 'Z' {
			folded[i] += 'a' - 'A'
		} else if r >= utf8.RuneSelf {
			if lower := unicode.ToLower(unicode.ToUpper(r)); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
				utf8.EncodeRune(folded[i:], lower)
			}
		}
	}
	return string(folded)
}

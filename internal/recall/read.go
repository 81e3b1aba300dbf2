package recall

import (
	"fmt"
	"strings"
)

// read returns one page of the lines asked for. The pages of a text join back to the same bytes.
func read(text string, req request) (string, error) {
	lines, first, err := lineRange(text, req)
	if err != nil {
		return "", err
	}
	if size := afterLines(lines, 1); int(req.Skip) >= size {
		return "", mistakef(`Line %d of ref %s is %d bytes long, so "skip" %d is past its end.`, first, req.Ref, size, req.Skip)
	}
	skip := runeStart(lines, int(req.Skip))
	rest := lines[skip:]
	page := firstPage(rest)
	last := first + countLines(page) - 1

	header := fmt.Sprintf("ref %s, lines %d-%d of %d", req.Ref, first, last, countLines(text))
	if skip > 0 {
		header += fmt.Sprintf(", from byte %d of line %d", skip, first)
	}
	if len(page) < len(rest) {
		req.From, req.Skip = number(last+1), 0
		if !strings.HasSuffix(page, "\n") {
			req.From, req.Skip = number(last), number(skip+len(page))
		}
		header += req.next()
	}
	return header + "\n" + page, nil
}

// firstPage returns as many whole lines as fit, or else the start of a long one.
func firstPage(text string) string {
	if len(text) <= pageBytes {
		return text
	}
	if end := strings.LastIndexByte(text[:pageBytes], '\n'); end >= 0 {
		return text[:end+1]
	}
	return text[:runeStart(text, pageBytes)]
}

// lineRange returns the lines that req asks for, and the number of the first.
func lineRange(text string, req request) (lines string, first int, err error) {
	first = max(int(req.From), 1)
	lines = text[afterLines(text, first-1):]
	if lines == "" && first > 1 {
		return "", 0, mistakef(`ref %s ends at line %d, so "from" %d is past its end.`, req.Ref, countLines(text), first)
	}
	if req.To > 0 {
		lines = lines[:afterLines(lines, int(req.To)-first+1)]
	}
	return lines, first, nil
}

// afterLines returns the length in bytes of the first n lines.
func afterLines(text string, n int) int {
	size := 0
	for line := range strings.Lines(text) {
		if n == 0 {
			break
		}
		size, n = size+len(line), n-1
	}
	return size
}

// countLines counts a last line that has no newline too.
func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}

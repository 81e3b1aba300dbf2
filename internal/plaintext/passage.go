package plaintext

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// passageBytes is the usual size of a passage: a paragraph, or about ten lines of code. That is enough
	// to be understood alone, and little enough that a small budget holds several.
	passageBytes = 480
	// MaxPassageBytes is the size to which a passage grows rather than end inside a record or a sentence.
	MaxPassageBytes = 1500
)

// Passages is a text that can be cut into the pieces that a search ranks and shows.
type Passages struct {
	Raw string
	// Escaped is how many times JSON has escaped the text, as with \n for a line break. It is 2 for
	// JSON inside a string of JSON.
	Escaped int
}

// PassagesOf prepares a text.
func PassagesOf(raw string) Passages {
	const most = 3
	return Passages{raw, escapesIn(raw, most)}
}

// Passage is a range of bytes that holds whole records, lines or sentences, unless one is too long.
type Passage struct {
	From, To int
	// Lead is where the passage starts that says what this one is about, if this one is a later part of a
	// long record. Otherwise it is From.
	Lead int
}

// All yields the passages in order. Together they cover the whole text.
func (t Passages) All() iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		whole, long := recordsIn(t.Raw)
		var edges []int
		for _, r := range long {
			edges = append(edges, r.From, r.To)
		}
		edges = append(edges, len(t.Raw))
		opener := recordOpener(t.Readable(Head(t.Raw, sampleBytes)))
		for from := 0; from < len(t.Raw); {
			for edges[0] <= from {
				edges = edges[1:]
			}
			p := Passage{from, from + t.firstLength(t.Raw[from:edges[0]], opener), from}
			for ; len(whole) > 0 && whole[0].From < p.To; whole = whole[1:] {
				if r := whole[0]; r.To > p.To && r.From-from >= passageBytes/3 {
					p.To = r.From
					break
				} else if r.To > p.To {
					p.To = r.To
				}
			}
			// The edges that are left are those of the later records, and perhaps the end of this one.
			if len(edges)%2 == 0 {
				p.Lead = long[len(long)-len(edges)/2].From
			}
			if from = p.To; !yield(p) {
				return
			}
		}
	}
}

// recordsIn finds the objects of JSON, or of a notation like it, wherever they are in a text. It returns
// the outermost that fit in a passage, and the innermost that do not and are items of a list. Quotes are
// not followed, so that it also finds the records of JSON inside a string.
func recordsIn(text string) (whole, long []Passage) {
	var open []int
	for at := strings.IndexByte(text, '{'); at >= 0 && at < len(text); at++ {
		if text[at] == '{' {
			open = append(open, at)
		}
		if text[at] != '}' || len(open) == 0 {
			continue
		}
		r := Passage{From: open[len(open)-1], To: at + 1}
		open = open[:len(open)-1]
		first := strings.TrimLeft(Head(text[r.From+1:], 80), " \t\r\n")
		before := strings.TrimRight(Tail(text[:r.From], 80), " \t\r\n")
		switch {
		case strings.IndexAny(Head(first, 1), `"'\`) != 0:
		case r.To-r.From <= MaxPassageBytes-passageBytes/3:
			inside, _ := slices.BinarySearchFunc(whole, r.From, func(p Passage, from int) int { return p.From - from })
			whole = append(whole[:inside], r)
		case strings.ContainsAny(Tail(before, 1), "[,}") && (len(long) == 0 || long[len(long)-1].To <= r.From):
			long = append(long, r)
		}
	}
	return whole, long
}

// recordOpener returns how the first line of each record starts, if a text is a list of records that have
// several lines each. It is such a list if a run of lines is followed by a run of the same forms.
func recordOpener(text string) string {
	const mostLines = 48
	forms := make([]string, 0, mostLines)
	for line := range strings.Lines(Head(text, sampleBytes)) {
		// A line's form is its start, through the first word or up to the first number.
		rest := strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		rest = strings.TrimLeftFunc(rest, unicode.IsLetter)
		if forms = append(forms, strings.TrimRight(line[:len(line)-len(rest)], "\r\n")); len(forms) == mostLines {
			break
		}
	}
	for i, form := range forms {
		run := forms[i:]
		if n := 1 + slices.Index(run[1:], form); n > 1 && 2*n <= len(run) && slices.Equal(run[:n], run[n:2*n]) && strings.TrimSpace(form) != "" {
			return form
		}
	}
	return ""
}

var (
	sentenceEnds = []string{". ", "? ", "! ", "。", "？", "！", "। ", "؟ "}
	// lesserBreaks lists where a passage may end if it cannot end with a sentence, from the best.
	lesserBreaks = [][]string{{"}, ", "},"}, {", ", "; ", "，", "；", "、", `",`}, {" ", "\t"}, {",", "/", "&", "|"}}
)

// firstLength returns the length of the passage with which rest starts.
func (t Passages) firstLength(rest, opener string) int {
	if len(rest) <= passageBytes {
		return len(rest)
	}
	// Neither this passage nor the last one of the text should be a scrap.
	const least = passageBytes / 3
	end := min(passageBytes, len(rest)-least/2)
	if cut := t.afterLines(rest, opener, least, end); cut > 0 {
		return cut
	}
	if cut := afterElement(rest, least); cut > 0 {
		return cut
	}
	if cut := lastEnd(rest[least:end], sentenceEnds); cut > 0 {
		return least + cut
	}
	if cut := firstEnd(Head(rest[end:], passageBytes), sentenceEnds); cut > 0 {
		return end + cut
	}
	if len(rest) <= 2*passageBytes {
		return len(rest)
	}
	for _, marks := range lesserBreaks {
		if cut := lastEnd(rest[least:end], marks); cut > 0 {
			return least + cut
		}
	}
	if at := strings.LastIndex(rest[least:end], `\u`); at >= 0 && t.Escaped > 0 {
		return least + len(strings.TrimRight(rest[least:least+at], `\`))
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(rest[end]); back++ {
		end--
	}
	return end
}

// afterLines returns the best place between two lines, or 0. That is before the least indented line, and
// then after a blank one or before an opener, since that is where a record, a function or a paragraph starts. A
// place past end is taken only if it is better than all before it, and if the lines are not those of prose.
func (t Passages) afterLines(rest, opener string, least, end int) (cut int) {
	rest, newline := Head(rest, 2*passageBytes), "\n"
	for level := t.Escaped; level > 0 && !strings.Contains(rest[least:], newline); level-- {
		newline = strings.Repeat(`\`, 1<<(level-1)) + "n"
	}
	best := 0
	for at := 0; ; {
		size := strings.Index(rest[at:], newline)
		if size < 0 {
			return cut
		}
		line := rest[at : at+size]
		if at += size + len(newline); at > end && cut == 0 && lastEnd(rest[least:end], sentenceEnds) > 0 {
			return 0
		}
		next := strings.TrimLeft(rest[at:], " \t")
		if at < least || next == "" || next[0] == '\r' || strings.HasPrefix(next, newline) {
			continue
		}
		depth := 2 * (len(rest) - at - len(next))
		if strings.IndexByte("}])", next[0]) >= 0 || strings.HasPrefix(next, "</") {
			depth += 4
		}
		if strings.TrimSpace(line) != "" && (opener == "" || !strings.HasPrefix(rest[at:], opener)) {
			depth++
		}
		if cut == 0 || depth < best || depth == best && at <= end {
			cut, best = at, depth
		}
	}
}

// afterElement returns the last place where an element of XML is followed by another of its name, or 0.
func afterElement(rest string, least int) (cut int) {
	rest = Head(rest, 2*passageBytes)
	for at := least; at < passageBytes || cut == 0; {
		start := strings.Index(rest[at:], "</")
		if start < 0 {
			break
		}
		at += start + len("</")
		if name, after, _ := strings.Cut(rest[at:], ">"); strings.HasPrefix(strings.TrimLeft(after, " "), "<"+name) {
			cut = len(rest) - len(after)
		}
	}
	return cut
}

// Opening returns the length of the whole sentences or lines with which a text starts, up to the first
// that ends at or after n bytes.
func Opening(text string, n int) int {
	if len(text) > n {
		if cut := firstEnd(text[n:], append([]string{"\n"}, sentenceEnds...)); cut > 0 {
			return n + cut
		}
	}
	return len(text)
}

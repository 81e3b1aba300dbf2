package plaintext

import (
	"strings"
	"unicode/utf8"
)

// Head returns at most n bytes from the start of s.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	n = max(n, 0)
	for back := 0; n > 0 && back < utf8.UTFMax && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Tail returns at most n bytes from the end of s.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	at := len(s) - max(n, 0)
	for on := 0; at < len(s) && on < utf8.UTFMax && !utf8.RuneStart(s[at]); on++ {
		at++
	}
	return s[at:]
}

// Ends splits s so that head and tail together have at most n bytes, two thirds of them in the head.
// It cuts between records or lines, or else between sentences or words, where that costs under half of either end.
func Ends(s string, n int) (head, middle, tail string) {
	if len(s) <= n {
		return s, "", ""
	}
	head, tail = Head(s, n-n/3), Tail(s, n/3)
	for _, marks := range boundaries {
		if end := lastEnd(head, marks); end > len(head)/2 {
			head = head[:end]
			break
		}
	}
	for _, marks := range boundaries {
		if end := firstEnd(tail, marks); end > 0 && end <= len(tail)/2 {
			// The tail keeps the white space before it, which sets it apart from a note.
			tail = tail[len(strings.TrimRight(tail[:end], " \n")):]
			break
		}
	}
	return head, s[len(head) : len(s)-len(tail)], tail
}

// boundaries lists what ends a record, a line, a sentence and a word, in the order in which they are preferred.
var boundaries = [][]string{{"\n\n", "},\n"}, {"\n"}, {"},"}, {". ", "! ", "? ", "。", "！", "？", "। "}, {" "}}

// lastEnd returns the position just after the last of the marks in s, or 0.
func lastEnd(s string, marks []string) (end int) {
	for _, mark := range marks {
		if at := strings.LastIndex(s, mark); at >= 0 {
			end = max(end, at+len(mark))
		}
	}
	return end
}

// firstEnd returns the position just after the first of the marks in s, or 0.
func firstEnd(s string, marks []string) (end int) {
	for _, mark := range marks {
		if at := strings.Index(s, mark); at >= 0 && (end == 0 || at+len(mark) < end) {
			end = at + len(mark)
		}
	}
	return end
}

// Ellipsis stands where the middle of a text was.
const Ellipsis = "[…]"

// Around returns s, or about n bytes of its ends around an ellipsis.
func Around(s string, n int) string {
	head, middle, tail := Ends(s, n)
	if middle == "" {
		return s
	}
	return head + Ellipsis + tail
}

// Line returns the start of s on one line of about n bytes, with its white space folded.
func Line(s string, n int) string {
	s = strings.TrimSpace(s)
	start := Head(s, 4*n)
	line := strings.Join(strings.Fields(start), " ")
	if len(line) <= n && len(start) == len(s) {
		return line
	}
	line = Head(line, n)
	// Half a word could be mistaken for a name.
	if at := strings.LastIndexByte(line, ' '); at > max(n, 0)/2 {
		line = line[:at]
	}
	return line + "…"
}

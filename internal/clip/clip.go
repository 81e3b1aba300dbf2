// Package clip shortens text without splitting a character. Sizes are in bytes.
package clip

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

// Ends splits s so that head and tail together have at most n bytes, two thirds
// of them in the head. It cuts between lines where that costs under half of either.
func Ends(s string, n int) (head, middle, tail string) {
	if len(s) <= n {
		return s, "", ""
	}
	head, tail = Head(s, n-n/3), Tail(s, n/3)
	if at := strings.LastIndexByte(head, '\n'); at > len(head)/2 {
		head = head[:at+1]
	}
	if at := strings.IndexByte(tail, '\n'); at >= 0 && at < len(tail)/2 {
		tail = tail[at:]
	}
	return head, s[len(head) : len(s)-len(tail)], tail
}

// Around returns s, or about n bytes of its ends around an ellipsis.
func Around(s string, n int) string {
	head, middle, tail := Ends(s, n)
	if middle == "" {
		return s
	}
	return head + "[…]" + tail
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

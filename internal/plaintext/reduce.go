package plaintext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Reduced is a shortened text. Whatever went stood between Head and Tail, or else Head says where.
type Reduced struct {
	Head, Tail string
	// Note says how much went. It is empty if the text is whole.
	Note string
	// inside says that Head is all of the result, and marks its own gaps.
	inside bool
}

// String returns the shortened text, with an ellipsis where its middle was.
func (c Reduced) String() string {
	if c.Note == "" || c.inside {
		return strings.TrimSuffix(c.Head, "\n")
	}
	return c.Head + Ellipsis + c.Tail
}

// Replaced returns the cut in which text stands for all of the original.
func Replaced(original, text string) Reduced {
	return Reduced{Head: text + "\n", Note: fmt.Sprintf("shortened from %d bytes", len(original)), inside: true}
}

// Reduce cuts a text to about n bytes. JSON loses whole records and the ends of long values, and stays
// valid. Other text loses its middle, between lines or sentences, but for lines that report an error
// and the verdict of a test run.
func Reduce(text string, n int) Reduced {
	if len(text) <= n {
		return Reduced{Head: text}
	}
	if short, ok := cutJSON(text, n); ok {
		return Replaced(text, short)
	}
	head, middle, tail := Ends(text, n)
	// The error lines take the place of some of the ends, and so get a third of the room.
	errors, room := ErrorLines(middle, mostErrorLines), n/3
	for i, line := range errors {
		if room -= len(line); room < 0 && (i > 0 || len(line) > n) {
			errors = errors[:i]
			break
		}
	}
	lines := strings.Join(errors, "\n")
	if lines != "" {
		head, middle, tail = Ends(text, n-len(lines))
	}
	if verdict := verdictOf(text); len(lines)+len(verdict) < n && !strings.Contains(head+lines+tail, verdict) {
		lines = strings.TrimSpace(lines + "\n" + verdict)
		head, middle, tail = Ends(text, n-len(lines))
	}
	if lines != "" {
		tail = "\n" + lines + "\n" + Ellipsis + tail
	}
	return Reduced{Head: head, Tail: tail, Note: fmt.Sprintf("%d bytes removed", len(middle))}
}

var tally = regexp.MustCompile(`\b\d+ (?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?)\b|\b(?:Passed|Failures): +\d`)

// verdictOf returns the last line that counts the tests of a run, or "". Only timings and the like follow it.
func verdictOf(text string) (verdict string) {
	const near = 600 // bytes
	for line := range strings.Lines(Tail(text, near)) {
		if len(line) <= errorBytes && (strings.Contains(line, "ass") || strings.Contains(line, "ail")) && tally.MatchString(line) {
			verdict = strings.TrimSpace(line)
		}
	}
	return verdict
}

const (
	// mostErrorLines is the number of error lines that are kept from a cut middle.
	mostErrorLines = 6
	// errorBytes is the most that is kept of one.
	errorBytes = 240
)

// errorSigns are how compilers, shells and test runners mark a failure, whatever language the
// conversation is in. The first letter is left off where it comes in either case.
var errorSigns = []string{"rror:", "rror TS", "rror[", "ERROR", "FAIL", "panic:", "fatal:", "xception:", "Traceback", "not found", "undefined:"}

// ErrorLines returns the first n lines of a text that seem to report an error, shortened.
func ErrorLines(text string, n int) (found []string) {
	// Most texts hold few of the signs or none, and one search of the whole is quicker than one of each line.
	signs := slices.DeleteFunc(slices.Clone(errorSigns), func(sign string) bool { return !strings.Contains(text, sign) })
	for line := range strings.Lines(text) {
		if len(found) == n || len(signs) == 0 {
			break
		}
		line = Head(strings.TrimSpace(line), errorBytes)
		banner := strings.HasPrefix(line, "====") // The error itself stands below it.
		if !banner && slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) }) {
			found = append(found, line)
		}
	}
	return found
}

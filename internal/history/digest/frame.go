package digest

import (
	"regexp"
	"strings"
)

// Frame is the name in a pair of tags. They mark a text that Winnow adds to a user's message, so that a
// model and a later call can both tell it from the user's own words.
//
// A framed text starts with a line that holds an opening tag, and ends with a line that holds
// the closing tag. Between them, any line that could be mistaken for either is inside a fence
// of backticks. The tags are part of the stored format.
type Frame string

const (
	// DigestFrame frames the text that stands in for removed steps.
	DigestFrame Frame = "context-digest"
	// Recalled frames the passages that are attached to a user's message from the archive.
	Recalled Frame = "recalled-context"
)

// Joint separates the texts of a message whose content is one string.
const Joint = "\n\n"

// Wrap frames a body, which must end in a newline.
func (f Frame) Wrap(body string) string {
	return "<" + string(f) + ">\n" + body + "</" + string(f) + ">"
}

// Body returns what is inside the frame, and reports whether text has that frame.
func (f Frame) Body(text string) (string, bool) {
	if !strings.HasPrefix(text, "<") {
		return "", false
	}
	rest, opens := strings.CutPrefix(text, "<"+string(f)+">\n")
	body, closes := strings.CutSuffix(rest, "</"+string(f)+">")
	return body, opens && closes && strings.HasSuffix(body, "\n")
}

// Holds reports whether text has this frame.
func (f Frame) Holds(text string) bool {
	_, ok := f.Body(text)
	return ok
}

// Split undoes the joining of a text with a framed text after it. If the string does not end in
// Joint and a framed text, it is returned whole, and framed is "".
func Split(s string) (before, framed string) {
	for _, f := range []Frame{DigestFrame, Recalled} {
		if !strings.HasSuffix(s, "\n</"+string(f)+">") {
			continue
		}
		// The search runs backwards, because only the framed text is known to be well formed.
		fence := ""
		for end := len(s); end > 0; {
			start := strings.LastIndexByte(s[:end], '\n') + 1
			switch line := s[start:end]; {
			case fence != "":
				if line == fence {
					fence = ""
				}
			case IsFence(line):
				fence = line
			case line == "<"+string(f)+">":
				if before, ok := strings.CutSuffix(s[:start], Joint); ok && before != "" {
					return before, s[start:]
				}
				return s, ""
			}
			end = start - 1
		}
	}
	return s, ""
}

// IsFence reports whether a line opens or closes a block that [Fenced] wrote.
func IsFence(line string) bool { return len(line) >= 3 && strings.Trim(line, "`") == "" }

// Fenced puts text between two lines of more backticks than it holds in a row, so that it needs
// no escaping. The result ends in a newline.
func Fenced(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + text + "\n" + fence + "\n"
}

var tag = regexp.MustCompile(`(?i)<(\s*/?\s*(?:` + string(DigestFrame) + "|" + string(Recalled) + `))`)

// Defuse escapes anything in a text that looks like one of the tags. A fence stops such a tag from
// fooling Winnow, but it might still fool a model.
func Defuse(text string) string {
	if !strings.Contains(text, "<") || !strings.Contains(strings.ToLower(text), "context") {
		return text
	}
	return tag.ReplaceAllString(text, "&lt;$1")
}

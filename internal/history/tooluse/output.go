package tooluse

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/plaintext"
)

// Envelope is how surely the start of a text shows that a program wrote it.
type Envelope int

const (
	// None means that the text has no envelope.
	None Envelope = iota
	// Worded is a label such as "Output:", which a person might type too.
	Worded
	// Marked is a tag or a header that no person would type.
	Marked
	// Stub is the note that a compaction left in place of an output, and of its envelope if it had one.
	Stub
)

var (
	marked = regexp.MustCompile(`(?i)^(?:<(?:returncode|output|observation|result|error|stdout|tool_\w+|function_results?)[ >]` +
		`|\[[^\n]{1,400}\] Result:|\[ERROR\] |EXECUTION RESULT of )`)
	stub   = regexp.MustCompile(`^\[[^\n]*; (?:\w+ )?(?:ref|hash) [0-9a-f]+\]`)
	worded = regexp.MustCompile(`(?i)^(?:observation|(?:(?:tool|command|code|execution) )?(?:output|result|response|logs)|(?:exit|return) ?code|stdout)[ \d]{0,5}:`)
	header = regexp.MustCompile(`^\[[^\n]{1,400}\] Result:$`)
)

// EnvelopeOf returns the envelope with which a text starts.
func EnvelopeOf(text string) Envelope {
	switch start := plaintext.Head(strings.TrimSpace(text), 512); {
	case marked.MatchString(start):
		return Marked
	case worded.MatchString(start):
		return Worded
	case stub.MatchString(start):
		return Stub
	}
	return None
}

// IsHeader reports whether a text only announces an output, which the next part holds.
func IsHeader(text string) bool {
	return header.MatchString(plaintext.Head(strings.TrimSpace(text), 512))
}

// ReadsAsOutput reports whether a text without an envelope looks like a program's: it holds more than
// words, and neither its first line nor its last is a sentence.
func ReadsAsOutput(text string) bool {
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	onlyWords := !strings.ContainsFunc(text, func(r rune) bool { return r != ' ' && !unicode.IsLetter(r) })
	return !onlyWords && !isSentence(first) && !isSentence(text[strings.LastIndexByte(text, '\n')+1:])
}

// isSentence reports whether a line is made of words and the punctuation of prose.
func isSentence(line string) bool {
	line = strings.TrimSpace(line)
	prose := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,'’\"-，、", r)
	}
	words := strings.TrimRight(line, ".?!:。？！：")
	first, _ := utf8.DecodeRuneInString(words)
	if !unicode.IsLetter(first) || strings.Contains(words, "  ") {
		return false
	}
	return words != line || strings.Count(words, " ") >= 2 && !strings.ContainsFunc(words, func(r rune) bool { return !prose(r) })
}

var openingTag = regexp.MustCompile(`^<([A-Za-z][\w-]{0,63})(?: [^<>\n]{0,200})?>`)

// outputWrapper returns the name of the element that a text consists of, or "".
func outputWrapper(text string) string {
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "<") {
		return ""
	}
	if m := openingTag.FindStringSubmatch(text); m != nil && strings.HasSuffix(text, "</"+m[1]+">") {
		return strings.ToLower(m[1])
	}
	return ""
}

// IsStatus reports whether a text in a user's message is a block that the harness added, such as
// <system-reminder> or <environment_details>.
func IsStatus(text string) bool {
	name := outputWrapper(text)
	return name != "" && hasAny(name, "system", "reminder", "environment", "status", "notification", "ide_")
}

// IsUntrusted reports whether the harness has wrapped an output to mark it as coming from outside.
// A quotation from it would lose that warning.
func IsUntrusted(text string) bool {
	start := strings.ToLower(plaintext.Head(text, 200))
	return hasAny(start, "<untrusted", "<external", "_untrusted", "-untrusted")
}

func hasAny(s string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(s, piece) })
}

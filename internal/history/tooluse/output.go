package tooluse

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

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
	stub = regexp.MustCompile(`^\[(?:[^\n]*; (?:\w+ )?(?:ref|hash) [0-9a-f]+\]|(?:media removed, )?(?:\d+ bytes )?removed\]` +
		`|read of [^\n]* removed, |same as a later output of )`)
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

// shellFrames match what harnesses put before a command's output. The first group is the exit status.
// The second is a line that must stay, because it has the handle of a command that is still running.
var shellFrames = []*regexp.Regexp{
	regexp.MustCompile(`^(?:<returncode>(-?\d+)</returncode>\s*)?<output>\n()`),
	regexp.MustCompile(`^(?:(?:(?:Command:|Chunk ID:|Wall time|Original token count:|Total output lines:|Script completed).*|(?:Process exited with code|Exit code:) (-?\d+))\n` +
		`|(Process running with session ID \d+\n))+Output:\n*`),
}

// Output returns what a tool had to say, without the JSON or the frame that its harness puts around
// every output. Status is the exit status of a command, if the frame gave one that is not zero.
func Output(text string) (output, status string) {
	if strings.HasPrefix(text, `{"output":`) {
		if code := gjson.Get(text, "metadata.exit_code"); code.Exists() {
			output, status = gjson.Get(text, "output").Str, code.Raw
			return output, strings.TrimPrefix(status, "0")
		}
	}
	output = plaintext.UnwrapJSON(withoutTrailers(text))
	for _, frame := range shellFrames {
		if m := frame.FindStringSubmatch(plaintext.Head(output, 1000)); m != nil {
			return m[2] + strings.TrimSuffix(strings.TrimRight(output[len(m[0]):], "\n"), "</output>"), strings.TrimPrefix(m[1], "0")
		}
	}
	return output, ""
}

// withoutTrailers removes the reminders and the usage figures that a harness appends to an output. A reminder
// stays if it may pass on a message from the user or the project's rules.
func withoutTrailers(text string) string {
	for _, tag := range []string{"system-reminder>", "usage>"} {
		for strings.HasSuffix(strings.TrimSpace(text), "</"+tag) {
			at := strings.LastIndex(text, "\n<"+tag)
			if at <= 0 || hasAny(text[at:], "message", ".md") || tag == "usage>" && !strings.Contains(text[at:], "tool_uses") {
				break
			}
			text = text[:at]
		}
	}
	return text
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

package plaintext

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sampleBytes is how much of a text is read to tell its kind.
const sampleBytes = 4096

// IsProse reports whether a text is mostly sentences, as against code, data or a log. It goes by the
// share of symbols, so it holds in any language.
func IsProse(text string) bool {
	letters, symbols := 0, 0
	for line := range strings.Lines(Head(text, sampleBytes)) {
		// The number of a line or of an item says nothing about the text.
		line = strings.TrimLeft(line, " \t0123456789→")
		if strings.HasPrefix(line, "//") || strings.HasPrefix(line, "/*") {
			line = line[:2] // Code is still code if it is well commented.
		}
		for _, r := range line {
			switch {
			case unicode.IsLetter(r):
				letters++
			case unicode.IsDigit(r) || strings.ContainsRune(`(){}[]<>=/\_;$@`, r):
				symbols++
			}
		}
	}
	return symbols*20 < letters
}

// EndsInQuestion reports whether a text has a question mark in its last three bytes, white space aside.
func EndsInQuestion(text string) bool {
	return strings.ContainsAny(Tail(strings.TrimSpace(text), 3), "?？")
}

// IsBinary reports whether a text is the bytes of a file, raw or in base64, which nobody can read.
func IsBinary(text string) bool {
	sample, odd := Head(text, sampleBytes), 0
	for _, r := range sample {
		if r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\n\r\x1b\b", r) {
			odd++
		}
	}
	const leastEncoded = 1000
	encoded := len(sample) >= leastEncoded && strings.Count(sample, "\n") < len(sample)/60 && !strings.ContainsFunc(sample, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=\r\n", r)
	})
	return encoded || odd > 4 && odd*20 > len(sample)
}

// These match the codes that colour a terminal, blank lines, and the characters that draw a rule. The first
// two start with a fixed byte, which makes the search for them quick.
var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	blanks = regexp.MustCompile(`\n\s*\n`)
	rule   = regexp.MustCompile(`([=_*#~⎯─━-]{3})[=_*#~⎯─━-]{5,}`)
)

// Squeeze returns the output of a command without its decoration.
func Squeeze(output string) string {
	output = blanks.ReplaceAllString(colour.ReplaceAllString(output, ""), "\n")
	if slices.ContainsFunc(strings.Split("=_*#~⎯─━-", ""), func(mark string) bool { return strings.Contains(output, strings.Repeat(mark, 4)) }) {
		output = rule.ReplaceAllString(output, "$1")
	}
	return output
}

package testkit

import (
	"strings"
	"unicode"
)

// framing is the number of tokens charged for each block besides its text.
const framing = 4

// Count is the provider's tokenizer. It counts a token for every six bytes of a word, for every two
// bytes of anything else that is not space, and for every line. On the script's files, the result
// is 10 to 30% above that of o200k_base.
func Count(text string) int {
	tokens := strings.Count(text, "\n")
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		tokens += (len(word) + 5) / 6
	}
	for signs := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsSpace(r) }) {
		tokens += (len(signs) + 1) / 2
	}
	return tokens
}

package replay

import (
	"hash/maphash"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// phraseWords is the number of words in a row that make a phrase. Shorter runs
// recur by chance.
const phraseWords = 4

// mark is a piece of text that can be looked for in another: a name or a phrase.
type mark struct {
	hash uint64
	// name is the text of a name, and "" for a phrase.
	name string
}

// marksOf yields the names and the phrases in a text. Only words count, so a
// phrase is the same however its line is indented, numbered, quoted or escaped.
func marksOf(seed maphash.Seed, text string) iter.Seq[mark] {
	return func(yield func(mark) bool) {
		var recent [phraseWords]uint64
		words, lastStart, lastEnd := 0, 0, -2
		for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
			word := text[start:end]
			copy(recent[:], recent[1:])
			recent[phraseWords-1] = maphash.String(seed, word)
			if isCoined(word) && !yield(mark{recent[phraseWords-1], word}) {
				return
			}
			if start == lastEnd+1 && text[lastEnd] == '.' && lastEnd-lastStart > 1 && !unicode.IsDigit(rune(word[0])) {
				if dotted := text[lastStart:end]; !yield(mark{maphash.String(seed, dotted), dotted}) {
					return
				}
			}
			if words++; words >= phraseWords && !yield(mark{hash: maphash.Comparable(seed, recent)}) {
				return
			}
			lastStart, lastEnd = start, end
		}
	}
}

// nextWord returns the bounds of the first run of letters, digits and underscores
// at or after an offset. The bounds are equal if there is no such run.
func nextWord(text string, at int) (start, end int) {
	for start = at; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			at += size
			continue
		case start < at:
			return start, at
		case r == '\\':
			size += escapeLen(text[at+1:])
		}
		at += size
		start = at
	}
	return start, at
}

// escapeLen returns the number of bytes after a backslash that belong to its
// escape sequence, and so are not the start of a word.
func escapeLen(rest string) int {
	switch {
	case rest != "" && strings.ContainsRune("nrt", rune(rest[0])):
		return 1
	case len(rest) >= 5 && strings.HasPrefix(rest, "u00"):
		return 5
	}
	return 0
}

// isCoined reports whether a word was made up by a programmer or a program, and
// so cannot be known without being seen: snake_case, camelCase or an id such as a1b2.
func isCoined(word string) bool {
	var letter, joint bool
	var last rune
	for _, r := range word {
		letter = letter || unicode.IsLetter(r)
		joint = joint || r == '_' || unicode.IsDigit(r) || unicode.IsLower(last) && unicode.IsUpper(r)
		last = r
	}
	if unicode.IsDigit(rune(word[0])) {
		return letter && len(word) >= 7 // This admits a hash, but not a quantity such as 250ms.
	}
	return letter && joint && len(word) >= 4
}

package tokens

import "strings"

// pattern names the regular expression by which an encoding splits text.
type pattern uint8

const (
	o200k pattern = iota
	cl100k
)

// pieceLength returns the length of the first piece of a text that is not empty.
func (p pattern) pieceLength(text string) int {
	if p == o200k {
		return o200kPieceEnd(text)
	}
	return cl100kPieceEnd(text)
}

// o200kPieceEnd does the work of this expression, where C is a contraction, U is
// [\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}] and L is [\p{Ll}\p{Lm}\p{Lo}\p{M}]:
//
//	[^\r\n\p{L}\p{N}]?U*L+C? | [^\r\n\p{L}\p{N}]?U+L*C? | \p{N}{1,3} |
//	[ ]?[^\s\p{L}\p{N}]+[\r\n/]* | \s*[\r\n]+ | \s+(?!\S) | \s+
func o200kPieceEnd(text string) int {
	first, next := classAt(text, 0)
	switch {
	case first&(letter|mark) != 0:
		return casedWordEnd(text, 0)
	case first == number:
		return numberEnd(text, next)
	}
	second, _ := classAt(text, next)
	switch {
	case first != newlineClass && second&(letter|mark) != 0:
		return casedWordEnd(text, next)
	case first == symbolClass, text[0] == ' ' && second == symbolClass:
		end := skip(text, next, symbolClass|mark)
		for end < len(text) && (text[end] == '\n' || text[end] == '\r' || text[end] == '/') {
			end++
		}
		return end
	}
	return spaceEnd(text)
}

// cl100kPieceEnd does the work of this expression, where C is again a contraction:
//
//	C | [^\r\n\p{L}\p{N}]?\p{L}+ | \p{N}{1,3} |
//	[ ]?[^\s\p{L}\p{N}]+[\r\n]* | \s*[\r\n]+ | \s+(?!\S) | \s+
func cl100kPieceEnd(text string) int {
	if end := contractionEnd(text, 0); end > 0 {
		return end
	}
	first, next := classAt(text, 0)
	switch {
	case first&letter != 0:
		return skip(text, next, letter)
	case first == number:
		return numberEnd(text, next)
	}
	second, _ := classAt(text, next)
	switch {
	case first != newlineClass && second&letter != 0:
		return skip(text, next, letter)
	case first&(symbolClass|mark) != 0, text[0] == ' ' && second&(symbolClass|mark) != 0:
		return skip(text, skip(text, next, symbolClass|mark), newlineClass)
	}
	return spaceEnd(text)
}

// casedWordEnd returns the end of the word at text[i]. A word is capitals, then small letters, then
// perhaps a contraction. A mark, or a letter that has no case, counts as either a capital or a small letter.
func casedWordEnd(text string, i int) int {
	lastCaseless := 0
	c, next := classAt(text, i)
	for ; c&(upper|caseless|mark) != 0; c, next = classAt(text, i) {
		if i = next; c != upper {
			lastCaseless = i
		}
	}
	if c == lower {
		i = skip(text, next, lower|caseless|mark)
	} else if lastCaseless > 0 {
		// The expression prefers a word that ends in a small letter, and a caseless one counts as that.
		i = lastCaseless
	}
	return contractionEnd(text, i)
}

// contractionEnd returns the end of the contraction at text[i], or i if there is none.
//
// It ignores case by Unicode's folding, as OpenAI's tiktoken does, so the long s (U+017F) counts as an s.
// tiktoken-go compares in lower case instead, and so misses that one.
func contractionEnd(text string, i int) int {
	if i >= len(text) || text[i] != '\'' {
		return i
	}
	rest := text[i+1:]
	for _, suffix := range [...]string{"s", "t", "m", "d", "re", "ve", "ll", "ſ"} {
		if len(rest) >= len(suffix) && strings.EqualFold(rest[:len(suffix)], suffix) {
			return i + 1 + len(suffix)
		}
	}
	return i
}

// numberEnd returns the end of a number of at most three digits, whose first digit ends at i.
func numberEnd(text string, i int) int {
	for range 2 {
		if c, next := classAt(text, i); c == number {
			i = next
		}
	}
	return i
}

// spaceEnd returns the end of a piece of white space, which is after its last line break. If it has no
// line break and has several blanks, the last blank is left to start the next piece.
func spaceEnd(text string) int {
	var i, last, lineEnd int
	for c, next := classAt(text, i); c&space != 0; c, next = classAt(text, i) {
		if last, i = i, next; c == newlineClass {
			lineEnd = i
		}
	}
	switch {
	case lineEnd > 0:
		return lineEnd
	case last > 0 && i < len(text):
		return last
	}
	return i
}

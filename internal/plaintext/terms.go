package plaintext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
)

// longestWord is the length in bytes past which a run of letters is data rather than a word.
const longestWord = 80

// TermSplitter finds the terms by which texts are compared and searched, in any language. It remembers the
// words that it has met, so one should serve many texts. The zero value is ready to use. It is not safe for concurrent use.
type TermSplitter struct{ known map[string][]string }

// Each calls visit with each term of a text, in order and with repeats.
//
// A word gives its stem, in lower case and without accents. An identifier such as parseURL or
// max_age gives its words and then itself. In a script that puts no spaces between words, each
// character gives a term, and so does each pair of neighbours.
func (s *TermSplitter) Each(text string, visit func(term string)) {
	previous := ""
	for segments := words.FromString(text); segments.Next(); {
		word := segments.Value()
		first, _ := utf8.DecodeRuneInString(word)
		if first >= utf8.RuneSelf && unspaced(first) {
			for _, r := range word {
				char := string(r)
				if visit(char); previous != "" {
					visit(previous + char)
				}
				previous = char
			}
			continue
		}
		if previous = ""; len(word) > longestWord || first != '_' && !isWordRune(first) {
			continue
		}
		for _, term := range s.termsOf(word) {
			visit(term)
		}
	}
}

// unspaced reports whether r is of a script whose words are not set apart, or of Korean, which
// joins particles to them.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// knownWords bounds the memory of a Splitter.
const knownWords = 1 << 16

func (s *TermSplitter) termsOf(word string) []string {
	found, ok := s.known[word]
	if ok {
		return found
	}
	pieces := piecesOf(word)
	for _, piece := range pieces {
		found = append(found, stem(piece))
	}
	if len(pieces) > 1 {
		found = append(found, strings.ToLower(word))
	}
	if s.known == nil || len(s.known) == knownWords {
		s.known = map[string][]string{}
	}
	s.known[word] = found
	return found
}

// piecesOf splits a word at its punctuation, and where a capital starts a new word inside it. A
// single letter beside an apostrophe, as in "Ann's" or "l'eau", is left out.
func piecesOf(word string) (pieces []string) {
	elided := strings.ContainsAny(word, "'’")
	for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return !isWordRune(r) }) {
		letters, start := []rune(run), 0
		for i := 1; i < len(letters); i++ {
			startsWord := unicode.IsLower(letters[i-1]) || i+2 < len(letters) && unicode.IsLower(letters[i+1])
			if unicode.IsUpper(letters[i]) && startsWord {
				pieces, start = append(pieces, string(letters[start:i])), i
			}
		}
		if !elided || len(letters) > 1 {
			pieces = append(pieces, string(letters[start:]))
		}
	}
	return pieces
}

// stemLetters is the most that is kept of a stem in Latin letters. The English stemmer leaves most
// endings of other languages in place, and cutting a long word short removes them.
const stemLetters = 7

// stem returns the form that a word's inflections share. The script chooses the stemmer.
func stem(word string) string {
	if word = strings.ToLower(word); strings.ContainsFunc(word, unicode.IsDigit) {
		return word
	}
	env := snowballstem.NewEnv(word)
	switch first, _ := utf8.DecodeRuneInString(word); {
	case unicode.Is(unicode.Cyrillic, first):
		russian.Stem(env)
	case unicode.Is(unicode.Arabic, first):
		arabic.Stem(env)
	case unicode.In(first, unicode.Latin, unicode.Greek):
		env.SetCurrent(strings.Map(withoutAccent, norm.NFKD.String(word)))
		english.Stem(env)
		letters := []rune(env.Current())
		return string(letters[:min(len(letters), stemLetters)])
	}
	return env.Current()
}

func withoutAccent(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

// Words returns about how many words a text has. In a script without spaces, two characters count as one.
func Words(text string) int {
	halves := 0
	for segments := words.FromString(text); segments.Next(); {
		word := segments.Value()
		if first, _ := utf8.DecodeRuneInString(word); unspaced(first) {
			halves += utf8.RuneCountInString(word)
		} else if isWordRune(first) {
			halves += 2
		}
	}
	return (halves + 1) / 2
}

// Letters returns the length of a term in letters. A Chinese character or a Korean syllable says as much
// as about three.
func Letters(term string) (n int) {
	for _, r := range term {
		if n++; unicode.In(r, unicode.Han, unicode.Hangul) {
			n += 2
		}
	}
	return n
}

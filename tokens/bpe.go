package tokens

import (
	"sync"
	"unicode/utf8"
)

// This file counts the tokens that the encodings o200k_base and cl100k_base would make of a text,
// without producing the tokens.
//
// A text is first split into pieces, which are roughly words. Most pieces are a single token, and one
// look-up in the vocabulary shows that. Any other piece is merged: it starts as one part for each byte,
// and neighbouring parts are joined for as long as some pair of them makes a token.
//
//   - split.go splits any text, one character at a time, using the classes in class.go.
//   - block.go splits ASCII much faster, 64 bytes at a time, and gives the same pieces.
//   - common.go and vocabulary.go look pieces up, and load.go reads the vocabulary's file.
//   - merge.go merges a short piece, and window.go a long one.
//   - count.go puts these together.

// bpeEncoding is a vocabulary and a rule for splitting. It is safe for concurrent
// use: nothing in it changes after the first count has loaded it.
type bpeEncoding struct {
	pattern    pattern
	vocabulary func() (*vocabulary, error)
}

// These are the encodings. The numbers are how many tokens each has, and their total length in bytes.
var (
	o200kEncoding  = newEncoding(o200k, "o200k_base", 199_998, 1_397_670)
	cl100kEncoding = newEncoding(cl100k, "cl100k_base", 100_256, 643_830)
)

func newEncoding(p pattern, name string, tokens, size int) *bpeEncoding {
	return &bpeEncoding{p, sync.OnceValues(func() (*vocabulary, error) {
		loadClasses()
		return loadVocabulary(name, tokens, size)
	})}
}

// Count returns the number of tokens in text. Special tokens count as ordinary text. A byte that
// is not valid UTF-8 counts as U+FFFD, because that is what encoding/json sends for it.
func (e *bpeEncoding) Count(text string) int {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	v, err := e.vocabulary()
	if err != nil {
		// This happens only if the embedded files are damaged. No text has more tokens than
		// bytes, so its length is a safe count.
		return len(text)
	}
	c := counter{vocabulary: v}
	if len(text) >= minMemoText {
		c.memo = new(memo)
	}
	return c.text(text, e.pattern)
}

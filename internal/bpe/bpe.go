// Package bpe counts the tokens of o200k_base and cl100k_base without producing
// them. A text is split into pieces, roughly words. Most pieces are one token,
// which a single look-up shows; the others are merged up from their bytes.
package bpe

import (
	"sync"
	"unicode/utf8"
)

// Encoding is a vocabulary and a rule for splitting. It is safe for concurrent
// use: nothing in it changes after the first count has loaded it.
type Encoding struct {
	pattern    pattern
	vocabulary func() (*vocabulary, error)
}

// The encodings, with the number of tokens in each and their total bytes.
var (
	O200k  = newEncoding(o200k, "o200k_base", 199_998, 1_397_670)
	Cl100k = newEncoding(cl100k, "cl100k_base", 100_256, 643_830)
)

func newEncoding(p pattern, name string, tokens, size int) *Encoding {
	return &Encoding{p, sync.OnceValues(func() (*vocabulary, error) {
		loadClasses()
		return loadVocabulary(name, tokens, size)
	})}
}

// Count returns the number of tokens in text. Special tokens are ordinary text.
// Each byte that is not UTF-8 counts as U+FFFD, as encoding/json would send it.
func (e *Encoding) Count(text string) int {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	v, err := e.vocabulary()
	if err != nil {
		// Only a build with damaged embedded files gets here. No text has more
		// tokens than bytes, so what fits by this count does fit.
		return len(text)
	}
	c := counter{vocabulary: v}
	if len(text) >= minMemoText {
		c.memo = new(memo)
	}
	return c.text(text, e.pattern)
}

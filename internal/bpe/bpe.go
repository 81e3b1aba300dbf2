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
	vocabulary func() (*vocabulary, error)
	pieceEnd   func(text string, start int) int
}

// The encodings, with the number of tokens in each and their total bytes.
var (
	O200k  = newEncoding("o200k_base", 199_998, 1_397_670, o200kPieceEnd)
	Cl100k = newEncoding("cl100k_base", 100_256, 643_830, cl100kPieceEnd)
)

func newEncoding(name string, tokens, size int, pieceEnd func(string, int) int) *Encoding {
	return &Encoding{
		pieceEnd: pieceEnd,
		vocabulary: sync.OnceValues(func() (*vocabulary, error) {
			loadClasses()
			return loadVocabulary(name, tokens, size)
		}),
	}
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
	var merged memo
	count := 0
	for start := 0; start < len(text); {
		end := e.pieceEnd(text, start)
		if end-start == 1 {
			count++
		} else if k := keyOf(text, start, end); v.rank(k, text[start:end]) != noRank {
			count++
		} else {
			count += merged.count(v, k, text[start:end])
		}
		start = end
	}
	return count
}

// memo remembers pieces that had to be merged, since names and paths recur in
// a text. It lasts for one count, so counts share no state and hold on to no text.
type memo [256]struct {
	piece  string
	tokens int
}

func (m *memo) count(v *vocabulary, k key, piece string) int {
	slot := &m[uint8(k.hash(len(piece)))]
	if slot.piece != piece {
		slot.piece, slot.tokens = piece, v.merge(piece)
	}
	return slot.tokens
}

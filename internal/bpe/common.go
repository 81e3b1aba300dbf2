package bpe

import (
	"encoding/binary"
	"math/bits"
)

// commonBits makes the set 256 KiB. Twice that is no faster.
const commonBits = 14

// commonSet holds the most common ASCII tokens of up to eight bytes, each as one
// word. It settles most pieces with a single load from memory small enough to
// stay in the processor's cache; the vocabulary takes three loads, and does not.
//
// A word is the token's bytes inverted, then zeros, so it tells NUL from padding.
type commonSet [1 << commonBits][2]uint64

// wordMasks[n] keeps the first n bytes of a word, and nothing of a longer piece.
var wordMasks = [blockBytes]uint64{1: 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (s *commonSet) home(word uint64) *[2]uint64 {
	return &s[word*0x9e3779b97f4a7c15>>(64-commonBits)]
}

// reset empties the set. A piece that is too long has the word 0, which must
// not match a free place.
func (s *commonSet) reset() {
	clear(s[:])
	*s.home(0) = [2]uint64{1, 1}
}

// add enters a token if it qualifies and there is room: first come, first served.
func (s *commonSet) add(k key, n int) {
	if n > 8 || k.lo&highs != 0 {
		return
	}
	word := ^k.lo & wordMasks[n]
	if pair := s.home(word); pair[0] == 0 {
		pair[0] = word
	} else if pair[1] == 0 {
		pair[1] = word
	}
}

// missing returns the starts of the pieces that are not in the set, leaving out
// the last piece. It has no branch that depends on the text.
func (s *commonSet) missing(b *block, starts uint64) (missing uint64) {
	start := 0
	for ends := starts &^ 1; ends != 0; ends &= ends - 1 {
		end := bits.TrailingZeros64(ends)
		word := ^binary.LittleEndian.Uint64((*[8]byte)(b[start&63:])[:]) & wordMasks[(end-start)&63]
		pair := s.home(word)
		var miss uint64
		if min(pair[0]^word, pair[1]^word) != 0 {
			miss = 1
		}
		missing |= miss << (start & 63)
		start = end
	}
	return missing
}

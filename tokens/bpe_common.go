package tokens

import (
	"encoding/binary"
	"math/bits"
)

// commonBits gives a commonSet a size of 256 KiB. A set of twice that size is no faster.
const commonBits = 14

// commonSet holds the most common ASCII tokens of up to eight bytes, each as one 64-bit word. For most
// pieces, it takes one read from memory to see that they are a token, and the set is small enough to stay
// in the processor's cache. A look-up in the vocabulary takes three reads, from tables that are not.
//
// A word holds the token's bytes with their bits inverted, followed by zeros. The inversion keeps a NUL
// in a token from looking like those zeros.
type commonSet [1 << commonBits][2]uint64

// wordMasks[n] keeps the first n bytes of a word. It is zero for a piece of more than eight bytes.
var wordMasks = [blockBytes]uint64{1: 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (s *commonSet) home(word uint64) *[2]uint64 {
	return &s[word*0x9e3779b97f4a7c15>>(64-commonBits)]
}

// reset empties the set. A free place holds 0, but so does the word of a piece that is too long. The
// places where that word would be looked for are therefore filled with a value that no piece has.
func (s *commonSet) reset() {
	clear(s[:])
	*s.home(0) = [2]uint64{1, 1}
}

// add enters a token of n bytes if it is short enough, is ASCII, and finds a free place. Tokens are
// added in order of rank, so the most common ones get the places.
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

// missing returns a mask of the starts of the pieces that are not in the set. It leaves out the last
// piece, which may be incomplete. It is written to compile without a branch on whether a piece is found.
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

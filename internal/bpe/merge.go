package bpe

import (
	"math"
	"math/bits"
)

// maxShort is the longest piece, in bytes, for which scanning for the lowest
// rank beats keeping a tree. It is less than blockBytes.
const maxShort = 48

// merge returns the number of tokens in a piece that is not itself a token.
// The piece starts as single bytes. Of all neighbours that make a token, those
// with the lowest rank are joined, leftmost first, until there are none.
func (v *vocabulary) merge(piece string) int {
	if len(piece) > maxShort {
		return v.mergeLong(piece)
	}
	var b block
	n := copy(b[:], piece)

	// joins[i] is rank<<8 | i for the part that starts at i joined to the next.
	const none = uint32(noRank) << 8
	var joins [blockBytes]uint32
	for i := range n - 1 {
		joins[i] = uint32(v.pairs[uint16(piece[i])|uint16(piece[i+1])<<8])<<8 | uint32(i)
	}
	join := func(start, end int) uint32 {
		return uint32(v.rank(b.key(start, end-start), piece[start:end]))<<8 | uint32(start)
	}

	bounds := uint64(1)<<(n+1) - 1 // Bit i is set if a part starts or ends at i.
	for parts := n; parts > 2; parts-- {
		best := uint32(math.MaxUint32)
		for _, j := range joins[:n-1] {
			best = min(best, j)
		}
		if best >= none {
			return parts
		}
		if parts == 3 {
			break // The last two cannot join, or the piece would be a token.
		}
		start := int(best & 63)
		after := bounds & (^uint64(1) << start)
		middle := bits.TrailingZeros64(after)
		bounds &^= after & -after
		after &= after - 1
		end := bits.TrailingZeros64(after)
		after &= after - 1

		joins[middle&63], joins[start] = none, none
		if start > 0 {
			before := bits.Len64(bounds&(1<<start-1)) - 1
			joins[before&63] = join(before, end)
		}
		if after != 0 {
			joins[start] = join(start, bits.TrailingZeros64(after))
		}
	}
	return 2
}

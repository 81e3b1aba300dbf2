package bpe

import "math/bits"

// maxShort is the longest piece, in bytes, whose joins are scanned for the
// lowest. A longer one has them in a tree.
const maxShort = blockBytes - 16

// joins holds rank<<8 | i for the part that starts at i joined to the next part.
type joins [blockBytes]uint32

const noJoin = uint32(noRank) << 8

// merge returns the number of tokens in a piece that is not itself a token.
// The piece starts as single bytes. Of all neighbours that make a token, those
// with the lowest rank are joined, leftmost first, until there are none.
func (v *vocabulary) merge(piece string) int {
	if len(piece) > maxShort {
		return v.mergeLong(piece)
	}
	var (
		b block
		j joins
	)
	n := copy(b[:], piece)
	for i := range n - 1 {
		j[i] = uint32(v.pairs[uint16(piece[i])|uint16(piece[i+1])<<8])<<8 | uint32(i)
	}
	*(*[8]uint32)(j[n-1:]) = [8]uint32{noJoin, noJoin, noJoin, noJoin, noJoin, noJoin, noJoin, noJoin}
	join := func(start, end int) uint32 {
		return uint32(v.rank(b.key(start, end-start), piece[start:end]))<<8 | uint32(start)
	}

	bounds := uint64(1)<<(n+1) - 1 // Bit i is set if a part starts or ends at i.
	for parts := n; parts > 2; parts-- {
		best := j.lowest(n - 1)
		if best >= noJoin {
			return parts
		}
		if parts == 3 {
			break // The last two cannot join, or the piece would be a token.
		}
		start := int(best % blockBytes)
		after := bounds & (^uint64(1) << start)
		middle := bits.TrailingZeros64(after)
		bounds &^= after & -after
		after &= after - 1
		end := bits.TrailingZeros64(after)
		after &= after - 1

		j[start], j[middle] = noJoin, noJoin
		if start > 0 {
			before := bits.Len64(bounds&(1<<start-1)) - 1
			j[before] = join(before, end)
		}
		if after != 0 {
			j[start] = join(start, bits.TrailingZeros64(after))
		}
	}
	return 2
}

// lowest returns the lowest of the first n joins, rounded up to eights. If it
// were inlined, the compiler would make each min a branch, taken at random.
//
//go:noinline
func (j *joins) lowest(n int) uint32 {
	best := j[0]
	for i := 0; i < n && i <= len(j)-8; i += 8 {
		best = min(best, min(j[i], j[i+1], j[i+2], j[i+3]), min(j[i+4], j[i+5], j[i+6], j[i+7]))
	}
	return best
}

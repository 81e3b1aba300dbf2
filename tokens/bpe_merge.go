package tokens

import "math/bits"

// maxShort is the length, in bytes, of the longest piece that merge handles by scanning all its joins
// for the lowest. A longer piece goes to mergeLong, which keeps its joins in a tree.
const maxShort = blockBytes - 16

// joins describes each pair of neighbouring parts. For the part that starts at offset i, it holds
// rank<<8 | i, with the rank of the token that this part and the next would make. So the lowest value
// is the join to make first.
type joins [blockBytes]uint32

const noJoin = uint32(noRank) << 8

// merge returns the number of tokens in a piece that is not itself a token.
//
// The piece starts as one part for each byte. Among the pairs of neighbours that make a token, the pair
// with the lowest rank is joined, or the leftmost if several have that rank. This is repeated until no
// pair makes a token.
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

// lowest returns the lowest of the first n joins. It reads eight at a time, so the joins just after
// those must be noJoin. It is not inlined, because the compiler would then turn each min into a branch
// that the processor cannot predict.
//
//go:noinline
func (j *joins) lowest(n int) uint32 {
	best := j[0]
	for i := 0; i < n && i <= len(j)-8; i += 8 {
		best = min(best, min(j[i], j[i+1], j[i+2], j[i+3]), min(j[i+4], j[i+5], j[i+6], j[i+7]))
	}
	return best
}

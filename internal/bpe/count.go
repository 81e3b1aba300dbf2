package bpe

import "math/bits"

// counter is the state of one count.
type counter struct {
	*vocabulary
	memo *memo // nil for a short text
}

// memo remembers pieces that had to be merged, since names and paths recur in a
// text. It lasts for one count, so counts share no state and hold on to no text.
type memo [256]struct {
	piece  string
	tokens int
}

const (
	minMemoText  = 512 // bytes; in less, too little recurs to pay for clearing a memo
	minMemoPiece = 5   // bytes; a shorter piece merges about as fast as it is recalled
)

// text splits by blocks where it can, and by characters where it must.
func (c counter) text(text string, p pattern) (count int) {
	var b block
	for text != "" {
		stop := 0
		if b.fill(text) {
			var starts uint64
			starts, stop = b.starts(p)
			count += c.block(&b, starts, text)
			last := bits.Len64(starts) - 1
			if text = text[last:]; last > 0 && stop == blockBytes {
				continue
			}
			stop -= last
		}
		for stop >= 0 && text != "" {
			n := p.pieceLength(text)
			count += c.piece(keyOf(text, 0, n), text[:n])
			text, stop = text[n:], stop-n
		}
	}
	return count
}

// block counts the pieces of b, which was filled from text, up to the last start.
func (c counter) block(b *block, starts uint64, text string) int {
	count := bits.OnesCount64(starts) - 1
	for rare := c.common.missing(b, starts); rare != 0; rare &= rare - 1 {
		start := bits.TrailingZeros64(rare) & (blockBytes - 1)
		n := bits.TrailingZeros64(starts>>start>>1) + 1
		count += c.piece(b.key(start, n), text[start:start+n]) - 1
	}
	return count
}

func (c counter) piece(k key, piece string) int {
	if c.rank(k, piece) != noRank {
		return 1
	}
	if c.memo == nil || len(piece) < minMemoPiece {
		return c.merge(piece)
	}
	slot := &c.memo[uint8(k.hash(len(piece)))]
	if slot.piece != piece {
		slot.piece, slot.tokens = piece, c.merge(piece)
	}
	return slot.tokens
}

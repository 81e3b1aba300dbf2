package tokens

import "math/bits"

// counter is the state of one count.
type counter struct {
	*vocabulary
	memo *memo // nil for a short text
}

// memo remembers the counts of pieces that had to be merged, because names and paths recur in a text.
// Each count has a memo of its own, so counts share no state and keep no text alive.
type memo [256]struct {
	piece  string
	tokens int
}

const (
	// minMemoText is in bytes. In a shorter text, too little recurs to pay for setting up a memo.
	minMemoText = 512
	// minMemoPiece is in bytes. A shorter piece is merged about as fast as it is found in the memo.
	minMemoPiece = 5
)

// text counts the tokens in a text. It splits by blocks where it can, and by characters elsewhere.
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

// block counts the tokens in every piece of b but the last. The block was filled from text.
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

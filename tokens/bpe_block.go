package tokens

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// blockBytes is how much text is split at once.
//
// Splitting one character at a time is slow, because the processor mispredicts a branch or two for
// every piece. ASCII is therefore split a block at a time, by arithmetic on masks. Bit i of a mask
// stands for byte i of the block. So m<<1 marks each byte that comes after a byte of m, and m>>1
// marks each byte that comes before one.
const blockBytes = 64

// block holds blockBytes of text, and enough spare bytes after them that a key can be read at any offset.
type block [blockBytes + keyBytes]byte

// fill copies the beginning of text into b, and reports whether it begins with enough ASCII to be
// worth splitting as a block. If the text is shorter than a block, its end is marked by a byte outside
// ASCII. Splitting stops there, so what an earlier fill left beyond it has no effect.
func (b *block) fill(text string) bool {
	if n := copy(b[:blockBytes], text); n < blockBytes {
		b[n] = utf8.RuneSelf
	}
	return binary.LittleEndian.Uint64(b[:])&highs == 0
}

// key returns the key of the n bytes at start.
func (b *block) key(start, n int) key {
	return readKey((*[keyBytes]byte)(b[start&(blockBytes-1):]), n)
}

// Each of these masks marks one kind of byte in a block. A byte outside ASCII is marked as both a
// lower-case and an upper-case letter, which no other byte is.
const (
	lowerMask = iota
	upperMask
	digitMask
	newlineMask
	blankMask
	spaceMask // This marks only the space character, U+0020.
	slashMask
	quoteMask
)

// maskBits[b] has bit 8*m set if b belongs in mask m.
var maskBits = func() (table [256]uint64) {
	for mask, members := range [...]string{
		lowerMask:   "abcdefghijklmnopqrstuvwxyz",
		upperMask:   "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		digitMask:   "0123456789",
		newlineMask: "\r\n",
		blankMask:   " \t\v\f",
		spaceMask:   " ",
		slashMask:   "/",
		quoteMask:   "'",
	} {
		for _, b := range members {
			table[b] |= 1 << (8 * mask)
		}
	}
	for b := utf8.RuneSelf; b < len(table); b++ {
		table[b] = 1<<(8*lowerMask) | 1<<(8*upperMask)
	}
	return table
}()

// masks sorts the bytes of the block into the eight masks.
func (b *block) masks(m *[8]uint64) {
	// Byte j of word i is byte i of mask j, so the words need transposing.
	m[0], m[1], m[2], m[3] = sort8(b[0:8]), sort8(b[8:16]), sort8(b[16:24]), sort8(b[24:32])
	m[4], m[5], m[6], m[7] = sort8(b[32:40]), sort8(b[40:48]), sort8(b[48:56]), sort8(b[56:64])
	for i := range 4 {
		swap(&m[i], &m[i+4], 32, 0x00000000ffffffff)
	}
	for i := 0; i < 8; i += 4 {
		swap(&m[i], &m[i+2], 16, 0x0000ffff0000ffff)
		swap(&m[i+1], &m[i+3], 16, 0x0000ffff0000ffff)
		swap(&m[i], &m[i+1], 8, 0x00ff00ff00ff00ff)
		swap(&m[i+2], &m[i+3], 8, 0x00ff00ff00ff00ff)
	}
}

// sort8 sorts eight bytes of text into the masks. Byte m of the result holds their bits of mask m.
func sort8(s []byte) uint64 {
	t := &maskBits
	return t[s[0]] + 2*(t[s[1]]+2*(t[s[2]]+2*(t[s[3]]+2*(t[s[4]]+2*(t[s[5]]+2*(t[s[6]]+2*t[s[7]]))))))
}

// swap exchanges the bits of b that are in mask with the bits of a that are in mask<<shift.
func swap(a, b *uint64, shift int, mask uint64) {
	diff := (*a>>shift ^ *b) & mask
	*a, *b = *a^diff<<shift, *b^diff
}

// starts returns a mask of the bytes at which pieces start. The block must begin at the start of a piece.
//
// It looks no further than the offset stop. That is the first byte outside ASCII, the first quote that
// may begin a contraction such as 's, or else the end of the block. The last piece in the mask may go
// on beyond stop.
func (b *block) starts(p pattern) (starts uint64, stop int) {
	var masks [8]uint64
	b.masks(&masks)
	lowers, uppers, digits := masks[lowerMask], masks[upperMask], masks[digitMask]
	newlines, blanks := masks[newlineMask], masks[blankMask]
	letters := lowers | uppers
	symbols := ^(letters | digits | newlines | blanks)

	// The last byte may be a quote whose letter is in the next block.
	stops, contractions, trailing := lowers&uppers, masks[quoteMask]&(letters>>1|1<<63), newlines
	if p == o200k {
		starts = uppers & (lowers << 1)
		contractions &= letters << 1
		trailing |= masks[slashMask]
	}
	stops |= contractions
	known := (stops - 1) &^ stops

	// A piece of symbols includes one space before them and the line breaks after them. The addition
	// finds those breaks: adding a bit to a run of ones carries through the rest of that run.
	breaks := newlines & (symbols << 1)
	tails := (trailing+breaks)&trailing ^ trailing | breaks
	symbols &^= tails
	symbolStarts := firsts(symbols) &^ (masks[spaceMask] << 1)
	starts |= symbolStarts

	// A word includes one blank or one lone symbol before it.
	starts |= firsts(letters) &^ ((blanks | symbolStarts) << 1)

	// A run of digits is cut after every third digit.
	fourths := digits & (digits << 1) & (digits << 2)
	for d := firsts(digits); d != 0; d = d << 3 & fourths {
		starts |= d
	}

	// If white space ends in a run of blanks, one piece starts at the first of those blanks and another
	// at the last. A carry runs only towards higher bits, so the masks are reversed to find the first.
	spaces := blanks | newlines&^tails
	lastBlanks := blanks & (known &^ spaces >> 1)
	reversed := bits.Reverse64(blanks)
	firstBlanks := bits.Reverse64((reversed+bits.Reverse64(lastBlanks))&^reversed) << 1
	starts |= firsts(spaces) | firstBlanks | lastBlanks

	return starts&known | 1, bits.TrailingZeros64(stops)
}

// firsts keeps the first bit of each run.
func firsts(mask uint64) uint64 { return mask &^ (mask << 1) }

package bpe

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// Splitting a character at a time mispredicts a branch or two for every piece.
// ASCII is therefore split a block at a time, by arithmetic on masks in which
// bit i stands for byte i. So m<<1 is "after a byte of m", and m>>1 "before one".
const blockBytes = 64

// block is followed by enough bytes to read a key at any offset.
type block [blockBytes + keyBytes]byte

// fill copies the beginning of text into b, and reports whether it begins with
// enough ASCII to be worth splitting as a block. The end of the text is marked
// as a byte outside ASCII; what an earlier fill left beyond it has no effect.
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

// The masks that are made of a block. A byte outside ASCII is in both of the first two.
const (
	lowerMask = iota
	upperMask
	digitMask
	newlineMask
	blankMask
	spaceMask // U+0020 alone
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

// sort8 returns a byte of each mask, for eight bytes of text.
func sort8(s []byte) uint64 {
	t := &maskBits
	return t[s[0]] + 2*(t[s[1]]+2*(t[s[2]]+2*(t[s[3]]+2*(t[s[4]]+2*(t[s[5]]+2*(t[s[6]]+2*t[s[7]]))))))
}

// swap exchanges the bits of b that are in mask with those of a that lie shift above.
func swap(a, b *uint64, shift int, mask uint64) {
	diff := (*a>>shift ^ *b) & mask
	*a, *b = *a^diff<<shift, *b^diff
}

// starts returns where pieces start in a block that itself starts one. It looks
// no further than stop: the first byte outside ASCII or possible contraction, or
// the end of the block. The piece at the last start may go on beyond that.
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

	// Symbols take one space before them and the line breaks after them. Adding
	// a bit to a run of ones carries through the rest of that run.
	breaks := newlines & (symbols << 1)
	tails := (trailing+breaks)&trailing ^ trailing | breaks
	symbols &^= tails
	symbolStarts := firsts(symbols) &^ (masks[spaceMask] << 1)
	starts |= symbolStarts

	// A word takes one blank or one lone symbol before it.
	starts |= firsts(letters) &^ ((blanks | symbolStarts) << 1)

	// Digits go in threes.
	fourths := digits & (digits << 1) & (digits << 2)
	for d := firsts(digits); d != 0; d = d << 3 & fourths {
		starts |= d
	}

	// White space that ends in blanks is cut before the first and the last of
	// them. The first is found by carrying backwards from the last.
	spaces := blanks | newlines&^tails
	lastBlanks := blanks & (known &^ spaces >> 1)
	reversed := bits.Reverse64(blanks)
	firstBlanks := bits.Reverse64((reversed+bits.Reverse64(lastBlanks))&^reversed) << 1
	starts |= firsts(spaces) | firstBlanks | lastBlanks

	return starts&known | 1, bits.TrailingZeros64(stops)
}

// firsts keeps the first bit of each run.
func firsts(mask uint64) uint64 { return mask &^ (mask << 1) }

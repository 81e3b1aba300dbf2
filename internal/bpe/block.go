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

// masks fills in each mask, as a little-endian word, a byte at a time.
func (b *block) masks(masks *[8][8]byte) {
	t := &maskBits
	for i := range 8 {
		s := (*[8]byte)(b[8*i:])
		m := t[s[0]] + 2*t[s[1]] + 4*(t[s[2]]+2*t[s[3]]) + 16*(t[s[4]]+2*t[s[5]]+4*(t[s[6]]+2*t[s[7]]))
		masks[0][i], masks[1][i], masks[2][i], masks[3][i] = byte(m), byte(m>>8), byte(m>>16), byte(m>>24)
		masks[4][i], masks[5][i], masks[6][i], masks[7][i] = byte(m>>32), byte(m>>40), byte(m>>48), byte(m>>56)
	}
}

// starts returns where pieces start in a block that itself starts one. It looks
// no further than stop: the first byte outside ASCII or possible contraction, or
// the end of the block. The piece at the last start may go on beyond that.
func (b *block) starts(p pattern) (starts uint64, stop int) {
	var masks [8][8]byte
	b.masks(&masks)
	mask := func(m int) uint64 { return binary.LittleEndian.Uint64(masks[m][:]) }
	lowers, uppers, digits := mask(lowerMask), mask(upperMask), mask(digitMask)
	newlines, blanks := mask(newlineMask), mask(blankMask)
	letters := lowers | uppers
	symbols := ^(letters | digits | newlines | blanks)

	// The last byte may be a quote whose letter is in the next block.
	stops, contractions, trailing := lowers&uppers, mask(quoteMask)&(letters>>1|1<<63), newlines
	if p == o200k {
		starts = uppers & (lowers << 1)
		contractions &= letters << 1
		trailing |= mask(slashMask)
	}
	stops |= contractions
	known := (stops - 1) &^ stops

	// Symbols take one space before them and the line breaks after them. Adding
	// a bit to a run of ones carries through the rest of that run.
	breaks := newlines & (symbols << 1)
	tails := (trailing+breaks)&trailing ^ trailing | breaks
	symbols &^= tails
	symbolStarts := firsts(symbols) &^ (mask(spaceMask) << 1)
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

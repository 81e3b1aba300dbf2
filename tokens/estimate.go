package tokens

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Estimate returns a counter that approximates o200k_base. It loads no vocabulary, and is many times
// faster than [O200k]. It takes account of the kind of text, which dividing the bytes by four does
// not: that rule finds only a third of the tokens in base64.
//
// For a few pages of English, code, JSON or encoded data, the estimate is mostly within 10% of the
// exact count. For other languages it is mostly within 25%. It can be too low as well as too high,
// and includes no safety margin. It is much further off for text that is unusual in its script, such
// as rare Chinese characters.
func Estimate() Counter { return estimator{} }

// estimator gives each byte a cost that depends on the byte before it, and adds up the costs. This
// works because a token tends to begin where the kind of character changes. That happens seldom in
// prose, more often in code, and at most bytes in base64.
type estimator struct{}

func (estimator) Count(text string) int {
	if text == "" {
		return 0
	}
	costs := pairCosts()
	sum, prev := int64(0), byte('\n')
	for _, b := range []byte(text) {
		sum += int64(costs[prev][b])
		prev = b
	}
	return max(1, int((sum+50)/100))
}

var pairCosts = sync.OnceValue(func() *[256][256]uint8 {
	var costs [256][256]uint8
	for prev := range costs {
		for b := range costs[prev] {
			costs[prev][b] = pairCost(byte(prev), byte(b))
		}
	}
	return &costs
})

type kind uint8

const (
	small kind = iota
	capital
	digit
	blank
	newline
	symbol
	kinds
)

// All costs are in hundredths of a token. They are a least-squares fit to
// o200k_base on source code, manuals, JSON, file listings, random encoded data,
// and program messages in 19 languages.
const (
	// repeatCost is for a small letter or a symbol that repeats the one before it.
	repeatCost = 10
	// rareLetterCost is for a pair of letters that English seldom has, which suggests random text.
	rareLetterCost = 170
)

// asciiCosts has a row for the kind of the previous byte, and a column for the kind of this one.
var asciiCosts = [kinds][kinds]uint8{
	small:   {4, 116, 94, 71, 123, 73},
	capital: {24, 14, 136, 88, 105, 106},
	digit:   {95, 135, 33, 116, 103, 83},
	blank:   {7, 14, 120, 2, 95, 41},
	newline: {104, 96, 97, 113, 21, 94},
	symbol:  {46, 34, 87, 80, 2, 29},
}

func pairCost(prev, b byte) uint8 {
	from, to := kindOf(prev), kindOf(b)
	switch {
	case b >= utf8.RuneSelf:
		return scriptCost(b)
	case to == symbol && (b < ' ' || b == 0x7f):
		return 100 // A control character is nearly always a token of its own.
	case b == prev && (to == small || to == symbol):
		return repeatCost
	case from == small && to == small && (strings.IndexByte("jqz", prev) >= 0 || strings.IndexByte("jqxz", b) >= 0):
		return rareLetterCost
	}
	return asciiCosts[from][to]
}

// kindOf returns the kind of a byte. Every byte outside ASCII counts as a small letter.
func kindOf(b byte) kind {
	switch {
	case 'a' <= b && b <= 'z', b >= utf8.RuneSelf:
		return small
	case 'A' <= b && b <= 'Z':
		return capital
	case '0' <= b && b <= '9':
		return digit
	case b == ' ', b == '\t':
		return blank
	case b == '\n', b == '\r':
		return newline
	}
	return symbol
}

// scriptCost returns the cost of a byte outside ASCII. The first byte of a character in UTF-8 shows
// its script, and bears the cost of the whole character.
func scriptCost(b byte) uint8 {
	switch {
	case b < 0xc0: // This byte continues a character.
		return 0
	case b < 0xce: // Latin with accents
		return 72
	case b < 0xe0: // Greek, Cyrillic, Hebrew, Arabic
		return 22
	case b < 0xe2: // the scripts of South and South-East Asia
		return 31
	case b < 0xe3: // punctuation, arrows, box drawing
		return 100
	case b < 0xe4: // kana
		return 65
	case b < 0xea: // Han
		return 74
	case b < 0xee: // Hangul
		return 54
	case b < 0xf0: // full-width forms
		return 100
	}
	return 226 // emoji
}

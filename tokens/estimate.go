package tokens

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Estimate returns a counter that approximates o200k_base with no vocabulary,
// many times faster than counting. It goes by kind of content, where dividing
// bytes by four would find only a third of the tokens in base64.
//
// A few pages of English, code, JSON or encoded data mostly come within 10%,
// and other languages within 25%. It errs both ways and adds no margin; text
// that is unusual in its script, such as rare Chinese characters, is far further off.
func Estimate() Counter { return estimator{} }

// estimator prices each byte by the one before it. Tokens begin where the kind
// of character changes, which is seldom in prose, more often in code, and at
// most bytes in base64.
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
	repeatCost     = 10  // a small letter or symbol after itself
	rareLetterCost = 170 // English seldom has these pairs, so they tell of random letters
)

// asciiCosts is by the kind of the previous byte, then the kind of this one.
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
		return 100 // Control characters hardly merge.
	case b == prev && (to == small || to == symbol):
		return repeatCost
	case from == small && to == small && (strings.IndexByte("jqz", prev) >= 0 || strings.IndexByte("jqxz", b) >= 0):
		return rareLetterCost
	}
	return asciiCosts[from][to]
}

// kindOf takes all that is outside ASCII for small letters.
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

// scriptCost prices a character at its first byte in UTF-8, which tells the script.
func scriptCost(b byte) uint8 {
	switch {
	case b < 0xc0: // not a first byte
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

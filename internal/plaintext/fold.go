package plaintext

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// FoldInto removes case without moving any byte, so that an offset in the result is one in text. The few
// letters whose other case has another length stay as they are. It replaces the contents of the buffer.
func FoldInto(buffer []byte, text string) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	folded := append(buffer[:0], text...)
	for i := 0; i < len(folded); {
		// ASCII goes eight bytes at a time. The sums set the high bit of each byte from A to Z.
		if i+8 <= len(folded) {
			if word := binary.LittleEndian.Uint64(folded[i:]); word&highs == 0 {
				capitals := (word + (0x80-'A')*ones) &^ (word + (0x7f-'Z')*ones) & highs
				binary.LittleEndian.PutUint64(folded[i:], word|capitals>>2)
				i += 8
				continue
			}
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if lower := unicode.ToLower(unicode.ToUpper(r)); lower != r && utf8.RuneLen(lower) == size {
			utf8.EncodeRune(folded[i:], lower)
		}
		i += size
	}
	return folded
}

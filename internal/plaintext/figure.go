package plaintext

import (
	"fmt"
	"strconv"
	"strings"
)

// Grouped returns n with commas between its thousands.
func Grouped(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Counted returns a number with its noun, such as "1 call" or "1,200 calls". The
// noun's plural must end in a plain s.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Percent returns a share as a whole percentage, such as "62%".
func Percent(part, whole int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// List joins words as a sentence does, such as "a, b and c" for the conjunction "and".
func List[S ~string](words []S, conjunction string) string {
	var b strings.Builder
	for i, word := range words {
		if i > 0 && i == len(words)-1 {
			b.WriteString(" " + conjunction + " ")
		} else if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(string(word))
	}
	return b.String()
}

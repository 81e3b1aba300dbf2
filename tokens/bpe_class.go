package tokens

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// class is a set of the kinds of character that splitting tells apart. The end
// of the text has the empty class. The abbreviations below are Unicode's general categories.
type class uint8

const (
	upper        class = 1 << iota // Lu, Lt
	lower                          // Ll
	caseless                       // Lm, Lo
	mark                           // M
	number                         // N
	newlineClass                   // CR, LF
	blankClass                     // other white space
	symbolClass                    // all the rest

	letter = upper | lower | caseless
	space  = newlineClass | blankClass
)

var categories = [...]struct {
	table *unicode.RangeTable
	class class
}{
	{unicode.Lo, caseless}, {unicode.Lm, caseless}, {unicode.Ll, lower},
	{unicode.Lu, upper}, {unicode.Lt, upper}, {unicode.M, mark},
	{unicode.N, number}, {unicode.White_Space, blankClass},
}

// classes has the class of every character below U+10000, once loadClasses has run.
var classes [1 << 16]class

var loadClasses = sync.OnceFunc(func() {
	for r := range classes {
		classes[r] = symbolClass
	}
	for _, c := range categories {
		for _, span := range c.table.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				classes[r] = c.class
			}
		}
	}
	classes['\r'], classes['\n'] = newlineClass, newlineClass
})

// classAt returns the class of the character at text[i] and where it ends.
func classAt(text string, i int) (c class, end int) {
	if i >= len(text) {
		return 0, i
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	if int(r) < len(classes) {
		return classes[r], i + size
	}
	for _, c := range categories {
		if unicode.Is(c.table, r) {
			return c.class, i + size
		}
	}
	return symbolClass, i + size
}

// skip returns the end of the run of characters in set that begins at text[i].
func skip(text string, i int, set class) int {
	for {
		c, end := classAt(text, i)
		if c&set == 0 {
			return i
		}
		i = end
	}
}

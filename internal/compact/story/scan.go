package story

import "strings"

// A name has from leastName to mostName bytes.
const leastName, mostName = 5, 64

type class uint8

const (
	lower class = 1 << iota
	upper
	digit
	underscore
	// hump is a capital after a small letter.
	hump
)

var classes = func() (table [256]class) {
	for c := range byte(26) {
		table['a'+c], table['A'+c], table['0'+c%10] = lower, upper, digit
	}
	table['_'] = underscore
	return table
}()

// eachName visits the names in a text. A name is a word that looks like code, or two plain words
// that are joined by a dot, as in main.go or req.body. Ordinary words are left out, since the model
// can spell them unaided. If only a space parts a name from the word before it, visit gets that
// word too.
func eachName(text string, visit func(name, before string)) {
	previous, stem := "", 0 // These are the last word, and the start of the hyphenated run that it ends.
	for i := 0; i < len(text); {
		if classes[text[i]] == 0 {
			if text[i] == '\\' && i+1 < len(text) && (text[i+1] == 'n' || text[i+1] == 't') {
				i++ // The letter of an escape is no part of the word after it.
			}
			i++
			continue
		}
		start, shape := i, class(0)
		for last := class(0); i < len(text) && classes[text[i]] != 0; i++ {
			c := classes[text[i]]
			if shape |= c; c == upper && last == lower {
				shape |= hump
			}
			last = c
		}
		word, joint := text[start:i], byte(0)
		if start > 1 && classes[text[start-2]] != 0 {
			joint = text[start-1]
		}
		if joint != ' ' {
			previous = ""
		}
		if len(word) >= leastName && len(word) <= mostName && shape&(digit|underscore|hump) != 0 {
			if shape != underscore && !isQuantity(word) {
				visit(word, previous)
			}
		} else if joint == '.' && shape == lower && i-stem >= leastName && i-stem <= mostName {
			visit(text[stem:i], "")
		}
		if previous = word; joint != '-' {
			stem = start
		}
	}
}

// isQuantity reports whether a word is a number with a short unit, such as 115ms.
func isQuantity(word string) bool {
	unit := strings.TrimLeft(word, "0123456789")
	return len(unit) <= 3 && strings.Trim(unit, "0123456789abcdef") != ""
}

// declares reports whether a word declares the name after it, in the common languages.
func declares(word string) bool {
	switch word {
	case "func", "function", "def", "fn", "fun", "class", "struct", "interface", "enum", "type", "trait", "const", "define":
		return true
	}
	return false
}

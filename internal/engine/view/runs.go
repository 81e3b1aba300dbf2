package view

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/llm"
)

// This file splits texts into words, and finds runs of them. What counts as a word is part of the stored format.

// appendWords adds the hash of each word of a text, whatever its letter case. In a script that has no
// spaces, each character is a word. JSON's escapes are read as what they stand for, because the digest may
// quote a tool's output without them.
func appendWords(words []uint64, text string) []uint64 {
	const prime, firstUnspaced = 1099511628211, 0xE00
	var word uint64
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		switch {
		case r >= utf8.RuneSelf:
			r, size = utf8.DecodeRuneInString(text[i:])
		case r == '\\' && i+1 < len(text):
			if escaped, _, rest, err := strconv.UnquoteChar(text[i:], '"'); err == nil && strings.IndexByte("nrtu", text[i+1]) >= 0 {
				r, size = escaped, len(text)-i-len(rest)
			}
		}
		i += size
		if r == ',' && isThousands(text, i) {
			continue // A summary may write 187500 as 187,500.
		}
		inWord := r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || r >= utf8.RuneSelf && unicode.In(r, unicode.L, unicode.M, unicode.N)
		if word != 0 && (!inWord || r >= firstUnspaced) {
			words, word = append(words, word), 0
		}
		switch {
		case inWord && r >= firstUnspaced:
			words = append(words, uint64(r))
		case inWord:
			word = (word+1)*prime ^ uint64(unicode.ToLower(r))
		}
	}
	if word != 0 {
		words = append(words, word)
	}
	return words
}

// isThousands reports whether the comma that ends at an offset stands between a digit and exactly three more.
func isThousands(text string, at int) bool {
	rest := text[at:min(at+4, len(text))]
	return at > 1 && text[at-2]-'0' < 10 && len(rest)-len(strings.TrimLeft(rest, "0123456789")) == 3
}

// extend returns the hash of a run of words with one more at its end.
func extend(run, word uint64) uint64 { return bits.RotateLeft64((run^word)*0x9e3779b97f4a7c15, 29) }

// runs is a set of runs of words, each with whether it has been found. With a run, it has all that the run starts with.
type runs struct {
	found   map[uint64]bool
	missing int
	buffer  []uint64
}

// runsOf returns the runs of words that the quotes record, or all of them if there are no quotes.
func runsOf(words []uint64, quotes Quotes) *runs {
	r := &runs{found: make(map[uint64]bool, 2*len(words))}
	eachRun(words, func(start, n int, run uint64) bool {
		wanted := quotes == nil || n <= int(quotes[start])
		if wanted {
			r.found[run] = false
		}
		return wanted
	})
	r.missing = len(r.found)
	return r
}

// eachRun shows visit the runs that start at each word, shortest first, for as long as it returns true.
func eachRun(words []uint64, visit func(start, n int, run uint64) bool) {
	for start := range words {
		var run uint64
		for n, word := range words[start:min(start+longestRun, len(words))] {
			if run = extend(run, word); !visit(start, n+1, run) {
				break
			}
		}
	}
}

func (r *runs) mark(_, _ int, run uint64) (wanted bool) {
	found, wanted := r.found[run]
	if wanted && !found {
		r.found[run] = true
		r.missing--
	}
	return wanted
}

func (r *runs) findIn(text string) {
	r.buffer = appendWords(r.buffer[:0], text)
	eachRun(r.buffer, r.mark)
}

// findSentencesIn is findIn for a text that a compaction had no reason to quote. Any common phrase in it might
// also be in a summary, so only the longest runs count.
func (r *runs) findSentencesIn(text string) {
	words := appendWords(nil, text)
	eachRun(words, func(start, n int, run uint64) bool {
		_, wanted := r.found[run]
		if wanted && n == longestRun {
			eachRun(words[start:start+n], r.mark)
		}
		return wanted
	})
}

// findInMessage looks in all of m that a compaction could quote.
func (r *runs) findInMessage(m *llm.Message) {
	r.findIn(m.Name)
	for i := range m.Parts {
		r.findIn(m.Parts[i].Name)
		r.findIn(m.Parts[i].Text)
	}
}

// lostFrom reports whether a text has a run that has not been found.
func (r *runs) lostFrom(text string) (lost bool) {
	eachRun(appendWords(nil, text), func(_, _ int, run uint64) bool {
		found, wanted := r.found[run]
		lost = lost || wanted && !found
		return found
	})
	return lost
}

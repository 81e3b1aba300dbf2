package view

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// A checkpoint holds text that a compaction wrote: the digest and the stubs. Much of that is quoted from the
// conversation, and none of it may go out once the history no longer has it. So a checkpoint records which
// runs of its words the conversation held, and looks for those runs again when the history has changed. That
// works alike for a strategy's excerpts and for a model's summary, and needs nothing from the archive.

// Quotes has a number for each word that a checkpoint wrote: the length of the longest run that starts at
// that word and that the conversation held. What counts as a word is therefore part of the stored format.
type Quotes []byte

// longestRun is the most words in a run. Single words would miss a sentence that is made of common ones.
const longestRun = 5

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

// findInMessage looks in all of m that a compaction could quote. A part for which skip is true is left out.
func (r *runs) findInMessage(m *llm.Message, skip func(*llm.Part) bool) {
	r.findIn(m.Name)
	for i := range m.Parts {
		if p := &m.Parts[i]; skip == nil || !skip(p) {
			r.findIn(p.Name)
			r.findIn(p.Text)
		}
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

// written returns what a compaction wrote into a part. Pinned notes are left out, as they are the harness's own.
func (c *Content) written() string {
	text := string(c.Text)
	if !digest.Is(text) {
		return text
	}
	if d := digest.Parse(text); len(d.Notes) > 0 {
		d.Notes = nil
		return d.String()
	}
	return text
}

// words returns the words that c wrote. A zero follows those of each part, so that no run spans two.
func (c *Checkpoint) words() (words []uint64) {
	for _, slot := range c.View {
		for _, p := range slot.Parts {
			if p.Content != nil {
				words = append(appendWords(words, p.Content.written()), 0)
			}
		}
	}
	return words
}

// quotes returns the quotes of c, which was made from the draft and from some archived texts. Only those are
// read, and not the whole history, so that a compaction takes no longer late in a conversation.
func (d *Draft) quotes(c *Checkpoint, in Input, archived []string) Quotes {
	words := c.words()
	r := runsOf(words, nil)
	if before := d.from.words(); len(before) == len(d.from.Quotes) {
		eachRun(before, func(start, n int, run uint64) bool { return n <= int(d.from.Quotes[start]) && r.mark(start, n, run) })
		for i := history.SystemLen(d.Messages); i < len(d.Messages); i++ {
			r.findInMessage(&d.Messages[i], func(p *llm.Part) bool { return d.intact[p.From] == nil })
		}
		for _, text := range archived {
			r.findIn(text)
		}
	} else {
		for i := history.SystemLen(in.given); i < len(in.given); i++ {
			r.findInMessage(&in.given[i], nil)
		}
	}
	quotes := make(Quotes, len(words))
	eachRun(words, func(start, n int, run uint64) bool {
		if r.found[run] {
			quotes[start] = byte(n)
		}
		return r.found[run]
	})
	return quotes
}

// source is a message in which quotes were found.
type source struct {
	index int
	sum   history.Hash
	name  string
}

// lost returns the runs that c quotes, if the history lacks some of them, and otherwise nil. Known is false if
// c has no record of its quotes, as one from an earlier release has not.
func (m *matcher) lost(c *Checkpoint, given []llm.Message, chain history.Chain) (_ *runs, known bool) {
	moved := func(s source) bool {
		return s.index >= len(given) || chain.Sum(s.index) != s.sum || given[s.index].Name != s.name
	}
	if m.checked == c && !slices.ContainsFunc(m.sources, moved) {
		return nil, true
	}
	words := c.words()
	if len(words) != len(c.Quotes) {
		return nil, false
	}
	r, first := runsOf(words, c.Quotes), history.OpeningOf(given).First
	var sources []source
	// The opening is read last, because a harness that puts the time there would undo this work at every call.
	for n := 0; n < len(given) && r.missing > 0; n++ {
		i, missing := (first+n)%len(given), r.missing
		if r.findInMessage(&given[i], nil); r.missing < missing {
			sources = append(sources, source{i, chain.Sum(i), given[i].Name})
		}
	}
	if r.missing > 0 {
		return r, true
	}
	m.checked, m.sources = c, sources
	return nil, true
}

// without takes out of slots, which it may modify, the pieces that quote what is lost. A stub gives way to
// the caller's own part. It reports false if there is a piece that cannot go by itself.
func without(slots []Slot, lost *runs) (changed, ok bool) {
	for _, slot := range slots {
		for j, p := range slot.Parts {
			if p.Content == nil || !lost.lostFrom(p.Content.written()) {
				continue
			}
			if changed = true; p.Message > 0 && !digest.Is(string(p.Content.Text)) {
				slot.Parts[j].Content = nil
				continue
			}
			rest := *p.Content
			rest.Text = RawText(digest.Parse(string(rest.Text)).Without(lost.lostFrom))
			if slot.Parts[j].Content = &rest; !digest.Is(string(p.Content.Text)) || rest.Text == "" || lost.lostFrom(rest.written()) {
				return false, false
			}
		}
	}
	return changed, true
}

// namesOf returns a hash of the speakers' names, which a message's sum leaves out. It is 0 if there are none.
func namesOf(messages []llm.Message) (hash uint64) {
	var words []uint64
	for i := range messages {
		words = appendWords(words[:0], messages[i].Name)
		for _, word := range words {
			hash = extend(hash, word)
		}
	}
	return hash
}

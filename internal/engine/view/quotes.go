package view

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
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

// pieces returns what a compaction wrote into a part, in the pieces that may quote the conversation.
func (c *Content) pieces() []string {
	if text := string(c.Text); digest.Is(text) {
		return digest.Parse(text).Pieces()
	}
	// A stub's reference is Winnow's own, although an answer of the recall tool may hold it too.
	if before, after, cited := strings.Cut(string(c.Text), " ref "+c.Ref); cited {
		return []string{before, after}
	}
	return []string{string(c.Text)}
}

// words returns the words that c wrote. A zero follows those of each piece, so that no run spans two.
func (c *Checkpoint) words() (words []uint64) {
	for _, slot := range c.View {
		for _, p := range slot.Parts {
			if p.Content != nil {
				for _, piece := range p.Content.pieces() {
					words = append(appendWords(words, piece), 0)
				}
			}
		}
	}
	return words
}

// Inputs are what a compaction read besides its draft.
type Inputs struct {
	// Archived holds the texts that it read from the archive, and Prompts all that it showed to summarizers.
	Archived []string
	Prompts  string
}

// quotes returns the quotes of c, which was made from the draft and the inputs. Only those are read, and not
// the whole history, so that a compaction takes no longer late in a conversation.
func (d *Draft) quotes(c *Checkpoint, in Input, read Inputs) Quotes {
	words := c.words()
	r := runsOf(words, nil)
	if before := d.from.words(); len(before) == len(d.from.Quotes) {
		eachRun(before, func(start, n int, run uint64) bool { return n <= int(d.from.Quotes[start]) && r.mark(start, n, run) })
		edited := make([]bool, d.Covers+1)
		for i := range edited[:c.Len+1] {
			edited[i] = true
		}
		for _, slot := range c.View {
			edited[slot.From] = len(slot.Parts) > 0 && slot.digest() == nil
		}
		for _, m := range d.Messages[history.SystemLen(d.Messages):] {
			r.findIn(m.Name)
			for _, p := range m.Parts {
				start, _, _ := strings.Cut(plaintext.Head(strings.TrimSpace(p.Text), 40), "\n")
				switch r.findIn(p.Name); {
				case strings.HasPrefix(p.Text, history.OrphanPrefix) && p.Ref == "":
					r.findIn(p.Text[len(history.OrphanPrefix):]) // A repair has made this text out of a result.
				case d.intact[p.From] == nil:
				case edited[p.From.Message] || m.IsOutput(p) || p.Kind == llm.KindCall || strings.Contains(read.Prompts, start):
					r.findIn(p.Text)
				default:
					r.findSentencesIn(p.Text)
				}
			}
		}
		for _, text := range read.Archived {
			r.findIn(text)
		}
	} else {
		for i := history.SystemLen(in.given); i < len(in.given); i++ {
			r.findInMessage(&in.given[i])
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

// lost returns the runs that c quotes, if the history lacks some of them, and otherwise nil.
func (m *matcher) lost(c *Checkpoint, given []llm.Message, chain history.Chain) *runs {
	moved := func(s source) bool {
		return s.index >= len(given) || chain.Sum(s.index) != s.sum || given[s.index].Name != s.name
	}
	if m.checked == c && !slices.ContainsFunc(m.sources, moved) {
		return nil
	}
	words, quotes := c.words(), c.Quotes
	if len(words) != len(quotes) {
		// An earlier release recorded no quotes, but it kept the user's shorter messages word for word.
		words, quotes = nil, nil
		for _, e := range digest.Parse(c.Digest()).Story {
			if e.Kind == digest.User && !e.Short && !strings.Contains(e.Text, "[") {
				own := appendWords(nil, e.Text)
				for i := range own {
					quotes = append(quotes, byte(min(len(own)-i, longestRun)))
				}
				words = append(words, own...)
			}
		}
	}
	r, first := runsOf(words, quotes), history.OpeningOf(given).First
	var sources []source
	// The opening is read last, because a harness that puts the time there would undo this work at every call.
	for n := 0; n < len(given) && r.missing > 0; n++ {
		i, missing := (first+n)%len(given), r.missing
		if r.findInMessage(&given[i]); r.missing < missing {
			sources = append(sources, source{i, chain.Sum(i), given[i].Name})
		}
	}
	if r.missing > 0 {
		return r
	}
	m.checked, m.sources = c, sources
	return nil
}

// without takes out of slots, which it may modify, the pieces that quote what is lost. A stub gives way to
// the caller's own part. It reports false if there is a piece that cannot go by itself.
func without(slots []Slot, lost *runs) (changed, ok bool) {
	for _, slot := range slots {
		for j, p := range slot.Parts {
			if p.Content == nil || !slices.ContainsFunc(p.Content.pieces(), lost.lostFrom) {
				continue
			}
			text := string(p.Content.Text)
			if changed = true; p.Message > 0 && !digest.Is(text) {
				slot.Parts[j].Content = nil
				continue
			}
			d, rest := digest.Parse(text), *p.Content
			rest.Text = RawText(d.Without(lost.lostFrom).String())
			if slot.Parts[j].Content = &rest; !digest.Is(text) || rest.Text == "" || lost.lostFrom(d.Summary) {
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

// goalOf returns a hash of the user's words in the opening. It leaves out numbers, as some harnesses put the time there.
func goalOf(messages []llm.Message) (hash uint64) {
	for i := range history.OpeningOf(messages).First {
		for _, p := range messages[i].Parts {
			if history.IsUsers(&messages[i], &p) && !tooluse.IsStatus(p.Text) {
				for _, word := range appendWords(nil, strings.Join(strings.FieldsFunc(p.Text, unicode.IsDigit), " ")) {
					hash = extend(hash, word)
				}
			}
		}
	}
	return hash
}

// sizeOf returns the size of a message's texts, on a scale that rises by eight when they double.
func sizeOf(m *llm.Message) byte {
	return byte(8 * math.Log2(float64(history.Bulk(m.Parts...).Bytes+1)))
}

package view

import (
	"math"
	"slices"
	"strings"
	"unicode"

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

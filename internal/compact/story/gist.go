package story

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clipperhouse/uax29/v2/sentences"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
)

// vocabulary knows how many of a story's messages hold each term. A term that few of them hold says
// something new, in any language.
type vocabulary struct {
	splitter plaintext.TermSplitter
	holders  map[string]int
}

// longMessage is the most bytes of a message that are read. The middle of a longer one is left out unseen.
const longMessage = 24_000

func vocabularyOf(story []digest.Entry, counts func(*digest.Entry) bool) *vocabulary {
	v := &vocabulary{holders: map[string]int{}}
	for i := range story {
		if counts(&story[i]) {
			for _, term := range v.terms(plaintext.Around(story[i].Text, longMessage)) {
				v.holders[term]++
			}
		}
	}
	return v
}

// terms returns each term of a text once.
func (v *vocabulary) terms(text string) (terms []string) {
	v.splitter.Each(text, func(term string) { terms = append(terms, term) })
	slices.Sort(terms)
	return slices.Compact(terms)
}

// gist is a message taken apart, so that it can be cut to the sentences that say most.
type gist struct {
	text      string
	sentences []sentence
	// order lists the sentences, the best first.
	order []int
}

type sentence struct {
	text  string
	worth float64
	// gap says that an earlier cut was made just before the sentence.
	gap bool
	// code says that it is a whole fenced block, since single lines of one would mean little.
	code bool
}

// The worth of a sentence is multiplied by these if it starts a line, if it starts or ends the message,
// and if it is code, whose terms are rare without saying more.
const leadFactor, endFactor, codeFactor = 1.5, 4, 0.5

func (v *vocabulary) gistOf(text string) *gist {
	const framing = 60 // bytes
	g, lead := &gist{text: text, sentences: sentencesOf(plaintext.Around(text, longMessage))}, true
	for i := range g.sentences {
		s := &g.sentences[i]
		for _, term := range v.terms(s.text) {
			s.worth += 1 / float64(max(v.holders[term], 1)) / float64(len(s.text)+framing)
		}
		if i == 0 || i == len(g.sentences)-1 {
			s.worth *= endFactor
		} else if lead {
			s.worth *= leadFactor
		}
		if s.code {
			s.worth *= codeFactor
		}
		g.order, lead = append(g.order, i), strings.HasSuffix(s.text, "\n")
	}
	slices.SortStableFunc(g.order, func(a, b int) int { return cmp.Compare(g.sentences[b].worth, g.sentences[a].worth) })
	return g
}

func sentencesOf(text string) (all []sentence) {
	// A piece of under leastSentence bytes, such as the number of an item, goes with what follows it.
	const leastSentence = 24
	for i, run := range strings.Split(text, plaintext.Ellipsis) {
		// start is where the sentence in hand begins, and end is how far it has been read.
		start, end, fenced, code := 0, 0, false, false
		emit := func() {
			if end > start {
				all = append(all, sentence{text: run[start:end], gap: i > 0 && start == 0, code: code})
			}
			start, code = end, false
		}
		for pieces := sentences.FromString(run); pieces.Next(); end += len(pieces.Value()) {
			piece := strings.TrimSpace(pieces.Value())
			fence := strings.HasPrefix(piece, "```")
			if !fenced && piece != "" && (end-start >= leastSentence || code) {
				emit()
			}
			fenced, code = fenced != fence, code || fence
		}
		emit()
	}
	return all
}

// cut returns about n bytes of the message, in their order, with an ellipsis in each gap.
func (g *gist) cut(n int) string {
	kept, left := make([]bool, len(g.sentences)), n
	for _, i := range g.order {
		if size := len(g.sentences[i].text) + len(plaintext.Ellipsis); size <= left {
			kept[i], left = true, left-size
		}
	}
	if left > n*3/4 {
		// The sentences are too long to choose from.
		return plaintext.Around(g.text, n)
	}
	var b strings.Builder
	for i, s := range g.sentences {
		if (!kept[i] || s.gap) && (i == 0 || kept[i-1]) {
			b.WriteString(plaintext.Ellipsis)
		}
		if kept[i] {
			b.WriteString(s.text)
		}
	}
	if strings.HasSuffix(g.text, plaintext.Ellipsis) && kept[len(kept)-1] {
		b.WriteString(plaintext.Ellipsis)
	}
	return b.String()
}

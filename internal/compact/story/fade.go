package story

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// An output of up to shortOutput bytes, and a remark of up to shortRemark, is kept whole for as long
	// as its entry is kept at all. So is the first shortTitle bytes of a call.
	shortOutput, shortRemark, shortTitle = 200, shortQuote, 160
	// mostBytes is the most that is told of a call or of its output.
	mostBytes = 2400
	// leastBytes is the allowance below which an entry is left out.
	leastBytes = 160
	// halfLife is the age, in entries, at which an allowance has fallen to half.
	halfLife = 40
	// These are the percentages of the room in which open handles, and short texts of the harness's, last.
	handleShare, harnessShare = 25, 8
)

// Fader shortens what the agent and the harness said and did. It leaves the user's words as they are.
type Fader struct {
	story   []digest.Entry
	weights []float64
	count   func(string) int
	// handles marks the calls whose handles are open. lasting marks the entries that are shortened with
	// age, but not left out.
	handles, lasting []bool
	words            func() *vocabulary
	gists            map[int]*gist
}

// NewFader weighs a story, once for all the sizes that it may be faded to. Stale says that a newer list of
// things to do follows the digest. The function count measures a text in tokens.
func NewFader(story []digest.Entry, staleTodos bool, count func(string) int) Fader {
	story = withoutRepeats(story)
	return Fader{
		story: story, weights: weigh(story, staleTodos), count: count, handles: openHandles(story), gists: map[int]*gist{},
		words: sync.OnceValue(func() *vocabulary { return vocabularyOf(story, func(e *digest.Entry) bool { return !e.IsCall() }) }),
	}
}

// To returns the story within room tokens.
//
// Each entry gets an allowance in bytes that grows with its weight and falls with its age. It is cut
// to that allowance, or left out if the allowance is too small. To finds the largest allowances
// that fit. What defines the live task stays whole, unless that alone would not fit in limit tokens. A
// call that was given a handle stays until the handle is redeemed.
func (f Fader) To(room, limit int) []digest.Entry {
	story := f.story
	f.weights, f.lasting = slices.Clone(f.weights), make([]bool, len(story))
	f.last(room*handleShare/100, func(i int) bool { return f.handles[i] })
	f.last(room*harnessShare/100, func(i int) bool {
		return story[i].Kind == digest.Harness && len(story[i].Text) <= shortQuote && !story[i].Short
	})
	if f.tokens(f.at(0)) > limit {
		for i, w := range f.weights {
			if e := &story[i]; math.IsInf(w, 1) && e.Kind != digest.User && !e.Pinned && !e.Latest {
				f.weights[i] = conclusion * conclusion
			}
		}
	}
	// The level is searched on a scale of ratios, between one at which nothing is kept and one at
	// which nearly everything is whole.
	const rounds = 10
	low, high := 0.0, 20.0
	best := f.at(0)
	for range rounds {
		middle := (low + high) / 2
		if try := f.at(math.Exp2(middle)); f.tokens(try) <= room {
			best, low = try, middle
		} else {
			high = middle
		}
	}
	return best
}

// last marks as lasting the newest entries that meet a test, as far as room tokens allow.
func (f Fader) last(room int, test func(i int) bool) {
	for i := range slices.Backward(f.story) {
		if test(i) {
			least := f.shortened(i, leastBytes)
			room -= f.count(least.String())
			f.lasting[i] = room >= 0
		}
	}
}

// at returns the story with the allowance of its newest ordinary call at level bytes.
func (f Fader) at(level float64) []digest.Entry {
	story, gone := slices.Clone(f.story), make([]bool, len(f.story))
	for i, weight := range f.weights {
		if math.IsInf(weight, 1) {
			continue
		}
		age := float64(len(story) - 1 - i)
		allowance := int(level * weight * halfLife / (halfLife + age))
		if gone[i] = allowance < leastBytes && !f.lasting[i]; !gone[i] {
			story[i] = f.shortened(i, max(allowance, leastBytes))
		}
	}
	return digest.Without(story, func(i int) bool { return gone[i] })
}

func (f Fader) tokens(story []digest.Entry) (n int) {
	for i := range story {
		n += f.count(story[i].String())
	}
	return n
}

// shortened returns an entry cut to about n bytes of text, and as much of output.
func (f Fader) shortened(i, n int) digest.Entry {
	e := f.story[i]
	if !e.IsCall() {
		if len(e.Text) > max(n+n/8, shortRemark) && (!e.Quoted() || e.Short || len(e.Text) > shortQuote) {
			e.Text, e.Short, e.Whole = f.gist(i, e.Text).cut(n), e.Quoted(), false
		}
		return e
	}
	if size := max(n, shortTitle); len(e.Text) > size+size/8 {
		e.Text = plaintext.Line(e.Text, size)
	}
	switch {
	case len(e.Output) <= max(n+n/8, shortOutput):
	case plaintext.IsProse(e.Output) && !plaintext.IsJSON(e.Output) && !e.Failed:
		e.Output = f.gist(i, e.Output).cut(n)
	default:
		e.Output = plaintext.Reduce(e.Output, n).String()
	}
	if f.handles[i] && e.Output != f.story[i].Output {
		e.Output = withHandles(e.Output, f.story[i].Output)
	}
	return e
}

// gist takes the text of an entry apart, once for all the sizes that are tried.
func (f Fader) gist(i int, text string) *gist {
	if f.gists[i] == nil {
		f.gists[i] = f.words().gistOf(text)
	}
	return f.gists[i]
}

// withoutRepeats leaves one entry, the last, for a thing that the agent said or did more than once
// with the same outcome. That entry counts the times.
func withoutRepeats(story []digest.Entry) []digest.Entry {
	type key struct {
		kind               digest.Kind
		name, text, output string
	}
	var kept []digest.Entry
	later := map[key]int{}
	for _, e := range slices.Backward(story) {
		k := key{e.Kind, e.Name, e.Text, e.Output}
		// A short answer such as "yes" means something else each time.
		if at, repeated := later[k]; repeated && e.Kind != digest.User && !e.Pinned {
			kept[at].Times = max(kept[at].Times, 1) + max(e.Times, 1)
			kept[len(kept)-1].Gap = kept[len(kept)-1].Gap || e.Gap
			continue
		}
		later[k], kept = len(kept), append(kept, e)
	}
	slices.Reverse(kept)
	return kept
}

// WithoutLongOutputs returns a digest that quotes nothing from an output that was long.
func WithoutLongOutputs(d digest.Digest) digest.Digest {
	d.Story, d.Sources = slices.Clone(d.Story), slices.Clone(d.Sources)
	for i := range d.Story {
		if e := &d.Story[i]; len(e.Output) > shortOutput || strings.Contains(e.Output, "…") {
			e.Output = plaintext.Ellipsis
		}
	}
	for i := range d.Sources {
		d.Sources[i].Saw, d.Sources[i].Seen = nil, nil
	}
	return d
}

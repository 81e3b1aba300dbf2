package story

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// A message of up to shortQuote bytes is kept whole or not at all. No message is kept at over
	// longQuote bytes, unless it is pinned or the latest.
	shortQuote, longQuote = 600, 6000
	// labelTokens is about what an entry's label costs.
	labelTokens = 4
)

// Archive keeps the whole of a text that is shortened, and returns its reference or "".
type Archive func(text string) string

// ShortenQuote cuts the user's words to about n bytes.
func ShortenQuote(e *digest.Entry, n int, keep Archive) {
	// The slack keeps a text from being cut again for the sake of its ellipsis.
	if len(e.Text) <= n+n/8 {
		return
	}
	if !e.Short {
		e.Short, e.Ref = true, keep(e.Text)
	}
	e.Text = plaintext.Around(e.Text, n)
}

// TrimUsers brings the user's messages within room tokens, not counting those that are pinned or the
// latest. Long messages are shortened, oldest first, once the messages pass half of the room. Whole
// messages go only when all of it is full.
func TrimUsers(story []digest.Entry, room int, count func(string) int, keep Archive) []digest.Entry {
	story = slices.Clone(story)
	cost, total := make([]int, len(story)), 0
	measure := func(i int) {
		now := count(story[i].Text) + count(story[i].Name) + labelTokens
		total, cost[i] = total-cost[i]+now, now
	}
	var free []int
	for i := range story {
		if e := &story[i]; e.Quoted() && !e.Pinned && !e.Latest {
			ShortenQuote(e, longQuote, keep)
			free = append(free, i)
			measure(i)
		}
	}
	for _, size := range []int{4 * shortQuote, 2 * shortQuote, shortQuote, shortQuote / 3} {
		for _, i := range free {
			if e := &story[i]; total > room/2 && (e.Short || len(e.Text) > shortQuote) {
				ShortenQuote(e, size, keep)
				measure(i)
			}
		}
	}
	if total <= room {
		return story
	}
	// The newest messages get a third of the room whatever they say. Of the others, those that say
	// least go first.
	for recent := room / 3; len(free) > 0 && cost[free[len(free)-1]] <= recent; free = free[:len(free)-1] {
		recent -= cost[free[len(free)-1]]
	}
	worth := distinctness(story, free)
	slices.SortStableFunc(free, func(a, b int) int { return cmp.Compare(worth[a]/float64(cost[a]), worth[b]/float64(cost[b])) })
	gone := make([]bool, len(story))
	for _, i := range free {
		if total > room {
			gone[i], total = true, total-cost[i]
		}
	}
	return digest.Without(story, func(i int) bool { return gone[i] })
}

// distinctness returns, for each of the candidates, how much it says that the user's other messages
// do not. A standing rule or a personal detail scores high in any language, and "go on" scores low.
// A status block, and a message that is repeated later, score nothing.
func distinctness(story []digest.Entry, candidates []int) []float64 {
	var splitter plaintext.TermSplitter
	holders, last, termsOf := map[string]int{}, map[string]int{}, make([][]string, len(story))
	for i, e := range story {
		if e.Kind != digest.User {
			continue
		}
		splitter.Each(plaintext.Head(e.Text, longQuote), func(term string) { termsOf[i] = append(termsOf[i], term) })
		slices.Sort(termsOf[i])
		termsOf[i], last[e.Text] = slices.Compact(termsOf[i]), i
		for _, term := range termsOf[i] {
			holders[term]++
		}
	}
	worth := make([]float64, len(story))
	for _, i := range candidates {
		for _, term := range termsOf[i] {
			if last[story[i].Text] == i {
				worth[i] += 1 / float64(holders[term])
			}
		}
	}
	return worth
}

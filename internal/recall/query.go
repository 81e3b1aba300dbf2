package recall

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
)

// Query is what passages are ranked against.
type Query struct {
	// Text is the query as a caller's ranker sees it.
	Text string
	// Terms has each term once: first the query's own, and then those of the exchange before it.
	Terms []string
	own   int
	// lean is how much the query depends on that exchange, up to 1.
	lean float64
	// unasked says that nobody asked for a search, so that a poor match is worse than none.
	unasked bool
}

const (
	// maxRankedBytes and maxTerms bound the work for a long message. They keep its start and its end,
	// which is where people put the question about what they have pasted.
	maxRankedBytes, maxTerms = 4000, 96
	// maxContextBytes is how much is read of each message before a follow-up.
	maxContextBytes = 600
	// A message of fewer than shortWords is a follow-up. The shorter it is, the more it leans on them.
	shortWords = 10
)

// queryFor returns the query for a search that was asked for.
func queryFor(text string) Query {
	q := Query{Text: plaintext.Around(text, maxRankedBytes)}
	q.add(q.Text, maxTerms)
	q.own = len(q.Terms)
	return q
}

// followUp returns the query for a user's message, given the texts of the exchange before it. A short
// message, such as "and the other one?", is read with them.
func followUp(message string, exchange ...string) Query {
	q := queryFor(message)
	q.unasked, q.lean = true, 1-float64(plaintext.Words(q.Text))/shortWords
	if message == "" || q.lean <= 0 {
		return q
	}
	var texts []string
	for _, text := range exchange {
		if text != "" {
			texts = append(texts, plaintext.Around(text, maxContextBytes))
			q.add(texts[len(texts)-1], maxTerms/3)
		}
	}
	q.Text = strings.Join(append(texts, q.Text), "\n")
	return q
}

// add adds at most limit new terms, from the two ends of a text.
func (q *Query) add(text string, limit int) {
	var splitter plaintext.TermSplitter
	var found []string
	seen := map[string]bool{}
	splitter.Each(text, func(term string) {
		if !seen[term] && !slices.Contains(q.Terms, term) {
			seen[term], found = true, append(found, term)
		}
	})
	if len(found) > limit {
		found = slices.Delete(found, limit/2, len(found)-limit/2)
	}
	q.Terms = append(q.Terms, found...)
}

// Matches returns how many of the query's terms a text holds.
func (q Query) Matches(splitter *plaintext.TermSplitter, text string) int {
	held := map[string]bool{}
	splitter.Each(text, func(term string) {
		if slices.Contains(q.Terms, term) {
			held[term] = true
		}
	})
	return len(held)
}

package recall

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// This file orders the passages of an archive by how well they match a query: by their words, or
// by a Ranker of the caller's. It has no list of common words, and so favours no language.

const (
	// unseenPassages is added to the size of the archive, so that a word is not taken for a common one
	// because it is in most of very few passages.
	unseenPassages = 20
	// A word shorter than fullLetters counts in proportion. In every language the short words are the
	// ones that say least, and an archive of code and logs does not show them to be common.
	fullLetters = 6

	// A follow-up borrows the contextTerms weightiest terms of the exchange before it, at no more than
	// contextShare of their weight.
	contextTerms, contextShare = 8, 0.5

	// A message is about something else if the archive lacks its words. The best passage must score
	// lackedShare of the weight of the lackedTerms weightiest such words.
	lackedTerms, lackedShare = 2, 0.75
	// leastShare is how much of the best score a passage needs.
	leastShare = 0.35
	// maxRanked bounds the passages that a caller may go on to read.
	maxRanked = 200
)

// rankByWords returns the numbers of the passages that match a query well, from the best.
func rankByWords(q Query, found *Found) []int {
	if len(found.Lengths) == 0 {
		return nil
	}
	lists := q.withSpeakers(found)
	weights, lacked := q.weigh(lists, len(found.Lengths))
	scores, top := score(weights, lists, found.Lengths)
	if top == 0 || q.unasked && float64(top) < lackedShare*lacked {
		return nil
	}
	// Of two equal passages the later comes first, since it may correct the earlier.
	better := func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), b-a) }
	var order []int
	for n, s := range slices.Backward(scores) {
		if s >= leastShare*top && (len(order) < maxRanked || better(n, order[maxRanked-1]) < 0) {
			at, _ := slices.BinarySearchFunc(order, n, better)
			order = slices.Insert(order, at, n)[:min(len(order)+1, maxRanked)]
		}
	}
	return order
}

// withSpeakers returns the list of each term, with what a speaker of that name said added to it.
// People do not say their own names, but are asked about by them.
func (q Query) withSpeakers(found *Found) [][]Posting {
	var splitter plaintext.TermSplitter
	lists := slices.Clone(found.Lists)
	for _, text := range found.Texts {
		if text.Name == "" || !spoken(text) {
			continue
		}
		splitter.Each(text.Name, func(term string) {
			for i, n := slices.Index(q.Terms, term), text.First; i >= 0 && n < text.End; n++ {
				lists[i] = append(lists[i], Posting{Passage: n, Count: 1})
			}
		})
	}
	return lists
}

func spoken(t indexedText) bool { return t.Source == archive.User || t.Source == archive.Assistant }

// weigh returns the weight of each term in an archive of that many passages, and that of the words of
// the query that it lacks.
func (q Query) weigh(lists [][]Posting, passages int) (weights []float64, lacked float64) {
	weights, missing := make([]float64, len(lists)), make([]float64, q.own)
	for i, list := range lists {
		rarity := math.Log(float64(passages+unseenPassages) / float64(min(max(len(list), 1), passages)))
		weight := rarity * min(float64(plaintext.Letters(q.Terms[i]))/fullLetters, 1)
		if len(list) > 0 {
			weights[i] = weight
		} else if i < q.own {
			missing[i] = weight
		}
	}
	context := weights[q.own:]
	keepLargest(context, contextTerms)
	for i := range context {
		context[i] *= contextShare * q.lean
	}
	keepLargest(missing, lackedTerms)
	for _, weight := range missing {
		lacked += weight
	}
	return weights, lacked
}

// keepLargest sets all but the n largest weights to zero.
func keepLargest(weights []float64, n int) {
	for _, i := range descending(weights)[min(n, len(weights)):] {
		weights[i] = 0
	}
}

// descending returns the indices of the values from the largest. Equal values keep their order.
func descending(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

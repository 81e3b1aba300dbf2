package recall

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// Passages are ranked by BM25, with no list of common words, so that no language is favoured.
const (
	// saturation and lengthEffect are its k1 and b.
	saturation, lengthEffect = 1.2, 0.4
	// unseenPassages is added to the size of the corpus, so that a word is not taken for a common one
	// because it is in most of very few passages.
	unseenPassages = 20
	// A word shorter than fullLetters counts in proportion. In every language the short words are the
	// ones that say least, and a corpus of code and logs does not show them to be common.
	fullLetters = 6
	// A follow-up borrows the contextTerms weightiest terms of what came before it, at no more than
	// contextShare of their weight.
	contextTerms, contextShare = 8, 0.5

	// A passage gets the best of the shares of a term, and also echo of each neighbour's, so that a stretch
	// which dwells on a term beats a passing mention.
	echo = 0.4
	// callShare of a term in a call goes to all of its output, which seldom names its own file or subject.
	callShare = 0.8
	// reasoningShare marks down the model's scratch work, which it may since have thought better of.
	reasoningShare = 0.7
	// essayShare marks down a reply of more than essayPassages, which touches on many words in passing.
	essayShare, essayPassages = 0.85, 2

	// leastShare is how much of the best score a passage needs, and maxRanked bounds those that have it.
	leastShare, maxRanked = 0.25, 200
)

// shares is how much a passage gets of a term's score in the two before it, in itself and in the two after
// it. An answer seldom repeats the words of its question.
var shares = [...]float32{0.35, 0.5, 1, 0.35, 0.25}

const reach = len(shares) / 2

// ranking says how well each passage of a corpus matches a query. A term's weight is at most 1, which is
// that of a long word that only one passage holds.
type ranking struct {
	scores []float32
	top    float32
	// held is the number of the query's own terms in each passage, and cover is their weight.
	held  []uint8
	cover []float32
	// weight is that of all the query's own terms, found or not. own has each of them.
	weight float32
	own    []ownTerm
}

// ownTerm is a term's weight, and the passages that hold it.
type ownTerm struct {
	weight float32
	list   []posting
}

// posting says that a passage holds a term so many times.
type posting struct{ passage, count int32 }

// lookUp returns the passages that hold each term, in order. The name of a speaker and the date count as
// words of what was said: people do not say their own names, but are asked about by them.
func (c *corpus) lookUp(terms []string) [][]posting {
	lists, wanted := make([][]posting, len(terms)), map[key]int{}
	var maybe [1 << 14]bool
	for i, term := range terms {
		wanted[keyOf(term)], maybe[keyOf(term)>>2%key(len(maybe))] = i, true
	}
	add := func(term, n int, count int32) {
		if last := len(lists[term]) - 1; last >= 0 && int(lists[term][last].passage) == n {
			lists[term][last].count += count
		} else {
			lists[term] = append(lists[term], posting{int32(n), count})
		}
	}
	inLabel := map[[2]string][]int{}
	for i := range c.texts {
		t := &c.texts[i]
		var named []int
		if label := [2]string{t.Name, t.Date}; t.spoken() && label != [2]string{} {
			var known bool
			if named, known = inLabel[label]; !known {
				eachTerm(t.Name+" "+t.Date, func(term string) {
					if at, ok := wanted[keyOf(term)]; ok {
						named = append(named, at)
					}
				})
				inLabel[label] = named
			}
		}
		from := int32(0)
		for n, p := range t.passages {
			for _, k := range t.keys[from:p.keys] {
				if !maybe[k>>2%key(len(maybe))] {
					continue
				}
				if at, ok := wanted[k&^mostRepeats]; ok {
					add(at, t.first+n, int32(k&mostRepeats)+1)
				}
			}
			for _, at := range named {
				add(at, t.first+n, 1)
			}
			from = p.keys
		}
	}
	return lists
}

// rank scores every passage that is not barred.
func (c *corpus) rank(q query) *ranking {
	count, size := len(c.owner), 0
	r := &ranking{scores: make([]float32, count), held: make([]uint8, count), cover: make([]float32, count)}
	for i := range c.texts {
		size += c.texts[i].size()
	}
	perByte := saturation * lengthEffect * float32(count) / float32(size)
	// own has one term's scores, with a margin at each end so that every passage has all its neighbours.
	own, lists := make([]float32, reach+count+reach), c.lookUp(q.terms)
	for term, weight := range q.weigh(lists, count) {
		for _, p := range lists[term] {
			at, times := c.passage(int(p.passage)), float32(p.count)
			own[reach+int(p.passage)] = weight * (saturation + 1) * times / (times + saturation*(1-lengthEffect) + perByte*float32(at.to-at.from))
			if term < q.own {
				r.held[p.passage]++
				r.cover[p.passage] += weight
			}
		}
		if term < q.own {
			r.weight, r.own = r.weight+weight, append(r.own, ownTerm{weight, lists[term]})
		}
		c.spread(r.scores, own, lists[term])
		for _, p := range lists[term] {
			own[reach+int(p.passage)] = 0
		}
	}
	for n := range r.scores {
		if t := &c.texts[c.owner[n]]; t.barred {
			r.scores[n], r.cover[n] = 0, 0
		} else if t.Source == archive.Reasoning {
			r.scores[n] *= reasoningShare
		} else if t.Source == archive.Assistant && len(t.passages) > essayPassages {
			r.scores[n] *= essayShare
		}
		r.top = max(r.top, r.scores[n])
	}
	return r
}

// spread adds what each passage gets from one term, given the passages that hold it and their own scores.
func (c *corpus) spread(scores, own []float32, list []posting) {
	next := 0
	for _, p := range list {
		at := int(p.passage)
		for next = max(next, at-reach); next <= at+reach && next < len(scores); next++ {
			var best, sum float32
			for i, share := range shares {
				// The conversion keeps a processor from fusing the operations, and so rounding differently.
				gain := float32(share * own[next+i])
				if sum += gain; gain > best {
					best = gain
				}
			}
			scores[next] += best + float32(echo*(sum-own[next+reach]))
		}
		if t := &c.texts[c.owner[at]]; at == t.first {
			for _, output := range c.outputs[t.sum] {
				o := &c.texts[output]
				for n := o.first; n < o.first+len(o.passages); n++ {
					scores[n] += max(float32(callShare*own[reach+at])-own[reach+n], 0)
				}
			}
		}
	}
}

// weigh returns the weight of each term in a corpus of that many passages.
func (q query) weigh(lists [][]posting, passages int) []float32 {
	weights, all := make([]float32, len(lists)), float64(passages+unseenPassages)
	for i, list := range lists {
		if len(list) > 0 || i < q.own {
			rarity := math.Log(all/float64(max(len(list), 1))) / math.Log(all)
			weights[i] = float32(rarity * fullness(q.terms[i]))
		}
	}
	context := weights[q.own:]
	for place, i := range descending(context) {
		if context[i] *= contextShare * q.lean; place >= contextTerms {
			context[i] = 0
		}
	}
	return weights
}

// fullness returns how much a term says for its length, up to 1. One that mixes letters and digits, such as 5k
// or v2, is a name however short it is.
func fullness(term string) float64 {
	if strings.ContainsFunc(term, unicode.IsDigit) && strings.ContainsFunc(term, unicode.IsLetter) {
		return 1
	}
	return min(float64(plaintext.Letters(term))/fullLetters, 1)
}

// better orders passages from the best. Of two equal ones the later comes first, since it may correct the earlier.
func (r *ranking) better(a, b int) int { return cmp.Or(cmp.Compare(r.scores[b], r.scores[a]), b-a) }

// best returns the passages that match well, from the best.
func (r *ranking) best() (order []int) {
	for n, s := range slices.Backward(r.scores) {
		if s > leastShare*r.top && (len(order) < maxRanked || r.better(n, order[maxRanked-1]) < 0) {
			at, _ := slices.BinarySearchFunc(order, n, r.better)
			order = slices.Insert(order, at, n)[:min(len(order)+1, maxRanked)]
		}
	}
	return order
}

// descending returns the indices of the values from the largest. Equal values keep their order.
func descending[T cmp.Ordered](values []T) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

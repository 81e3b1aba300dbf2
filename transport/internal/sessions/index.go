package sessions

import "slices"

// Index finds the mark that a request carries on from. Each mark is filed in a group, of type G, and
// has a value, of type V. A search never leaves its group. The zero value is an empty index. It is
// not safe for concurrent use.
type Index[G comparable, V any] struct {
	// shelves lists the marks under each key, oldest first.
	shelves map[indexKey[G]][]filed[V]
}

type indexKey[G comparable] struct {
	group G
	hash  uint64
}

type filed[V any] struct {
	mark  *Mark
	value V
}

// hashes returns the hashes under which a step is filed, the most exact first. The reply alone would
// do, were it not that thousands of conversations may have the same one.
func (s step) hashes() [3]uint64 { return [3]uint64{s.whole + 1, s.stem + 2, s.reply} }

// Add files a mark.
func (x *Index[G, V]) Add(group G, m *Mark, value V) {
	if x.shelves == nil {
		x.shelves = map[indexKey[G]][]filed[V]{}
	}
	for _, hash := range m.last.hashes() {
		k := indexKey[G]{group, hash}
		x.shelves[k] = append(x.shelves[k], filed[V]{m, value})
	}
}

// Remove takes a mark out again.
func (x *Index[G, V]) Remove(group G, m *Mark) {
	for _, hash := range m.last.hashes() {
		k := indexKey[G]{group, hash}
		if x.shelves[k] = slices.DeleteFunc(x.shelves[k], func(f filed[V]) bool { return f.mark == m }); len(x.shelves[k]) == 0 {
			delete(x.shelves, k)
		}
	}
}

// A search looks at the newest marksPerKey marks under a key. Once it has tried mostTries marks, it
// looks only under the exact hashes. That bounds the work if a model gives one reply again and again.
const marksPerKey, mostTries = 16, 64

// Find returns the value of the mark that h carries on from, and the habits that its conversation
// has now. It reports false if there is no such mark.
//
// The mark that is furthest along in h is chosen, with one exception: if h differs from that mark's
// history, and holds another's unchanged from only a few replies earlier, the other is h's own.
func (x *Index[G, V]) Find(group G, h *History) (value V, habits Habits, ok bool) {
	var best filed[V]
	var bestLike likeness
	tries := 0
	for at := h.replies(); at >= 0 && (!ok || bestLike.shifted && h.replies()-at <= fewReplies); at-- {
		foundLater := ok
		for _, f := range x.near(group, h.steps[at], tries < mostTries) {
			tries++
			like, fits := h.carriesOn(f.mark, at)
			if fits && (!foundLater || !like.shifted) && (!ok || rank(like, f.mark) > rank(bestLike, best.mark)) {
				best, bestLike, ok = f, like, true
			}
			if ok && rank(bestLike, best.mark) == topRank {
				break
			}
		}
	}
	return best.value, bestLike.habits, ok
}

// near returns the marks that end at a step, the likeliest first. Unless loosely is set, they must
// agree with all that comes before the step's reply.
func (x *Index[G, V]) near(group G, s step, loosely bool) (found []filed[V]) {
	for _, hash := range s.hashes() {
		if hash == s.reply && !loosely {
			break
		}
		shelf := x.shelves[indexKey[G]{group, hash}]
		for _, f := range slices.Backward(shelf[max(len(shelf)-marksPerKey, 0):]) {
			if !slices.ContainsFunc(found, func(g filed[V]) bool { return g.mark == f.mark }) {
				found = append(found, f)
			}
		}
	}
	return found
}

var topRank = rank(likeness{tail: tailHeld}, &Mark{})

// rank orders the marks that a request carries on from. An unchanged history counts most, and then
// the tail. After that, a mark that moves is better than a fixed one, since its state is newer.
func rank(like likeness, m *Mark) int {
	r := 2 * int(like.tail)
	if !like.shifted {
		r += 2 * int(tailHeld+1)
	}
	if !m.fixed {
		r++
	}
	return r
}

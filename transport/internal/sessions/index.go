package sessions

import "slices"

// index finds the session that a request carries on from. It lists the sessions under each key, oldest
// first. A search never leaves its group.
type index map[indexKey][]*session

type indexKey struct {
	group group
	hash  uint64
}

// hashes returns the hashes under which a step is filed, the most exact first. The reply alone would
// do, were it not that thousands of conversations may have the same one.
func (s step) hashes() [3]uint64 { return [3]uint64{s.whole + 1, s.stem + 2, s.reply} }

// add files a session under its mark.
func (x index) add(s *session) {
	for _, hash := range s.mark.last.hashes() {
		k := indexKey{s.group, hash}
		x[k] = append(x[k], s)
	}
}

// remove takes a session out again.
func (x index) remove(s *session) {
	for _, hash := range s.mark.last.hashes() {
		k := indexKey{s.group, hash}
		if x[k] = slices.DeleteFunc(x[k], func(filed *session) bool { return filed == s }); len(x[k]) == 0 {
			delete(x, k)
		}
	}
}

// A search looks at the newest marksPerKey marks under a key. Once it has tried mostTries marks, it
// looks only under the exact hashes. That bounds the work if a model gives one reply again and again.
const marksPerKey, mostTries = 16, 64

// find returns the session that h carries on from, or nil, and the habits that its conversation has now.
//
// The mark that is furthest along in h is chosen, with one exception: if h differs from that mark's
// history, and holds another's unchanged from only a few replies earlier, the other is h's own.
func (x index) find(group group, h *hashedHistory) (best *session, _ habits) {
	var bestLike likeness
	tries := 0
	for at := h.replies(); at >= 0 && (best == nil || bestLike.shifted && h.replies()-at <= fewReplies); at-- {
		foundLater := best != nil
		for _, f := range x.near(group, h.steps[at], tries < mostTries) {
			tries++
			like, fits := h.carriesOn(f.mark, at)
			if fits && (!foundLater || !like.shifted) && (best == nil || rank(like, f.mark) > rank(bestLike, best.mark)) {
				best, bestLike = f, like
			}
			if best != nil && rank(bestLike, best.mark) == topRank {
				break
			}
		}
	}
	return best, bestLike.habits
}

// near returns the sessions whose marks end at a step, the likeliest first. Unless loosely is set, they must
// agree with all that comes before the step's reply.
func (x index) near(group group, s step, loosely bool) (found []*session) {
	for _, hash := range s.hashes() {
		if hash == s.reply && !loosely {
			break
		}
		filed := x[indexKey{group, hash}]
		for _, f := range slices.Backward(filed[max(len(filed)-marksPerKey, 0):]) {
			if !slices.Contains(found, f) {
				found = append(found, f)
			}
		}
	}
	return found
}

var topRank = rank(likeness{tail: tailHeld}, &mark{})

// rank orders the marks that a request carries on from. An unchanged history counts most, and then
// the tail. After that, a mark that moves is better than a fixed one, since its state is newer.
func rank(like likeness, m *mark) int {
	r := 2 * int(like.tail)
	if !like.shifted {
		r += 2 * int(tailHeld+1)
	}
	if !m.fixed {
		r++
	}
	return r
}

package sessions

import "slices"

// index finds the session that a request with no id carries on from. Harnesses seldom resend a history
// unchanged, but they leave the model's replies alone, so sessions are filed under their last reply. Each
// key lists its sessions oldest first. A search never leaves its group.
type index map[indexKey][]*session

type indexKey struct {
	group group
	hash  uint64
}

// keysOf returns the keys of a step, given the hash that includes its inputs, the most exact first. The reply
// alone would do, were it not that thousands of conversations may have the same one.
func keysOf(g group, s step, whole uint64) []indexKey {
	return []indexKey{{g, whole + 1}, {g, s.Stem + 2}, {g, s.Reply}}
}

// file puts a session under a mark. With nil, it takes the session out.
func (x index) file(s *session, m *mark) {
	if s.mark != nil {
		for _, k := range keysOf(s.group, s.mark.step, s.mark.Whole) {
			if x[k] = slices.DeleteFunc(x[k], func(filed *session) bool { return filed == s }); len(x[k]) == 0 {
				delete(x, k)
			}
		}
	}
	if s.mark = m; m != nil {
		for _, k := range keysOf(s.group, m.step, m.Whole) {
			x[k] = append(x[k], s)
		}
	}
}

// A search looks at the newest sessionsPerKey sessions under a key. Once it has tried mostTries, it looks
// only under the exact hashes. That bounds the work if a model gives one reply again and again.
const sessionsPerKey, mostTries = 16, 64

// find returns the session that h carries on from, or nil, and the habits that its conversation has now.
//
// The session that is furthest along in h is chosen, with one exception: if h differs from that session's
// history, and holds another's unchanged from only a few replies earlier, the other is h's own.
func (x index) find(g group, h *hashedHistory) (best *session, known habits) {
	var bestLike likeness
	tries := 0
	for at := h.replies(); at >= 0 && (best == nil || bestLike == shifted && h.replies()-at <= fewReplies); at-- {
		keys, foundLater := keysOf(g, h.step(at), short(h.chain.Prefix(h.end(at)))), best != nil
		if tries >= mostTries {
			keys = keys[:2]
		}
		for _, k := range keys {
			for _, s := range slices.Backward(x[k][max(len(x[k])-sessionsPerKey, 0):]) {
				// Only a conversation's next request can show that its harness shifts the history. A session
				// is better than a snapshot, since its state is newer.
				like, now := h.likeness(s.mark, at, s.kind != snapshotKind)
				if tries++; like > bestLike || like == bestLike && like > unlike && !foundLater && s.kind < best.kind {
					best, bestLike, known = s, like, now
				}
				if bestLike == extended && best.kind != snapshotKind {
					return best, known
				}
			}
		}
	}
	return best, known
}

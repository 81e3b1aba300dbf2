package sessions

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
)

// mark is what is remembered of a request once its body has gone, so that the requests which carry
// on from it can be recognised. It never changes.
type mark struct {
	system, pieces []piece
	replies        int
	last           step
	// ends holds the start and the end of each text that follows the last reply.
	ends   string
	habits habits
	// fixed says that the mark stays in its place while the conversation moves on.
	fixed bool
}

// habits are what earlier requests have shown about a conversation. The zero value is that of a
// conversation's first request.
type habits struct {
	// grows says that a reply has been added. Until then, all the replies may be canned ones.
	grows bool
	// shifts says that the harness has changed or trimmed what comes before its last reply.
	shifts bool
}

// Of a text that follows the last reply, endBytes are kept from each end, and mostEnds in all.
const endBytes, mostEnds = 1 << 10, 8 << 10

// mark returns the mark of h, as a request of a conversation with those habits.
func (h *hashedHistory) mark(habits habits) *mark {
	var ends []byte
	for _, m := range h.inputs(h.replies()) {
		for i := 0; i < len(m.Parts) && len(ends) < mostEnds; i++ {
			if text := m.Parts[i].Text; len(text) <= 2*endBytes {
				ends = append(ends, text...)
			} else {
				ends = append(append(ends, plaintext.Head(text, endBytes)...), plaintext.Tail(text, endBytes)...)
			}
		}
	}
	return &mark{system: h.system, pieces: h.pieces, replies: h.replies(), last: h.steps[h.replies()], ends: string(ends), habits: habits}
}

// fixedCopy returns a copy of m that is to stay in its place, for forks to find.
func (m *mark) fixedCopy() *mark {
	fixed := *m
	fixed.fixed = true
	return &fixed
}

// bytes returns the memory that m takes, with its entries in an [index]. A nil mark takes none.
func (m *mark) bytes() int {
	if m == nil {
		return 0
	}
	const entries = 600
	return entries + pieceBytes*(cap(m.system)+cap(m.pieces)) + len(m.ends)
}

// repeats reports whether h is the very request that m was made from, but for its system prompt.
func (h *hashedHistory) repeats(m *mark) bool { return h.steps[h.replies()].whole == m.last.whole }

const (
	// fewReplies is more than a harness puts in canned turns. Requests that share that many replies
	// are of one conversation, or are its forks.
	fewReplies = 8
	// recentSteps is how far from the end a harness may put text that the next request lacks.
	recentSteps = 4
)

// tail says what has become of the inputs that follow a mark's last reply. More is better.
type tail int

const (
	tailGone tail = iota
	// tailEchoed means that the request has the same inputs without what the harness had added.
	tailEchoed
	tailHeld
)

// likeness says how a request carries on from a mark.
type likeness struct {
	// shifted says that something before the mark's last reply has been changed or trimmed.
	shifted bool
	tail    tail
	habits  habits
}

// carriesOn reports whether h may have the state that was made from m, given that the reply of h's
// step at is m's last reply.
//
// In the main, h must hold two thirds of m's text. The rest of the rules tell a harness's passing
// additions, which need not be held, from the words of another user after the same canned turns.
func (h *hashedHistory) carriesOn(m *mark, at int) (likeness, bool) {
	added := h.replies() - at
	grown := added > 0
	// A mark is known to be of a real conversation if replies have followed on from it.
	known := m.replies >= 2 && (grown || m.habits.grows)
	established := known && m.replies >= fewReplies

	like := likeness{tail: tailHeld}
	lost := missing(m.pieces, h.pieces)
	if n := len(lost); n > 0 && int(lost[n-1].step) == m.replies {
		if like.tail = tailGone; grown && m.echoedIn(h.inputs(at)) {
			like.tail = tailEchoed
		}
	}
	if like.tail == tailGone && !established {
		return like, false
	}

	total, lostBytes, changedSteps := weight(m.pieces), 0, 0
	for i, p := range lost {
		age := m.replies - int(p.step)
		passing := age == 0 && known && like.tail == tailEchoed || age > 0 && age <= recentSteps && established && grown
		if passing {
			total -= int(p.bytes)
		} else {
			lostBytes += int(p.bytes)
		}
		if age > 0 && (i == 0 || p.step != lost[i-1].step) {
			changedSteps++
		}
	}
	if !known {
		total, lostBytes = total+weight(m.system), lostBytes+weight(missing(m.system, h.system))
	}
	// Steps are counted as well as bytes, because a user's words are few beside the model's.
	if 3*lostBytes > total || changedSteps > max(m.replies/3, 1) {
		return like, false
	}

	// Only a conversation's next request can show that its harness shifts the history. In any other
	// request, a difference is someone's edit, and what was made from the old text does not apply.
	like.shifted = changedSteps > 0
	if next := grown && added <= fewReplies && !m.fixed; like.shifted && !next && !m.habits.shifts {
		return like, false
	}
	like.habits = habits{grows: m.habits.grows || grown, shifts: m.habits.shifts || like.shifted}
	return like, true
}

// missing returns those of the wanted pieces that are not among the held ones, in order. A piece
// that is wanted twice must be held twice.
func missing(wanted, held []piece) []piece {
	for len(wanted) > 0 && len(held) > 0 && wanted[0].hash == held[0].hash {
		wanted, held = wanted[1:], held[1:]
	}
	if len(wanted) == 0 {
		return nil
	}
	counts := make(map[uint64]int, len(wanted))
	for _, p := range wanted {
		counts[p.hash] = 0
	}
	for _, p := range held {
		if n, ok := counts[p.hash]; ok {
			counts[p.hash] = n + 1
		}
	}
	// The newest are matched first, because it is the oldest that a harness trims.
	var lost []piece
	for _, p := range slices.Backward(wanted) {
		if counts[p.hash]--; counts[p.hash] < 0 {
			lost = append(lost, p)
		}
	}
	slices.Reverse(lost)
	return lost
}

func weight(pieces []piece) (bytes int) {
	for _, p := range pieces {
		bytes += int(p.bytes)
	}
	return bytes
}

// echoedIn reports whether all that the inputs say was said after m's last reply too.
func (m *mark) echoedIn(inputs []winnow.Message) bool {
	const probe = endBytes / 2
	found := false
	for _, input := range inputs {
		for i := 0; i < len(input.Parts) && input.Role != winnow.RoleSystem; i++ {
			text := input.Parts[i].Text
			if !strings.Contains(m.ends, plaintext.Head(text, probe)) && !strings.Contains(m.ends, plaintext.Tail(text, probe)) {
				return false
			}
			found = found || text != ""
		}
	}
	return found
}

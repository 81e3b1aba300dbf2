package sessions

import (
	"encoding/binary"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
)

// hashedHistory is a request's messages with their hashes. It never changes.
type hashedHistory struct {
	prompt *winnow.Prompt
	// chain leaves out reasoning, which many harnesses drop from all but the latest reply.
	chain history.Chain
	// starts has the index at which each step's inputs start. The first step is the opening, and each of the
	// others follows a reply.
	starts []int
	// parts counts the parts of the messages, and the media in those.
	parts int
}

// hashHistory returns the history of a prompt, which must not change afterwards. The messages that it shares
// with last are not hashed again.
func hashHistory(p *winnow.Prompt, last *hashedHistory) *hashedHistory {
	// Package wire gives a message the same Data only if its bytes and its place are the same.
	same := func(i int) bool { return i < last.chain.Len() && p.Messages[i].Data == last.prompt.Messages[i].Data }
	shared := 0
	for shared < len(p.Messages) && same(shared) {
		shared++
	}
	h, messages := &hashedHistory{prompt: p, parts: partsIn(p.Messages[shared:])}, p.Messages
	if shared > 0 {
		h.parts += last.parts - partsIn(last.prompt.Messages[shared:])
	}
	h.starts = append(make([]int, 0, len(last.starts)+4), history.SystemLen(messages))
	end := len(messages)
	for end > 0 && messages[end-1].Role == winnow.RoleSystem {
		end--
	}
	for i := range messages {
		if i > 0 && i < end && messages[i-1].Role == winnow.RoleAssistant && messages[i].Role != winnow.RoleAssistant {
			h.starts = append(h.starts, i)
		}
		if i < shared || same(i) || !history.Has(&messages[i], winnow.KindReasoning) {
			continue
		}
		if &messages[0] == &p.Messages[0] {
			messages = slices.Clone(messages)
		}
		messages[i].Parts = slices.DeleteFunc(slices.Clone(messages[i].Parts), func(p winnow.Part) bool { return p.Kind == winnow.KindReasoning })
	}
	h.chain = last.chain.Next(messages, func(i int) bool { return i < shared || same(i) })
	return h
}

func partsIn(messages []winnow.Message) (n int) {
	for i := range messages {
		for j := range messages[i].Parts {
			n += 1 + len(messages[i].Parts[j].Media)
		}
	}
	return n
}

// replies returns the number of replies, which is also the index of the last step. A prefill is none.
func (h *hashedHistory) replies() int { return len(h.starts) - 1 }

// step identifies one reply of the model. Reply is the hash of the reply alone, and Stem covers all that
// comes before it too. Both are 0 for the opening.
type step struct {
	Reply uint64 `json:"reply,omitempty"`
	Stem  uint64 `json:"stem,omitempty"`
}

func short(h history.Hash) uint64 { return binary.BigEndian.Uint64(h[:]) }

func (h *hashedHistory) step(n int) step {
	if n == 0 {
		return step{}
	}
	return step{short(h.chain.Sum(h.starts[n] - 1)), short(h.chain.Prefix(h.starts[n]))}
}

// end returns the index at which the inputs of a step end.
func (h *hashedHistory) end(n int) int {
	end := h.starts[n]
	for end < h.chain.Len() && h.prompt.Messages[end].Role != winnow.RoleAssistant {
		end++
	}
	return end
}

// mark is what is remembered of a request once its body has gone, so that the requests which carry on from
// it can be recognised. It holds no text, never changes, and is part of the stored format.
//
// A mark only chooses whose state to try. A conversation checks for itself that what it sends is made from
// the history that it is given.
type mark struct {
	role
	// step is the last one, and Replies is its index.
	step
	Replies int `json:"replies,omitempty"`
	// Whole is the hash of the first Len messages, which are all but a prefill, and First is that of the
	// first one that is no part of the system prompt.
	Len    int           `json:"len,omitempty"`
	Whole  uint64        `json:"whole,omitempty"`
	First  uint64        `json:"first,omitempty"`
	Ending history.Trace `json:"ending,omitempty"`
	// Began has the Stem and the Whole of the first request under an id, whose replies may be canned ones.
	Began [2]uint64 `json:"began,omitzero"`
	habits
}

// habits are what earlier requests have shown about a conversation.
type habits struct {
	// Grows says that a reply has been added. Until then, all the replies may be canned ones.
	Grows bool `json:"grows,omitempty"`
	// Shifts says that the harness has changed or trimmed what comes before its last reply.
	Shifts bool `json:"shifts,omitempty"`
}

// markBytes is the memory that a mark takes, with its entries in the index.
const markBytes = 900

func (h *hashedHistory) mark(known habits) *mark {
	last := h.replies()
	m := &mark{role: roleOf(h.prompt), step: h.step(last), Replies: last, Len: h.end(last), First: h.first(), habits: known}
	m.Whole, m.Ending = short(h.chain.Prefix(m.Len)), history.EndingOf(h.prompt.Messages[:m.Len], h.chain)
	return m
}

// first returns the hash of the first message after the system prompt, or 0 if there is none.
func (h *hashedHistory) first() uint64 {
	if h.starts[0] == h.chain.Len() {
		return 0
	}
	return short(h.chain.Sum(h.starts[0]))
}

// extends reports whether h starts with the request that m was made from, but for its system prompt.
func (h *hashedHistory) extends(m *mark) bool {
	return m.Len <= h.chain.Len() && short(h.chain.Prefix(m.Len)) == m.Whole
}

// repeats reports whether h is that very request.
func (h *hashedHistory) repeats(m *mark) bool { return h.end(h.replies()) == m.Len && h.extends(m) }

// stepOf returns the index of the step in h that has m's last reply, or -1.
func (h *hashedHistory) stepOf(m *mark) int {
	if m.Replies <= h.replies() && h.step(m.Replies) == m.step {
		return m.Replies
	}
	for n := h.replies(); n > 0; n-- {
		if h.step(n).Reply == m.Reply {
			return n
		}
	}
	return -1
}

// fewReplies is more than a harness puts in canned turns.
const fewReplies = 8

// likeness says how well a request carries on from a mark. More is better.
type likeness int

const (
	unlike likeness = iota
	// shifted means that something before the mark's last reply has been changed or trimmed.
	shifted
	// rewritten means that only what follows that reply has changed, as when a reminder has gone.
	rewritten
	extended
)

// likeness compares h with m, whose last reply is that of h's step at, and returns the habits that the
// conversation has if h is its next request. Unless mayShift is set, h must agree with all that comes before
// that reply, or else the conversation must be known to shift.
func (h *hashedHistory) likeness(m *mark, at int, mayShift bool) (likeness, habits) {
	if at < 0 {
		return unlike, habits{}
	}
	added := h.replies() - at
	now := habits{Grows: m.Grows || added > 0, Shifts: m.Shifts || h.step(at) != m.step}
	// Until a reply has been added, another user may have sent the same canned turns.
	goesOn := added > 0 && m.Replies > 0 || m.Grows && m.Replies >= fewReplies
	switch {
	case h.extends(m) && (now.Grows || m.System == roleOf(h.prompt).System):
		return extended, now
	case goesOn && h.step(at) == m.step:
		return rewritten, now
	case goesOn && (m.Shifts || mayShift && added > 0 && added <= fewReplies) && m.Ending.CarriedOnBy(h.chain):
		return shifted, now
	}
	return unlike, habits{}
}

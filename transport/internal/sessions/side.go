package sessions

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow"
)

// role is how a harness sets the model up for a job. A title or a sub-agent is given another role
// than its parent. A role holds no text, and is part of the stored format.
type role struct {
	// System is a hash of the first letters of the system prompt, or 0 if there are none.
	System uint32 `json:"system,omitempty"`
	// Tools is the number of tools on offer.
	Tools int `json:"tools,omitempty"`
	// Brief says that the reply is limited to a few words.
	Brief bool `json:"brief,omitempty"`
}

const (
	// roleLetters is how much of a system prompt is taken to say what the model's job is. For the sake
	// of the provider's cache, harnesses put that first and what changes last.
	roleLetters = 200
	// briefTokens is the highest limit on a reply that counts as brief.
	briefTokens = 256
)

// roleOf ignores all but the letters of the system prompt, so that the time may be anywhere in it.
func roleOf(p *winnow.Prompt) role {
	var letters []byte
	add := func(text string) {
		for _, r := range text {
			if len(letters) >= roleLetters {
				return
			}
			if unicode.IsLetter(r) {
				letters = utf8.AppendRune(letters, r)
			}
		}
	}
	add(p.System)
	for i := 0; i < len(p.Messages) && p.Messages[i].Role == winnow.RoleSystem; i++ {
		for _, part := range p.Messages[i].Parts {
			add(part.Text)
		}
	}
	role := role{Tools: len(p.Tools), Brief: p.Reserve > 0 && p.Reserve <= briefTokens}
	if len(letters) > 0 {
		hash := fnv.New32a()
		_, _ = hash.Write(letters) // This never fails.
		role.System = hash.Sum32()
	}
	return role
}

// covers reports whether a request in role r could be doing the job of other.
func (r role) covers(other role) bool {
	return r.System == other.System && r.Tools >= other.Tools && (other.Brief || !r.Brief)
}

// asksAbout reports whether a request in role r, which holds the history of a conversation in role
// other, only asks something about that history, such as its title.
func (r role) asksAbout(other role) bool {
	return r.System != other.System && r.Tools == 0 && (other.Tools > 0 || r.Brief && !other.Brief)
}

// goesOnIn reports whether h, whose mark is next, has the history that m had.
func (m *mark) goesOnIn(h *hashedHistory, next *mark) bool {
	if m.Replies == 0 {
		// A mark with no messages is all that the second release stored.
		return h.replies() > 0 && (m.First == next.First || m.Len == 0)
	}
	return h.stepOf(m) >= 0
}

// sideLine is a line of side calls.
type sideLine struct {
	*mark
	// turn is that of its latest request.
	turn uint64
	// afterSilence says that the line began in a turn of its own, when the conversation had long been silent.
	afterSilence bool
	// interrupted says that the conversation has made a request since the line began.
	interrupted bool
}

const (
	// mostSideLines is how many lines of side calls are followed at once.
	mostSideLines = 4
	// silence is how long a conversation must have made no request to seem abandoned.
	silence = 10 * time.Minute
)

// sideFilter tells the requests of a named conversation from the side calls that are made under its id.
// The zero value has seen no request. It is not safe for concurrent use.
//
// A request is a side call if it has neither the conversation's history nor its role. A new history
// in a new role looks the same at first, so a line of side calls takes the conversation over when
// it goes on as a conversation would. The history that it displaces may come back at any time.
type sideFilter struct {
	// main is the conversation's latest request, and former is the latest of the line that it displaced.
	main, former *mark
	// mainAt is when main was made, and turn is the turn that it was made in. Both are zero if another process made it.
	mainAt time.Time
	turn   uint64
	// deleted has the side lines of a conversation that had this id before. They never take it over.
	sides, deleted []sideLine
}

// admit takes note of a request, and reports whether it is the conversation's own. Requests that
// were made with the same context must have the same turn.
func (f *sideFilter) admit(h *hashedHistory, turn uint64, now time.Time) bool {
	m := h.mark(habits{})
	goesOn := func(side sideLine) bool { return m.covers(side.role) && side.goesOnIn(h, m) }
	at := slices.IndexFunc(f.sides, goesOn)
	switch {
	case slices.ContainsFunc(f.deleted, goesOn):
		return false
	case f.main == nil || m.covers(f.main.role) && (at < 0 || f.main.goesOnIn(h, m)):
	case f.former != nil && m.covers(f.former.role) && f.former.goesOnIn(h, m):
		f.former = f.main
	case at >= 0 && f.yields(f.sides[at], h, m, turn, now):
		f.former, f.sides = f.main, slices.Delete(f.sides, at, at+1)
	case at >= 0:
		f.sides[at].mark, f.sides[at].turn = m, turn
		return false
	case f.main.goesOnIn(h, m) && !m.asksAbout(f.main.role):
	case f.mainMayBeSideCall() && !m.Brief && (m.Tools > 0 || f.main.Brief || h.replies() > 1):
		f.former = f.main
	default:
		side := sideLine{mark: m, turn: turn, afterSilence: turn != f.turn && now.Sub(f.mainAt) >= silence}
		f.sides = append(f.sides[max(len(f.sides)-mostSideLines+1, 0):], side)
		return false
	}
	if m.Began = [2]uint64{m.Stem, m.Whole}; f.main != nil {
		m.Began = cmp.Or(f.main.Began, m.Began)
		_, m.habits = h.likeness(f.main, h.stepOf(f.main), true)
	}
	f.main, f.mainAt, f.turn = m, now, turn
	for i := range f.sides {
		f.sides[i].interrupted = true
	}
	return true
}

// mainMayBeSideCall reports whether the conversation's only request may itself have been a side call,
// which happened to come first.
func (f *sideFilter) mainMayBeSideCall() bool {
	return f.main.Replies == 0 && f.main.Tools == 0 && !f.mainAt.IsZero()
}

// yields reports whether the conversation passes to a line of side calls, of which h is the next.
func (f *sideFilter) yields(side sideLine, h *hashedHistory, m *mark, turn uint64, now time.Time) bool {
	switch {
	case side.interrupted || m.Reply == side.Reply:
		return false
	case side.afterSilence || f.mainMayBeSideCall() || m.First == f.main.First && f.main.goesOnIn(h, m):
		return true
	}
	// A sub-agent goes on with the results of its tools, and within one turn of its parent.
	fromUser := !slices.ContainsFunc(h.prompt.Messages[h.starts[h.replies()]:], func(in winnow.Message) bool { return slices.ContainsFunc(in.Parts, in.IsOutput) })
	return fromUser && (turn != side.turn || now.Sub(f.mainAt) >= silence)
}

package sessions

import (
	"hash/fnv"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow"
)

// Role is how a harness sets the model up for a job. A title or a sub-agent is given another role
// than its parent. A Role holds no text, and means the same to every process.
type Role struct {
	// System is a hash of the first letters of the system prompt, or 0 if there are none.
	System uint32
	// Tools is the number of tools on offer.
	Tools int
	// Brief says that the reply is limited to a few words.
	Brief bool
}

const (
	// roleLetters is how much of a system prompt is taken to say what the model's job is. For the sake
	// of the provider's cache, harnesses put that first and what changes last.
	roleLetters = 200
	// briefTokens is the highest limit on a reply that counts as brief.
	briefTokens = 256
)

// roleOf ignores all but the letters of the system prompt, so that the time may be anywhere in it.
func roleOf(p *winnow.Prompt) Role {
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
	role := Role{Tools: len(p.Tools), Brief: p.Reserve > 0 && p.Reserve <= briefTokens}
	if len(letters) > 0 {
		hash := fnv.New32a()
		_, _ = hash.Write(letters) // This never fails.
		role.System = hash.Sum32()
	}
	return role
}

// plays reports whether a request in role r could be doing the job of other.
func (r Role) plays(other Role) bool {
	return r.System == other.System && r.Tools >= other.Tools && (other.Brief || !r.Brief)
}

// asksAbout reports whether a request in role r, which holds the history of a conversation in role
// other, only asks something about that history, such as its title.
func (r Role) asksAbout(other Role) bool {
	return r.System != other.System && r.Tools == 0 && (other.Tools > 0 || r.Brief && !other.Brief)
}

// voice is the latest request of one line of requests.
type voice struct {
	role Role
	// first is the hash of its first piece, and reply is that of its last reply. Either is 0 if there is none.
	first, reply uint64
	// recalled says that only the role is known, because the request was made by another process.
	recalled bool
}

func voiceOf(h *History) voice {
	v := voice{role: roleOf(h.prompt), reply: h.steps[h.replies()].reply}
	if len(h.pieces) > 0 {
		v.first = h.pieces[0].hash
	}
	return v
}

// goesOnIn reports whether h, whose voice is next, has the history that v had.
func (v voice) goesOnIn(h *History, next voice) bool {
	switch {
	case v.recalled:
		return h.replies() > 0
	case v.reply == 0:
		return h.replies() > 0 && v.first == next.first
	}
	return slices.ContainsFunc(h.steps, func(s step) bool { return s.reply == v.reply })
}

// guest is a line of side calls.
type guest struct {
	voice
	// turn is that of its latest request.
	turn uint64
	// heir says that the line began in a turn of its own, when the conversation had long been silent.
	heir bool
	// interrupted says that the conversation has made a request since the line began.
	interrupted bool
}

const (
	// mostGuests is how many lines of side calls are followed at once.
	mostGuests = 4
	// silence is how long a conversation must have made no request to seem abandoned.
	silence = 10 * time.Minute
)

// Cast tells the requests of a named conversation from the side calls that are made under its id.
// The zero value has seen no request. It is not safe for concurrent use.
//
// A request is a side call if it has neither the conversation's history nor its role. A new history
// in a new role looks the same at first, so a line of side calls takes the conversation over when
// it goes on as a conversation would. The history that it displaces may come back at any time.
type Cast struct {
	// lead is the conversation's latest request, and former is the latest of the line that it displaced.
	lead, former *voice
	// spoke is when lead was made, and turn is the turn that it was made in.
	spoke  time.Time
	turn   uint64
	guests []guest
}

// Role returns the conversation's role, and reports whether that is known.
func (c *Cast) Role() (Role, bool) {
	if c.lead == nil {
		return Role{}, false
	}
	return c.lead.role, true
}

// Recall gives a cast that has seen no request the role which the conversation had in another process.
func (c *Cast) Recall(role Role) {
	if c.lead == nil {
		c.lead = &voice{role: role, recalled: true}
	}
}

// Opens reports whether h has no reply yet, as is usual for a side call.
func (h *History) Opens() bool { return h.replies() == 0 }

// Admit takes note of a request, and reports whether it is the conversation's own. Requests that
// were made with the same context must have the same turn.
func (c *Cast) Admit(h *History, turn uint64, now time.Time) bool {
	v := voiceOf(h)
	at := slices.IndexFunc(c.guests, func(g guest) bool { return v.role.plays(g.role) && g.goesOnIn(h, v) })
	switch {
	case c.lead == nil || v.role.plays(c.lead.role) && (at < 0 || c.lead.goesOnIn(h, v)):
	case c.former != nil && v.role.plays(c.former.role) && c.former.goesOnIn(h, v):
		c.former = c.lead
	case at >= 0 && c.yields(c.guests[at], h, v, turn, now):
		c.former, c.guests = c.lead, slices.Delete(c.guests, at, at+1)
	case at >= 0:
		c.guests[at].voice, c.guests[at].turn = v, turn
		return false
	case c.lead.goesOnIn(h, v) && !v.role.asksAbout(c.lead.role):
	case c.leadIsSlight() && !v.role.Brief && (v.role.Tools > 0 || c.lead.role.Brief || h.replies() > 1):
		c.former = c.lead
	default:
		g := guest{voice: v, turn: turn, heir: turn != c.turn && now.Sub(c.spoke) >= silence}
		c.guests = append(c.guests[max(len(c.guests)-mostGuests+1, 0):], g)
		return false
	}
	c.lead, c.spoke, c.turn = &v, now, turn
	for i := range c.guests {
		c.guests[i].interrupted = true
	}
	return true
}

// leadIsSlight reports whether the conversation's only request may itself have been a side call,
// which happened to come first.
func (c *Cast) leadIsSlight() bool {
	return c.lead.reply == 0 && c.lead.role.Tools == 0 && !c.lead.recalled
}

// yields reports whether the conversation passes to a line of side calls, of which h is the next.
func (c *Cast) yields(g guest, h *History, v voice, turn uint64, now time.Time) bool {
	switch {
	case g.interrupted || v.reply == g.reply:
		return false
	case g.heir || c.leadIsSlight() || v.first == c.lead.first && c.lead.goesOnIn(h, v):
		return true
	}
	// A sub-agent goes on with the results of its tools, and within one turn of its parent.
	fromUser := !slices.ContainsFunc(h.inputs(h.replies()), func(m winnow.Message) bool { return slices.ContainsFunc(m.Parts, m.IsOutput) })
	return fromUser && (turn != g.turn || now.Sub(c.spoke) >= silence)
}

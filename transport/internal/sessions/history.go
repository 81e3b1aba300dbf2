package sessions

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

// Harnesses seldom resend a history unchanged: they add reminders and retrieved context, put the time in
// the first message, and trim old messages away. They do leave the model's replies alone, so an [index]
// looks a request up by its replies, and then checks that it holds most of the earlier request's text.
//
// This only chooses whose state to try. A conversation checks for itself that a compaction applies
// to the messages that it is given.

// hashedHistory is a request reduced to hashes. It never changes. The hashes mean nothing to another process.
type hashedHistory struct {
	prompt *winnow.Prompt
	// system holds the pieces of the system prompt, and pieces holds all the others in order.
	system, pieces []piece
	// steps starts with the opening, which has no reply. Each reply then starts a step.
	steps []step
}

// piece is a part of a message, or a passage of a long one.
type piece struct {
	hash  uint64
	bytes int32
	// step is the index of the step that the piece is in.
	step int32
}

// step is one reply of the model, with the inputs that follow it.
type step struct {
	// reply is the hash of the reply alone. stem also covers all that comes before the reply, and
	// whole covers the step's inputs too.
	reply, stem, whole uint64
	// The inputs are the messages from index from up to index to.
	from, to int
}

var hashSeed = maphash.MakeSeed()

// then returns the hash of the sequence a followed by b.
func then(a, b uint64) uint64 { return maphash.Comparable(hashSeed, [2]uint64{a, b}) }

func hashOf(text string) uint64 { return maphash.String(hashSeed, text) }

// hashHistory returns the history of a prompt, which must not change afterwards. The steps that it
// shares with last, which may be nil, are not hashed again.
func hashHistory(p *winnow.Prompt, last *hashedHistory) *hashedHistory {
	messages := p.Messages
	h := &hashedHistory{prompt: p, system: appendPassages(nil, p.System, 0), pieces: make([]piece, 0, 2*len(messages))}
	first := 0
	for ; first < len(messages) && messages[first].Role == winnow.RoleSystem; first++ {
		h.system = appendPieces(h.system, &messages[first], 0)
	}
	h.steps = append(make([]step, 0, len(messages)/2+1), step{from: first, to: first})
	prefill := prefillOf(messages)
	if shared := last.sharedSteps(messages, first, prefill); shared > 0 {
		end := slices.IndexFunc(last.pieces, func(p piece) bool { return int(p.step) == shared })
		h.pieces, h.steps, first = append(h.pieces, last.pieces[:end]...), append(h.steps[:0], last.steps[:shared]...), last.steps[shared].from-1
	}
	for i := first; i < len(messages); i++ {
		if i == prefill {
			continue
		}
		m, last, known := &messages[i], &h.steps[len(h.steps)-1], len(h.pieces)
		if m.Role != winnow.RoleAssistant {
			h.pieces = appendPieces(h.pieces, m, len(h.steps)-1)
			last.whole, last.to = extend(last.whole, h.pieces[known:]), i+1
			continue
		}
		if h.pieces = appendPieces(h.pieces, m, len(h.steps)); len(h.pieces) > known {
			reply := extend(0, h.pieces[known:])
			stem := then(last.whole, reply)
			h.steps = append(h.steps, step{reply: reply, stem: stem, whole: stem, from: i + 1, to: i + 1})
		}
	}
	return h
}

// sharedSteps returns how many steps messages has in common with h, given the index of its first step and
// of any prefill. Package wire gives a message the same Data only if its bytes and its place are the same.
func (h *hashedHistory) sharedSteps(messages []winnow.Message, first, prefill int) int {
	if h == nil || h.steps[0].from != first {
		return 0
	}
	same := first
	for was := h.prompt.Messages; same < min(len(messages), len(was)) && same != prefill && messages[same].Data == was[same].Data; {
		same++
	}
	shared := h.replies()
	for shared > 0 && h.steps[shared].from > same {
		shared--
	}
	return shared
}

// prefillOf returns the index of a last reply that nothing answers, or -1. The harness wrote such a
// reply for the model to finish, so the next request will not hold it.
func prefillOf(messages []winnow.Message) int {
	for i := range slices.Backward(messages) {
		if messages[i].Role == winnow.RoleAssistant {
			return i
		}
		if messages[i].Role != winnow.RoleSystem {
			break
		}
	}
	return -1
}

func extend(hash uint64, pieces []piece) uint64 {
	for _, p := range pieces {
		hash = then(hash, p.hash)
	}
	return hash
}

// mediaBytes is what an image or a file weighs, in bytes of text that cost about as many tokens.
const mediaBytes = 4000

// appendPieces leaves out reasoning, which many harnesses drop from all but the latest reply.
func appendPieces(pieces []piece, m *winnow.Message, step int) []piece {
	for i := range m.Parts {
		p := &m.Parts[i]
		switch {
		case p.Kind == winnow.KindReasoning:
			continue
		case p.Kind == winnow.KindText && m.Role != winnow.RoleAssistant:
			pieces = appendPassages(pieces, p.Text, step)
		case p.Kind != winnow.KindMedia:
			pieces = append(pieces, piece{then(hashOf(p.ID), hashOf(p.Text)), int32(len(p.ID) + len(p.Text)), int32(step)})
		}
		for _, media := range p.Media {
			pieces = append(pieces, piece{then(hashOf(media.URL), hashOf(media.Data)), mediaBytes, int32(step)})
		}
	}
	return pieces
}

// A passage ends with the first sentence or line that makes it leastPassage bytes long. If there
// is none within longPassage bytes, it ends at the next space.
const leastPassage, longPassage = 256, 1024

// appendPassages cuts a text into passages, so that a date in a long text changes only a little of it.
func appendPassages(pieces []piece, text string, step int) []piece {
	for text != "" {
		end := len(text)
		if end > 2*leastPassage {
			long := min(end, longPassage)
			if at := strings.IndexAny(text[leastPassage:long], ".\n"); at >= 0 {
				end = leastPassage + at + 1
			} else if at := strings.IndexByte(text[long:], ' '); at >= 0 {
				end = long + at + 1
			}
		}
		pieces, text = append(pieces, piece{hashOf(text[:end]), int32(end), int32(step)}), text[end:]
	}
	return pieces
}

// replies returns the number of replies, which is also the index of the last step.
func (h *hashedHistory) replies() int { return len(h.steps) - 1 }

// inputs returns the messages that follow the reply of a step.
func (h *hashedHistory) inputs(step int) []winnow.Message {
	return h.prompt.Messages[h.steps[step].from:h.steps[step].to]
}

// These are the bytes that a piece and a step take.
const pieceBytes, stepBytes = 16, 40

// bytes returns the memory that h takes, without its prompt.
func (h *hashedHistory) bytes() int {
	return pieceBytes*(cap(h.system)+cap(h.pieces)) + stepBytes*cap(h.steps)
}

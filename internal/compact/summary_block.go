package compact

import (
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
)

// block is a stretch of the history that goes into one frame.
type block struct {
	kind   kind
	text   string
	tokens int
	// source is the tokens in the original text that the block stands for. For a summary, that is
	// more than the block's own.
	source int
}

func (w *writer) block(k kind, text string) block {
	n := w.Count(text)
	return block{kind: k, text: text, tokens: n, source: n}
}

// size returns the tokens in blocks, with an overhead for each.
func size(blocks []block, overhead int) int {
	n := 0
	for _, b := range blocks {
		n += b.tokens + overhead
	}
	return n
}

func (w *writer) fits(blocks []block) bool { return size(blocks, w.frame) <= w.capacity() }

// join makes one block of consecutive steps, so that they share a frame. It returns none if there
// are no steps.
func join(steps []block) []block {
	if len(steps) == 0 {
		return nil
	}
	var text strings.Builder
	for _, step := range steps {
		text.WriteString(step.text)
	}
	n := size(steps, 0)
	return []block{{kind: transcript, text: text.String(), tokens: n, source: n}}
}

// segments arranges steps in groups that each fit a call. If that would take too many, the longest steps lose
// their middles, and then the oldest segments go.
func (w *writer) segments(steps []block) [][]block {
	room := w.capacity() - w.frame
	groups := pack(w.split(steps), room, 0)
	for most := room * mostCalls; len(groups) > mostCalls && most >= leastNotes; most = most * 2 / 3 {
		for i, b := range steps {
			if b.tokens > most {
				steps[i] = w.block(b.kind, plaintext.Around(b.text, len(b.text)*most/b.tokens))
			}
		}
		groups = pack(w.split(steps), room, 0)
	}
	groups = groups[max(len(groups)-mostCalls, 0):]
	for i, group := range groups {
		groups[i] = join(group)
	}
	return groups
}

// pack divides blocks, in order, into groups of at most capacity tokens. Every block costs a
// further overhead, and must fit a group by itself.
func pack(blocks []block, capacity, overhead int) [][]block {
	var groups [][]block
	free := 0
	for _, b := range blocks {
		if groups == nil || b.tokens+overhead > free {
			groups, free = append(groups, nil), capacity
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], b)
		free -= b.tokens + overhead
	}
	return groups
}

// split cuts each block that is too large for a call into pieces that are not.
// Together the pieces hold every byte.
func (w *writer) split(blocks []block) []block {
	limit := w.capacity() - w.frame
	var out []block
	for _, b := range blocks {
		if b.tokens <= limit || len(b.text) <= minPiece {
			out = append(out, b)
			continue
		}
		// Aim a tenth low, since tokens are not spread evenly. Dense pieces are cut again.
		length := max(int(0.9*float64(len(b.text))*float64(limit)/float64(b.tokens)), minPiece)
		var pieces []block
		for rest := b.text; rest != ""; {
			piece := plaintext.Head(rest, length)
			if at := strings.LastIndexByte(piece, '\n'); at > length/2 && len(piece) < len(rest) {
				piece = piece[:at+1]
			}
			pieces, rest = append(pieces, w.block(b.kind, piece)), rest[len(piece):]
		}
		out = append(out, w.split(pieces)...)
	}
	return out
}

// minPiece is the length in bytes below which a block is not cut. Any one character fits in it.
const minPiece = 8

// shorten returns the two ends of a text, in at most so many tokens.
func (w *writer) shorten(text string, tokens int) string {
	text = strings.TrimSpace(text)
	for length := 6 * tokens; length > 0; length = length * 3 / 4 {
		if short := plaintext.Around(text, length); w.Count(short) <= tokens {
			return short
		}
	}
	return ""
}

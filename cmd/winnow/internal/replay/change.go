package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
)

// Change is what one compaction did.
type Change struct {
	// Moves has an entry for each recorded part of the request before, in order.
	Moves []Move `json:"moves"`
	// Sizes accounts for every token of the request before and after: each column
	// adds up to the size of that request.
	Sizes  Sizes  `json:"sizes"`
	Digest string `json:"digest,omitempty"`
}

// Move says what became of one part.
type Move struct {
	// Piece is an index into [Comparison.Pieces].
	Piece int  `json:"piece"`
	Fate  Fate `json:"fate"`
	// Cut is an index into [Comparison.Cuts], for a part that was cut down.
	Cut *int `json:"cut,omitempty"`
}

// Fate is what a compaction did with a part.
type Fate string

const (
	// Kept means that the part is unchanged.
	Kept Fate = "kept"
	// CutDown means that a shorter form of the part stays.
	CutDown Fate = "cut"
	// Folded means that the part left the request and went into the making of the digest.
	Folded Fate = "folded"
	// Dropped means that the part left the request and nothing stands for it.
	Dropped Fate = "dropped"
)

// Sizes divides a request by what a compaction did with it.
type Sizes struct {
	Kept    BeforeAfter `json:"kept"`
	Cut     BeforeAfter `json:"cut"`
	Folded  BeforeAfter `json:"folded"`
	Dropped BeforeAfter `json:"dropped"`
	// Digest is the text that Winnow wrote: the digest and any placeholders.
	Digest BeforeAfter `json:"digest"`
	// Fixed is the system prompt, the tools and the framing of the messages.
	Fixed BeforeAfter `json:"fixed"`
}

// BeforeAfter is a number of tokens before a compaction and after it.
type BeforeAfter struct {
	Before int `json:"before"`
	After  int `json:"after"`
}

// Piece describes a part of a recording, either whole or as a compaction left it.
type Piece struct {
	// Call is the last model call before the part joined the history, or 0 for the opening.
	Call    int    `json:"call"`
	Kind    Kind   `json:"kind"`
	Tool    string `json:"tool,omitempty"`
	Tokens  int    `json:"tokens"`
	Excerpt string `json:"excerpt,omitempty"`
}

// excerptBytes is enough of a text's two ends to recognise it by.
const excerptBytes = 560

// catalog describes each piece once, however many compactions it lives through.
// It tells parts apart by their Data, which the decoder sets and compaction keeps.
type catalog struct {
	meter *winnow.Meter
	// secrets are hidden in a text before it is cut, since half of one might not be recognised.
	secrets plaintext.Secrets
	// joined maps a part's Data to its [Piece.Call].
	joined map[any]int

	pieces     []Piece
	pieceIndex map[form]int
	cuts       []Cut
	cutIndex   map[[2]form]int
}

// form identifies a part at one size.
type form struct {
	data  any
	text  string
	media int
}

func formOf(p winnow.Part) form { return form{p.Data, p.Text, len(p.Media)} }

func newCatalog(rec *recording) *catalog {
	c := &catalog{meter: rec.meter, secrets: rec.secrets, joined: map[any]int{}, pieceIndex: map[form]int{}, cutIndex: map[[2]form]int{}}
	for call, end := range rec.points {
		for _, m := range rec.prompt.Messages[rec.length(call):end] {
			for _, p := range m.Parts {
				c.joined[p.Data] = call
			}
		}
	}
	return c
}

// describe compares a request with the result of its compaction.
func (c *catalog) describe(before []winnow.Message, res winnow.Result) *Change {
	change := &Change{Moves: []Move{}, Digest: winnow.OutlineOf(res.Messages).Digest}
	sizes := &change.Sizes
	left := map[any]winnow.Part{}
	for _, m := range res.Messages {
		for _, p := range m.Parts {
			if isRecorded(p, change.Digest) {
				left[p.Data] = p
			} else {
				sizes.Digest.After += c.meter.Part(p)
			}
		}
	}
	outline := winnow.OutlineOf(before)
	tools := outputTools(outline)
	for i, m := range before {
		for j, p := range m.Parts {
			if !isRecorded(p, outline.Digest) {
				sizes.Digest.Before += c.meter.Part(p)
				continue
			}
			move := Move{Piece: c.piece(p, kindOf(m, p, ""), cmp.Or(tools[place{i, j}], p.Name))}
			was := c.pieces[move.Piece]
			switch now, stays := left[p.Data]; {
			case stays && formOf(now) == formOf(p):
				move.Fate = Kept
				sizes.Kept.add(was.Tokens, was.Tokens)
			case stays:
				move.Fate, move.Cut = CutDown, new(c.cut(p, now))
				sizes.Cut.add(was.Tokens, c.cuts[*move.Cut].Tokens)
			case wasFolded(p, was.Kind, res.Report, change.Digest):
				move.Fate = Folded
				sizes.Folded.add(was.Tokens, 0)
			default:
				move.Fate = Dropped
				sizes.Dropped.add(was.Tokens, 0)
			}
			change.Moves = append(change.Moves, move)
		}
	}
	sizes.Fixed = BeforeAfter{c.fixed(before), c.fixed(res.Messages)}
	return change
}

func (s *BeforeAfter) add(before, after int) { s.Before, s.After = s.Before+before, s.After+after }

// isRecorded reports whether p is a part of the conversation itself, and not a
// text that Winnow wrote. A recording may start with a digest of its own.
func isRecorded(p winnow.Part, digest string) bool {
	return p.Data != nil && (digest == "" || p.Text != digest)
}

// fixed returns the tokens of a request that belong to no part.
func (c *catalog) fixed(messages []winnow.Message) int {
	n := c.meter.Overhead()
	for _, m := range messages {
		m.Parts = nil
		n += c.meter.Messages(m)
	}
	return n
}

// wasFolded reports whether the digest stands for a part that left the request.
// The stages that fold give it an account of the words and actions of every step
// that they remove. Any other removal at most quotes the user there.
func wasFolded(p winnow.Part, kind Kind, r winnow.Report, digest string) bool {
	if digest != "" && slices.ContainsFunc(r.Stages, func(s winnow.Stage) bool { return s >= winnow.Microcompact }) {
		return kind != kindReasoning && kind != kindMedia && kind != kindOther
	}
	const recognisable = 40 // bytes
	start, _, _ := strings.Cut(plaintext.Head(strings.TrimSpace(p.Text), recognisable), "\n")
	return kind == kindUser && start != "" && strings.Contains(digest, start)
}

// piece returns the index of p's description, which it adds if need be.
func (c *catalog) piece(p winnow.Part, kind Kind, tool string) int {
	at, ok := c.pieceIndex[formOf(p)]
	if !ok {
		at = len(c.pieces)
		c.pieceIndex[formOf(p)] = at
		e := excerptOf(c.secrets.Hide(p.Text), excerptBytes)
		if e.Skipped > 0 {
			e.Start += plaintext.Ellipsis + e.End
		}
		c.pieces = append(c.pieces, Piece{c.joined[p.Data], kind, tool, c.meter.Part(p), e.Start})
	}
	return at
}

// cut returns the index of the description of how was became now, which it adds
// if need be.
func (c *catalog) cut(was, now winnow.Part) int {
	key := [2]form{formOf(was), formOf(now)}
	at, ok := c.cutIndex[key]
	if !ok {
		at = len(c.cuts)
		c.cutIndex[key] = at
		tokens := c.meter.Part(now)
		was.Text, now.Text = c.secrets.Hide(was.Text), c.secrets.Hide(now.Text)
		c.cuts = append(c.cuts, newCut(was, now, tokens))
	}
	return at
}

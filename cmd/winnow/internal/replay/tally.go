package replay

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/tokens"
)

// Content is a kind of content in a request.
type Content int

// The kinds of content, in the order in which a chart stacks them.
const (
	System Content = iota
	Schemas
	Digest
	User
	Replies
	Reasoning
	Calls
	Results
	Media
	Other
	contents
)

func (c Content) String() string {
	return [...]string{"system", "schemas", "digest", "user", "replies", "reasoning", "calls", "results", "media", "other"}[c]
}

// MarshalText implements [encoding.TextMarshaler].
func (c Content) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// ContentOf returns the kind of p, which is a part of m. The digest is that of
// the history which holds m.
func ContentOf(m winnow.Message, p winnow.Part, digest string) Content {
	switch {
	case m.IsOutput(p):
		return Results
	case p.Kind == winnow.KindCall:
		return Calls
	case p.Kind == winnow.KindReasoning:
		return Reasoning
	case p.Kind == winnow.KindMedia:
		return Media
	case p.Kind != winnow.KindText:
		return Other
	case m.Role == winnow.RoleSystem:
		return System
	case m.Role == winnow.RoleAssistant:
		return Replies
	case digest != "" && p.Text == digest:
		return Digest
	}
	return User
}

// Tally holds a number of tokens for each [Content].
type Tally [contents]int

// Head counts what a prompt holds outside its messages. The meter must have been
// made from p and counter.
func Head(p winnow.Prompt, meter *winnow.Meter, counter tokens.Counter) (t Tally) {
	p.Tools, p.Extra = nil, ""
	t[System] = winnow.NewMeter(p, counter).Overhead()
	t[Schemas] = meter.Overhead() - t[System]
	return t
}

// Plus returns t with the tokens of a message added. The tokens that frame the
// message are counted with its first part.
func (t Tally) Plus(meter *winnow.Meter, m winnow.Message, digest string) Tally {
	framing, first := meter.Messages(m), Other
	for _, p := range slices.Backward(m.Parts) {
		size := meter.Part(p)
		framing, first = framing-size, ContentOf(m, p, digest)
		t[first] += size
		if len(p.Media) > 0 {
			p.Media = nil
			media := size - meter.Part(p)
			t[first] -= media
			t[Media] += media
		}
	}
	t[first] += framing
	return t
}

// Total returns the sum of all kinds.
func (t Tally) Total() (n int) {
	for _, size := range t {
		n += size
	}
	return n
}

// MarshalJSON writes an object with a member for each kind that has any tokens.
func (t Tally) MarshalJSON() ([]byte, error) {
	named := map[Content]int{}
	for c, size := range t {
		if size != 0 {
			named[Content(c)] = size
		}
	}
	return json.Marshal(named)
}

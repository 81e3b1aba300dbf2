package replay

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/tokens"
)

// Kind is a kind of content in a request. It is finer than the kind of a part.
type Kind int

// The kinds of content, in the order in which a chart stacks them.
const (
	kindSystem Kind = iota
	kindSchemas
	kindDigest
	kindUser
	kindReplies
	kindReasoning
	kindCalls
	kindResults
	kindMedia
	kindOther
	kindCount
)

func (c Kind) String() string {
	return [...]string{"system", "schemas", "digest", "user", "replies", "reasoning", "calls", "results", "media", "other"}[c]
}

// MarshalText implements [encoding.TextMarshaler].
func (c Kind) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// kindOf returns the kind of p, which is a part of m. The digest is that of
// the history which holds m.
func kindOf(m winnow.Message, p winnow.Part, digest string) Kind {
	switch {
	case m.IsOutput(p):
		return kindResults
	case p.Kind == winnow.KindCall:
		return kindCalls
	case p.Kind == winnow.KindReasoning:
		return kindReasoning
	case p.Kind == winnow.KindMedia:
		return kindMedia
	case p.Kind != winnow.KindText:
		return kindOther
	case m.Role == winnow.RoleSystem:
		return kindSystem
	case m.Role == winnow.RoleAssistant:
		return kindReplies
	case digest != "" && p.Text == digest:
		return kindDigest
	}
	return kindUser
}

// Tally holds a number of tokens for each [Kind].
type Tally [kindCount]int

// tallyHead counts what a prompt holds outside its messages. The meter must have been
// made from p and counter.
func tallyHead(p winnow.Prompt, meter *winnow.Meter, counter tokens.Counter) (t Tally) {
	p.Tools, p.Extra = nil, ""
	t[kindSystem] = winnow.NewMeter(p, counter).Overhead()
	t[kindSchemas] = meter.Overhead() - t[kindSystem]
	return t
}

// plus returns t with the tokens of a message added. The tokens that frame the
// message are counted with its first part.
func (t Tally) plus(meter *winnow.Meter, m winnow.Message, digest string) Tally {
	framing, first := meter.Messages(m), kindOther
	for _, p := range slices.Backward(m.Parts) {
		size := meter.Part(p)
		framing, first = framing-size, kindOf(m, p, digest)
		t[first] += size
		if len(p.Media) > 0 {
			p.Media = nil
			media := size - meter.Part(p)
			t[first] -= media
			t[kindMedia] += media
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
	named := map[Kind]int{}
	for c, size := range t {
		if size != 0 {
			named[Kind(c)] = size
		}
	}
	return json.Marshal(named)
}

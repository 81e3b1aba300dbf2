package winnow

import (
	"encoding/base64"
	"slices"
)

// checkpoint is the outcome of a compaction: what to send in place of a prefix
// of the full history. It points into that prefix and holds only what was
// changed, so it is small, and the caller's current Data goes out every time.
type checkpoint struct {
	// Len messages of the full history, whose chain is Hash, are replaced.
	Len  int  `json:"len"`
	Hash hash `json:"hash"`
	// View replaces them. ViewHash recognises it when the caller hands it back.
	View     []slot `json:"view"`
	ViewHash hash   `json:"view_hash"`
	// Tail is how many more messages the history had at the time.
	Tail int `json:"tail,omitempty"`
	// Prepared is set on one made in the background, until a request uses it.
	Prepared *Report `json:"prepared,omitempty"`
}

// slot is one message of a view.
type slot struct {
	// From is 1 + the message's index in the full history, or 0 if it was made.
	From int `json:"from,omitempty"`
	// Role and Pinned describe a message that was made.
	Role   Role `json:"role,omitempty"`
	Pinned bool `json:"pinned,omitempty"`
	// Nudge and ToolOutput are the marks of one that was made or changed, which a
	// harness's classifier may no longer recognise.
	Nudge      bool `json:"nudge,omitempty"`
	ToolOutput bool `json:"tool_output,omitempty"`
	// Parts is empty if the message is unchanged.
	Parts []partSlot `json:"parts,omitempty"`
}

type partSlot struct {
	// Message and Part are the part's place in the full history, or 0 if it was made.
	Message int32 `json:"message,omitempty"`
	Part    int32 `json:"part,omitempty"`
	// Content is nil if the part is unchanged.
	Content *content `json:"content,omitempty"`
}

type content struct {
	Kind      Kind    `json:"kind"`
	Text      rawText `json:"text,omitempty"`
	ID        string  `json:"id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Media     []Media `json:"media,omitempty"`
	Error     bool    `json:"error,omitempty"`
	Ref       string  `json:"ref,omitempty"`
}

// rawText is saved in base64, because JSON would replace any invalid UTF-8, and
// a resumed conversation must send the same bytes.
type rawText string

func (t rawText) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(t)), nil
}

func (t *rawText) UnmarshalText(text []byte) error {
	b, err := base64.StdEncoding.AppendDecode(nil, text)
	*t = rawText(b)
	return err
}

func (c *content) onto(p Part) Part {
	if c != nil {
		p.Kind, p.Text, p.ID, p.Name, p.Signature = c.Kind, string(c.Text), c.ID, c.Name, c.Signature
		p.Media, p.Error, p.Ref = slices.Clone(c.Media), c.Error, c.Ref
	}
	return p
}

// placeOf returns where part j of a slot's message is in the full history.
func (s slot) placeOf(j int) place {
	if len(s.Parts) == 0 {
		return place{int32(s.From), int32(j + 1)}
	}
	return place{s.Parts[j].Message, s.Parts[j].Part}
}

// source finds the messages and parts of the full history in an input that is
// base's view followed by later messages.
type source struct {
	input    []Message
	base     *checkpoint
	messages map[int]*Message
	parts    map[place]*Part
}

func newSource(input []Message, base *checkpoint) source {
	s := source{input: input, base: base}
	if len(base.View) > 0 {
		s.messages, s.parts = map[int]*Message{}, map[place]*Part{}
	}
	for i, slot := range base.View {
		s.messages[slot.From] = &input[i]
		for j := range input[i].Parts {
			s.parts[slot.placeOf(j)] = &input[i].Parts[j]
		}
	}
	return s
}

// after returns the input that follows the first n messages of the full history.
func (s source) after(n int) []Message { return s.input[len(s.base.View)+n-s.base.Len:] }

func (s source) message(from int) *Message {
	if from <= s.base.Len {
		return s.messages[from]
	}
	return &s.after(from - 1)[0]
}

func (s source) part(at place) *Part {
	if int(at.message) <= s.base.Len {
		return s.parts[at]
	}
	if m := s.message(int(at.message)); int(at.part) <= len(m.Parts) {
		return &m.Parts[at.part-1]
	}
	return nil
}

// apply returns the view followed by the later messages. It fails if the view
// needs something that the source's base has removed.
func (c *checkpoint) apply(s source) ([]Message, bool) {
	later := s.after(c.Len)
	out := make([]Message, len(c.View), len(c.View)+len(later))
	for i, slot := range c.View {
		out[i] = Message{Role: slot.Role, Pinned: slot.Pinned, Nudge: slot.Nudge, ToolOutput: slot.ToolOutput}
		if slot.From > 0 {
			m := s.message(slot.From)
			if m == nil {
				return nil, false
			}
			out[i] = *m
		}
		if len(slot.Parts) > 0 {
			out[i].Parts = make([]Part, len(slot.Parts))
		}
		for j, ps := range slot.Parts {
			p := &Part{}
			if ps.Message > 0 {
				if p = s.part(slot.placeOf(j)); p == nil {
					return nil, false
				}
			}
			out[i].Parts[j] = ps.Content.onto(*p)
		}
	}
	return append(out, later...), true
}

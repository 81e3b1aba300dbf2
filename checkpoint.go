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
	// Prepared is set on one made in the background, until a request uses it.
	Prepared *Report `json:"prepared,omitempty"`
}

// slot is one message of a view.
type slot struct {
	// From is 1 + the message's index in the full history, or 0 if it was made.
	From int `json:"from,omitempty"`
	// Role and ToolOutput describe a message that was made.
	Role       Role `json:"role,omitempty"`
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
		out[i] = Message{Role: slot.Role, ToolOutput: slot.ToolOutput}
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

// draft is a private copy of a view in which every message and part knows where
// it came from, so that whatever a strategy makes of it can become a checkpoint.
type draft struct {
	messages []Message
	// covers and hash describe the full history that the messages stand for.
	covers int
	hash   hash
	// intact has the parts that are still as in the full history, and whole the
	// number of parts in each message that is.
	intact map[place]*Part
	whole  map[int]int
}

// draftOf takes messages that are c's view followed by later ones.
func (c *checkpoint) draftOf(messages []Message) draft {
	d := draft{messages: clone(messages), intact: make(map[place]*Part, len(messages)), whole: make(map[int]int, len(messages))}
	d.covers = c.Len + len(messages) - len(c.View)
	for i := range d.messages {
		m, from := &d.messages[i], slot{From: c.Len + i - len(c.View) + 1}
		if i < len(c.View) {
			from = c.View[i]
		}
		m.from, m.ToolOutput = from.From, m.ToolOutput || from.ToolOutput
		if len(from.Parts) == 0 {
			d.whole[m.from] = len(m.Parts)
		}
		for j := range m.Parts {
			p := &m.Parts[j]
			p.from = from.placeOf(j)
			if len(from.Parts) > 0 && from.Parts[j].Content != nil {
				p.Ref = from.Parts[j].Content.Ref // lost on the way through a provider's format
			} else {
				d.intact[p.from] = p
			}
		}
	}
	return d
}

// clone copies messages deeply enough that no edit to the copy reaches them.
func clone(messages []Message) []Message {
	n := 0
	for i := range messages {
		n += len(messages[i].Parts)
	}
	out, parts := slices.Clone(messages), make([]Part, 0, n)
	for i := range out {
		start := len(parts)
		parts = append(parts, out[i].Parts...)
		out[i].Parts = parts[start:len(parts):len(parts)]
	}
	for i := range parts {
		parts[i].Media = slices.Clone(parts[i].Media)
	}
	return out
}

// seal records messages, made from the draft, as a checkpoint. It leaves t
// describing the view.
func (d *draft) seal(messages []Message, input source, t *tracker) *checkpoint {
	c := &checkpoint{Len: d.covers, Hash: d.hash, View: make([]slot, len(messages))}
	for i, m := range messages {
		s := slot{From: m.from}
		if m.from == 0 {
			s.Role, s.ToolOutput = m.Role, m.ToolOutput
		}
		parts, known := d.whole[m.from]
		unchanged := known && parts == len(m.Parts)
		for j, p := range m.Parts {
			ps := partSlot{Message: p.from.message, Part: p.from.part}
			if was := d.intact[p.from]; was == nil || !sameContent(was, &p) || was.Error != p.Error {
				ps.Content = &content{p.Kind, rawText(p.Text), p.ID, p.Name, p.Signature, p.Media, p.Error, p.Ref}
			}
			unchanged = unchanged && ps.Content == nil && p.from == place{int32(m.from), int32(j + 1)}
			s.Parts = append(s.Parts, ps)
		}
		if unchanged {
			s.Parts = nil
		}
		c.View[i] = s
	}
	// The view is hashed as it will be returned, without the pins that a pass adds.
	if applied, ok := c.apply(input); ok {
		t.update(applied)
		c.ViewHash = t.chain(len(c.View))
	}
	return c
}

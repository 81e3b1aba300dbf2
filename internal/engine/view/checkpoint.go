package view

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// This file records the outcome of a compaction, and finds it again in the
// history that a later call brings.
//
// The full history is every message of the conversation, as if nothing had been
// removed. A view is what is sent in its place. A caller may hand in either the full
// history or a view followed by newer messages, and both must give the same request.

// Checkpoint says what to send in place of a prefix of the full history. It points
// into that prefix and holds only what was changed. That keeps it small, and means
// that the caller's current Data and cache marks go out at every call.
//
// A Checkpoint never changes once it is made. The zero value replaces nothing. Its JSON is part of the
// stored format.
type Checkpoint struct {
	// Len is the number of messages that are replaced, and Hash identifies them.
	Len  int          `json:"len"`
	Hash history.Hash `json:"hash"`
	// View replaces them. ViewHash recognises the view when the caller hands it back.
	View     []Slot       `json:"view"`
	ViewHash history.Hash `json:"view_hash"`
	// Tail is the number of further messages that the history had at the time.
	Tail int `json:"tail,omitempty"`
	// Window is the window that made the compaction necessary. It is 0 for one that stands whatever
	// the window, such as one that the user asked for.
	Window int `json:"window,omitempty"`
	// Trace has a mark for each message of the history, those of the tail included. It is empty if the
	// caller did not give the full history.
	Trace history.Trace `json:"trace,omitempty"`
	// Quotes says which of the words in the view were taken from that history, and Names identifies its speakers.
	Quotes Quotes `json:"quotes,omitempty"`
	Names  uint64 `json:"names,omitempty"`
	// Goal identifies the user's words in its opening, and Sizes has the rough size of each of its messages.
	Goal  uint64 `json:"goal,omitempty"`
	Sizes []byte `json:"sizes,omitempty"`
	// Fleeting says that the harness has been seen to shorten old outputs itself.
	Fleeting bool `json:"fleeting,omitempty"`
	// Page is the reference of the newest catalog page of this line of compactions, or "" if it has none.
	Page string `json:"page"`
	// Detached says that the history had attachments, which the compaction dropped.
	Detached bool `json:"detached,omitempty"`
	// Prepared is the report of a checkpoint that was made in the background. It is
	// set until a request has used the checkpoint.
	Prepared *compaction.Report `json:"prepared,omitempty"`
}

// Slot is one message of a view.
type Slot struct {
	// From is the message's number in the full history, counted from 1. It is 0 for a
	// message that the compaction made.
	From int `json:"from,omitempty"`
	// Role and Pinned describe a message that was made.
	Role   llm.Role `json:"role,omitempty"`
	Pinned bool     `json:"pinned,omitempty"`
	// Nudge and ToolOutput are the marks of a message that was made or changed. They
	// are kept because the harness's classifier may no longer recognise the message.
	Nudge      bool `json:"nudge,omitempty"`
	ToolOutput bool `json:"tool_output,omitempty"`
	// Parts is empty if the message is unchanged.
	Parts []PartSlot `json:"parts,omitempty"`
}

// PartSlot is one part of a message that was made or changed.
type PartSlot struct {
	// Place is the part's place in the full history, or zero if it was made.
	llm.Place
	// Content is nil if the part is unchanged.
	Content *Content `json:"content,omitempty"`
}

// Content is what a compaction wrote into a part.
type Content struct {
	Kind       llm.Kind    `json:"kind"`
	Text       RawText     `json:"text,omitempty"`
	ID         string      `json:"id,omitempty"`
	Name       string      `json:"name,omitempty"`
	Signature  string      `json:"signature,omitempty"`
	Media      []llm.Media `json:"media,omitempty"`
	Error      bool        `json:"error,omitempty"`
	ToolOutput bool        `json:"tool_output,omitempty"`
	Ref        string      `json:"ref,omitempty"`
}

// RawText is saved in base64, because JSON would replace any invalid UTF-8, and a resumed conversation must
// send the same bytes.
type RawText string

// MarshalText implements [encoding.TextMarshaler].
func (t RawText) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(t)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *RawText) UnmarshalText(text []byte) error {
	b, err := base64.StdEncoding.AppendDecode(nil, text)
	*t = RawText(b)
	return err
}

// contentOf copies the strings, which may be small slices of a large message that is not to stay in memory.
func contentOf(p *llm.Part) *Content {
	return &Content{p.Kind, RawText(strings.Clone(p.Text)), strings.Clone(p.ID), strings.Clone(p.Name), strings.Clone(p.Signature), p.Media, p.Error, p.ToolOutput, p.Ref}
}

// onto returns p with this content, or p as it is if c is nil.
func (c *Content) onto(p llm.Part) llm.Part {
	if c != nil {
		p.Kind, p.Text, p.ID, p.Name, p.Signature = c.Kind, string(c.Text), c.ID, c.Name, c.Signature
		p.Media, p.Error, p.Ref = slices.Clone(c.Media), c.Error, c.Ref
	}
	return p
}

// placeOf returns where part j of the slot's message is in the full history.
func (s Slot) placeOf(j int) llm.Place {
	if len(s.Parts) == 0 {
		return llm.Place{Message: int32(s.From), Part: int32(j + 1)}
	}
	if j >= len(s.Parts) {
		return llm.Place{} // This is an attachment that was added to the view later.
	}
	return s.Parts[j].Place
}

// UnmarshalJSON implements [json.Unmarshaler]. It refuses a checkpoint that points outside the prefix which it replaces.
func (c *Checkpoint) UnmarshalJSON(data []byte) error {
	type plain Checkpoint
	c.Page = archive.Unknown // Version 1 of the format had no catalog.
	err := json.Unmarshal(data, (*plain)(c))
	if err == nil && (string(data) == "null" || !c.inBounds()) {
		return errors.New("it points outside its history")
	}
	return err
}

func (c *Checkpoint) inBounds() bool {
	outside := func(p PartSlot) bool {
		return p.Message < 0 || int(p.Message) > c.Len || p.Message > 0 && p.Part < 1
	}
	return c.Len >= 0 && c.Tail >= 0 && (len(c.Trace) == 0 || len(c.Trace) >= c.Len) && !slices.ContainsFunc(c.View, func(s Slot) bool {
		return s.From < 0 || s.From > c.Len || slices.ContainsFunc(s.Parts, outside)
	})
}

// apply returns c's view followed by the later messages of the input. It fails if
// the view needs something that the input no longer holds.
func (c *Checkpoint) apply(in Input) ([]llm.Message, bool) {
	later := in.after(c.Len)
	out := make([]llm.Message, len(c.View), len(c.View)+len(later))
	for i, slot := range c.View {
		out[i] = llm.Message{Role: slot.Role, Pinned: slot.Pinned, Nudge: slot.Nudge, ToolOutput: slot.ToolOutput}
		if slot.From > 0 {
			m := in.message(slot.From)
			if m == nil {
				return nil, false
			}
			out[i] = *m
		}
		if len(slot.Parts) > 0 {
			out[i].Parts = make([]llm.Part, len(slot.Parts))
		}
		for j, ps := range slot.Parts {
			p := &llm.Part{}
			if ps.Message > 0 {
				if p = in.part(ps.Place); p == nil {
					return nil, false
				}
			}
			out[i].Parts[j] = ps.Content.onto(*p)
		}
	}
	return append(out, later...), true
}

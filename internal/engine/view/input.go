package view

import "github.com/winnow/winnow/llm"

// Input is the messages that a caller gave, read as a stand-in for the full history.
// They are the view of a base checkpoint followed by later messages. For a full
// history, the base is the zero checkpoint.
type Input struct {
	given []llm.Message
	base  *Checkpoint
	// messages and parts find what the base's view holds by its place in the full history.
	messages map[int]*llm.Message
	parts    map[llm.Place]*llm.Part
}

// NewInput returns the input for messages that start with the view of base.
func NewInput(given []llm.Message, base *Checkpoint) Input {
	in := Input{given: given, base: base}
	if len(base.View) > 0 {
		in.messages, in.parts = map[int]*llm.Message{}, map[llm.Place]*llm.Part{}
	}
	for i, slot := range base.View {
		in.messages[slot.From] = &given[i]
		for j := range given[i].Parts {
			in.parts[slot.placeOf(j)] = &given[i].Parts[j]
		}
	}
	return in
}

// after returns the messages that follow the first n of the full history.
func (in Input) after(n int) []llm.Message { return in.given[len(in.base.View)+n-in.base.Len:] }

// message returns the message with that number in the full history, or nil if it is gone.
func (in Input) message(number int) *llm.Message {
	if number <= in.base.Len {
		return in.messages[number]
	}
	return &in.after(number - 1)[0]
}

// part returns the part at that place in the full history, or nil if it is gone.
func (in Input) part(at llm.Place) *llm.Part {
	if int(at.Message) <= in.base.Len {
		return in.parts[at]
	}
	if m := in.message(int(at.Message)); int(at.Part) <= len(m.Parts) {
		return &m.Parts[at.Part-1]
	}
	return nil
}

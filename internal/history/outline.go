package history

import (
	"slices"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// Outline is the structure of a history.
type Outline struct {
	// Opening is the number of messages in the opening. It leaves out the system
	// messages that a compaction has moved to just after it.
	Opening int
	// First is the index at which the first step starts.
	First int
	// Resumed says that the opening holds a compaction block, and Live is then the
	// index of its message. The digest must not come before that.
	Resumed bool
	Live    int
	// Host is the index of the opening's last user message, which is where the
	// digest belongs. It is -1 if the opening has no user message.
	Host int
	// Digest is the text that stands in for removed steps, or "".
	Digest string
	Steps  []Step
}

// Step is one reply of the model and everything up to the next. The reply is
// messages[Start:Reply], and what answers it is messages[Reply:End].
type Step struct {
	Start, Reply, End int
	Outputs           []Output
}

// Output locates a tool's output by its indices, and holds the call that it answers.
type Output struct {
	Message, Part int
	Call          llm.Part
}

// OutlineOf finds the opening, the digest and the steps of a history.
func OutlineOf(messages []llm.Message) Outline {
	o := OpeningOf(messages)
	if o.First == len(messages) {
		return o
	}
	// Most steps have two messages and one output. A long history is outlined often, so its steps share one list.
	o.Steps = make([]Step, 0, (len(messages)-o.First+1)/2)
	outputs := make([]Output, 0, cap(o.Steps))
	var calls Calls
	for at := o.First; at < len(messages); {
		s, from := StepAt(messages, at), len(outputs)
		calls.reset(messages[s.Start:s.Reply])
		if outputs = appendOutputs(outputs, messages, s, &calls); len(outputs) > from {
			s.Outputs = slices.Clip(outputs[from:])
		}
		o.Steps, at = append(o.Steps, s), s.End
	}
	return o
}

// OpeningOf returns the outline without its steps. If the history has a compaction
// block, the opening runs from the start to the first reply after that block.
func OpeningOf(messages []llm.Message) Outline {
	b, resumed := LastBlock(messages)
	return OpeningAt(messages, b, resumed)
}

// OpeningAt is [OpeningOf] for a caller that has the results of [LastBlock], which reads every message.
func OpeningAt(messages []llm.Message, b Block, resumed bool) Outline {
	o := Outline{First: nextReply(messages, 0), Host: -1}
	isUser := func(m llm.Message) bool { return m.Role == llm.RoleUser }
	if resumed {
		o.Live, o.Resumed, o.First = b.Message, true, nextReply(messages, b.Message+1)
		if Has(&messages[b.Message], llm.KindCall) {
			// Nothing may come between those calls and their results.
			o.First = StepAt(messages, b.Message).End
		}
	} else if !slices.ContainsFunc(messages[:o.First], func(m llm.Message) bool { return isUser(m) && !holdsOnlyNotes(m) }) {
		// The model spoke first. A plain greeting that the user answers is part of the opening.
		s := StepAt(messages, o.First)
		if !AnyHas(messages[s.Start:s.Reply], llm.KindCall) && slices.ContainsFunc(messages[s.Reply:s.End], isUser) {
			o.First = s.End
		}
	}
	o.Opening = o.First
	for i := o.Live; i < o.First; i++ {
		if isUser(messages[i]) {
			o.Host = i
		}
	}
	if o.Host >= 0 && endsInDigest(messages[o.Host]) {
		parts := messages[o.Host].Parts
		o.Digest = parts[len(parts)-1].Text
		if o.Host+1 < o.First {
			o.Opening = min(max(o.First-digest.Head(o.Digest).Carried, o.Host+1), o.First)
		}
	}
	return o
}

// NewestUser returns the index of the user's last message after the opening, or -1.
func (o Outline) NewestUser(messages []llm.Message) int {
	for i := len(messages) - 1; i >= o.First; i-- {
		if FromUser(&messages[i]) {
			return i
		}
	}
	return -1
}

// Holds reports whether the message with that index belongs to the step.
func (s Step) Holds(message int) bool { return s.Start <= message && message < s.End }

func nextReply(messages []llm.Message, at int) int {
	for at < len(messages) && messages[at].Role != llm.RoleAssistant {
		at++
	}
	return at
}

// StepAt returns the bounds of the step that starts at an index, without its
// outputs. The step's reply is empty if the message there is not the model's.
func StepAt(messages []llm.Message, start int) Step {
	reply := start
	for reply < len(messages) && messages[reply].Role == llm.RoleAssistant {
		reply++
	}
	return Step{Start: start, Reply: reply, End: nextReply(messages, reply)}
}

func appendOutputs(outputs []Output, messages []llm.Message, s Step, calls *Calls) []Output {
	// written is the call that the reply makes in plain text. It is looked for only if an output needs it.
	var written *llm.Part
	for i := s.Reply; i < s.End; i++ {
		for j := range messages[i].Parts {
			p := &messages[i].Parts[j]
			if !messages[i].IsOutput(*p) {
				continue
			}
			out := Output{Message: i, Part: j}
			if p.Kind != llm.KindResult {
				if written == nil {
					written = writtenCall(messages[s.Start:s.Reply])
				}
				out.Call = *written
			} else if at, _ := calls.Answer(p); at >= 0 {
				out.Call = *calls.Parts[at]
			}
			outputs = append(outputs, out)
		}
	}
	return outputs
}

// writtenCall returns the call that a reply makes in plain text, or an empty part.
func writtenCall(reply []llm.Message) *llm.Part {
	if a, ok := ActionOf(reply); ok {
		return &llm.Part{Kind: llm.KindCall, Name: a.Tool, Text: a.Arguments}
	}
	return &llm.Part{}
}

// PinOutputs pins the outputs of the named tools. It modifies messages.
func PinOutputs(messages []llm.Message, tools []string) {
	if len(tools) == 0 {
		return
	}
	for _, s := range OutlineOf(messages).Steps {
		for _, out := range s.Outputs {
			p := &messages[out.Message].Parts[out.Part]
			p.Pinned = p.Pinned || slices.Contains(tools, out.Call.Name)
		}
	}
}

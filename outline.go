package winnow

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/digest"
)

const removedText = "[Earlier steps were removed.]"

// Outline is the structure of a history.
type Outline struct {
	// Opening is the number of messages before the model's first reply, less any
	// system messages that compaction has moved there. A greeting from the model
	// before the user's first input is part of it.
	Opening int
	// Digest is the text that stands in for removed steps, or "". It is the last
	// part of the opening's last user message.
	Digest string
	Steps  []Step

	first int // where the first step starts
	host  int // the opening's last user message, or -1
}

// Step is one model reply and all that follows it up to the next: its results,
// then anything from the user or the harness. Cuts fall between steps.
type Step struct {
	// The reply is messages[Start:Reply], and the rest is messages[Reply:End].
	Start, Reply, End int
	Outputs           []Output
}

// Output locates a tool's output in a history.
type Output struct {
	// Message and Part are indices.
	Message, Part int
	// Call is the call that it answers, if that is in its step. For a message
	// marked ToolOutput it is a "bash" call of the reply's fenced command.
	Call Part
}

// OutlineOf finds the opening, the digest and the steps of a history.
func OutlineOf(messages []Message) Outline {
	o := openingOf(messages)
	for at := o.first; at < len(messages); {
		s := stepAt(messages, at)
		s.Outputs = outputsOf(messages, s)
		o.Steps, at = append(o.Steps, s), s.End
	}
	return o
}

// openingOf returns the outline without its steps.
func openingOf(messages []Message) Outline {
	o := Outline{first: nextReply(messages, 0), host: -1}
	isUser := func(m Message) bool { return m.Role == RoleUser }
	if !slices.ContainsFunc(messages[:o.first], func(m Message) bool { return isUser(m) && !onlyNotes(m) }) {
		s := stepAt(messages, o.first)
		calls := slices.ContainsFunc(messages[s.Start:s.Reply], func(m Message) bool { return m.has(KindCall) })
		if !calls && slices.ContainsFunc(messages[s.Reply:s.End], isUser) {
			o.first = s.End
		}
	}
	o.Opening = o.first
	for i := range o.first {
		if isUser(messages[i]) {
			o.host = i
		}
	}
	if o.host >= 0 && endsInDigest(messages[o.host]) {
		parts := messages[o.host].Parts
		o.Digest = parts[len(parts)-1].Text
		if o.host+1 < o.first {
			o.Opening = min(max(o.first-digest.Head(o.Digest).Carried, o.host+1), o.first)
		}
	}
	return o
}

func endsInDigest(m Message) bool {
	last := len(m.Parts) - 1
	return last >= 0 && m.Parts[last].Kind == KindText && digest.Is(m.Parts[last].Text)
}

// onlyNotes reports whether m is just a digest from before any step was removed.
// Notes pinned before the user has written are no input of the user's.
func onlyNotes(m Message) bool {
	return len(m.Parts) == 1 && endsInDigest(m) && digest.Head(m.Parts[0].Text).Steps == 0
}

func nextReply(messages []Message, at int) int {
	for at < len(messages) && messages[at].Role != RoleAssistant {
		at++
	}
	return at
}

// stepAt returns the bounds of the step that starts at a message. Its reply is
// empty if that is not the model's.
func stepAt(messages []Message, start int) Step {
	reply := start
	for reply < len(messages) && messages[reply].Role == RoleAssistant {
		reply++
	}
	return Step{Start: start, Reply: reply, End: nextReply(messages, reply)}
}

func outputsOf(messages []Message, s Step) []Output {
	var outputs []Output
	calls := callsIn(messages[s.Start:s.Reply])
	var fenced Part
	if slices.ContainsFunc(messages[s.Reply:s.End], func(m Message) bool { return m.ToolOutput }) {
		fenced = fencedCall(messages[s.Start:s.Reply])
	}
	for i := s.Reply; i < s.End; i++ {
		for j, p := range messages[i].Parts {
			if !messages[i].IsOutput(p) {
				continue
			}
			out := Output{Message: i, Part: j}
			if p.Kind != KindResult {
				out.Call = fenced
			} else if at, _ := calls.answer(&p); at >= 0 {
				out.Call = *calls.parts[at]
			}
			outputs = append(outputs, out)
		}
	}
	return outputs
}

func fencedCall(reply []Message) Part {
	for _, m := range reply {
		for _, p := range m.Parts {
			if command := access.Fenced(p.Text); p.Kind == KindText && command != "" {
				arguments, _ := json.Marshal(map[string]string{"command": command}) // strings always encode
				return Call("", "bash", string(arguments))
			}
		}
	}
	return Part{}
}

// WithDigest returns messages with text as their digest, in place of any other.
// Empty text removes it. Text that does not come from [Outline.Digest] is framed
// as a summary, and takes the place of the digest's summary only.
func WithDigest(messages []Message, text string) []Message {
	o := openingOf(messages)
	if text != "" && !digest.Is(text) {
		d := digest.Parse(o.Digest)
		d.Summary = text
		text = d.String()
	}
	if text == o.Digest {
		return messages
	}
	out := slices.Clone(messages)
	if o.host < 0 {
		return slices.Insert(out, o.Opening, User(text))
	}
	parts := out[o.host].Parts
	if o.Digest != "" {
		parts = parts[:len(parts)-1]
	}
	if text != "" {
		parts = append(slices.Clip(parts), Part{Kind: KindText, Text: text})
	}
	// A message that holds only the digest stays, as the history must open with one.
	if len(parts) == 0 {
		parts = []Part{{Kind: KindText, Text: removedText}}
	}
	out[o.host].Parts = parts
	return out
}

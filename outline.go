package winnow

import (
	"github.com/winnow/winnow/internal/history"
)

// Outline is the structure of a history.
type Outline struct {
	// Opening is the number of messages before the model's first reply, not counting the
	// system messages that a compaction has moved there. If the model greets the user
	// before the user's first input, that greeting is part of the opening.
	Opening int
	// Digest is the text that stands in for removed steps, or "". It is the last part of
	// the opening's last user message.
	Digest string
	Steps  []Step
}

// Step is one reply of the model and everything up to the next reply: the results of its
// calls, and then anything from the user or the harness. Cuts fall between steps.
type Step struct {
	// The reply is messages[Start:Reply], and the rest is messages[Reply:End].
	Start, Reply, End int
	Outputs           []Output
}

// Output locates a tool's output in a history.
type Output struct {
	// Message is an index into the history, and Part is an index into that message.
	Message, Part int
	// Call is the call that the output answers, if that is in the same step. For text that
	// is marked ToolOutput, it is the call that the reply wrote as text. A fenced shell command
	// becomes a call of "bash".
	Call Part
}

// OutlineOf finds the opening, the digest and the steps of a history.
func OutlineOf(messages []Message) Outline {
	o := history.OutlineOf(messages)
	out := Outline{Opening: o.Opening, Digest: o.Digest}
	for _, s := range o.Steps {
		step := Step{Start: s.Start, Reply: s.Reply, End: s.End}
		for _, output := range s.Outputs {
			step.Outputs = append(step.Outputs, Output(output))
		}
		out.Steps = append(out.Steps, step)
	}
	return out
}

// WithDigest returns messages with text as their digest, in place of any other. Empty text
// removes the digest. Text that did not come from [Outline.Digest] is taken for a summary:
// it replaces the summary in the digest, and the rest of the digest stays.
func WithDigest(messages []Message, text string) []Message {
	return history.WithDigest(messages, text)
}

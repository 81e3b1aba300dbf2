package compact

import (
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// Job is a history to make smaller, with all that the edits need to know of it. No edit breaks the
// promise, calls a model or modifies the messages that it is given.
type Job struct {
	Messages []llm.Message
	// Window is the most tokens that may be sent, and Target is the usage to come back to.
	Window, Target int
	Meter          *history.Meter
	// RecallTool is the name under which stubs offer the archive, or "".
	RecallTool string
	// Archive collects what is cited. It is nil when a strategy is used alone.
	Archive *archive.Batch
	// Reduce is the caller's way to shorten an output. It may be nil, and may return "" to decline.
	Reduce func(call llm.Part, output string, n int) string
	// TurnStarts is set if the current turn must go on beginning with thinking.
	TurnStarts history.TurnStarts
	// Alternates says that two messages in a row must not have the same role.
	Alternates bool
}

// With returns the job for other messages.
func (j Job) With(messages []llm.Message) Job {
	j.Messages = messages
	return j
}

// Used returns the tokens in the whole request.
func (j Job) Used() int { return j.Meter.Request(j.Messages) }

// Fits reports whether the request is within the window.
func (j Job) Fits() bool { return j.Used() <= j.Window }

// Fixed returns the tokens that no compaction can free: the overhead and the opening.
func (j Job) Fixed() int {
	o := history.OpeningOf(j.Messages)
	return j.Meter.Request(j.Messages[:o.Opening]) - j.Meter.Text(o.Digest)
}

// Cut returns p with only head, a note in brackets, and tail for its content. It
// archives the original, and adds to the note how to get that back, if the model has the tool for it.
func (j Job) Cut(p llm.Part, head, note, tail string) llm.Part {
	ref := j.Archive.KeepPart(p)
	if ref != "" && j.RecallTool != "" {
		note += "; " + j.RecallTool + " ref " + ref
	}
	p.Ref = archive.StubRef(p, ref)
	p.Text, p.Media = head+"["+note+"]"+tail, nil
	return p
}

// Shorten cuts the output of a call to about n bytes.
func (j Job) Shorten(call llm.Part, output string, n int) plaintext.Reduced {
	if j.Reduce != nil && len(output) > n {
		if short := j.Reduce(call, output, n); short != "" && len(short) <= 2*n {
			return plaintext.Replaced(output, short)
		}
	}
	return plaintext.Reduce(output, n)
}

// Growth returns the tokens that a call has lately added to the history, on average.
func (j Job) Growth() int {
	const lately = 24 // steps
	steps := history.OutlineOf(j.Messages).Steps
	if steps = steps[max(len(steps)-lately, 0):]; len(steps) == 0 {
		return 0
	}
	return j.Meter.Messages(j.Messages[steps[0].Start:]...) / len(steps)
}

// stubBytes is about the length of the note that stands for a cut.
const stubBytes = 64

// stub cuts a part to about n bytes, if that makes it smaller. For an output, call is what it answers.
func (j Job) stub(call, p llm.Part, n int) llm.Part {
	switch {
	case p.Signature != "" || len(p.Media) == 0 && len(p.Text) <= n+stubBytes:
		return p
	case p.Kind == llm.KindMedia:
		return history.WithoutMedia(p)
	}
	original, _ := j.Archive.Original(p)
	short := j.Shorten(call, original, n)
	if cut := j.Cut(p, short.Head, history.CutNote(short.Note, len(p.Media)), short.Tail); j.Meter.Part(cut) < j.Meter.Part(p) {
		return cut
	}
	return p
}

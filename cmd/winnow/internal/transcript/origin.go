package transcript

import (
	"slices"
)

// This file records how a conversation was taken from a log: what the reader
// left out, and what the log never held.

// Omission is a kind of thing that a reader leaves out.
type Omission int

// The omissions, in the order in which they are reported.
const (
	SubAgent Omission = iota
	Abandoned
	Compaction
	ClosingReply
	LocalReply
	Attachment
	Thought
	Bookkeeping
	EarlierRequest
	AbandonedRequest
	NoRequest
	Damaged
	HalfWritten
	omissions
)

// phrase returns a count of the omission in words.
func (o Omission) phrase(n int) string {
	forms := [omissions][2]string{
		SubAgent:         {"sub-agent message", "sub-agent messages"},
		Abandoned:        {"message on an abandoned branch", "messages on abandoned branches"},
		Compaction:       {"compaction by the agent (the history before it is kept)", "compactions by the agent (the history before them is kept)"},
		ClosingReply:     {"closing reply that no request held", "closing replies that no request held"},
		LocalReply:       {"reply that no model wrote", "replies that no model wrote"},
		Attachment:       {"attachment by the agent", "attachments by the agent"},
		Thought:          {"thought summary", "thought summaries"},
		Bookkeeping:      {"bookkeeping entry", "bookkeeping entries"},
		EarlierRequest:   {"request that a later one continues", "requests that later ones continue"},
		AbandonedRequest: {"request on an abandoned branch", "requests on abandoned branches"},
		NoRequest:        {"record that holds no readable model request", "records that hold no readable model request"},
		Damaged:          {"damaged line", "damaged lines"},
		HalfWritten:      {"half-written last line", "half-written last lines"},
	}[o]
	if n == 1 {
		return "1 " + forms[0]
	}
	return Grouped(n) + " " + forms[1]
}

// Origin describes the reading of one log, or of several of one kind. Its zero value
// describes a plain request, of which there is nothing to say.
type Origin struct {
	// Kind is a noun such as "Codex log".
	Kind string
	// LeftOut counts each kind of omission.
	LeftOut [omissions]int
	// Lacks names what a real request held and the log does not, such as "tool schemas".
	Lacks []string
}

// Add adds the reading of another log of the same kind.
func (o *Origin) Add(p Origin) {
	o.Kind = p.Kind
	for kind, n := range p.LeftOut {
		o.LeftOut[kind] += n
	}
	for _, lack := range p.Lacks {
		if !slices.Contains(o.Lacks, lack) {
			o.Lacks = append(o.Lacks, lack)
		}
	}
}

// Notes describes the reading in a line or two. Logs is the number of logs that o
// stands for.
func (o Origin) Notes(logs int) (notes []string) {
	if o.Kind == "" {
		return nil
	}
	var leftOut []string
	for kind, n := range o.LeftOut {
		if n > 0 {
			leftOut = append(leftOut, Omission(kind).phrase(n))
		}
	}
	notes = []string{"read " + Counted(logs, o.Kind)}
	if len(leftOut) > 0 {
		notes[0] += ", leaving out " + List(leftOut, "and")
	}
	if len(o.Lacks) > 0 {
		notes = append(notes, "not in the log, and so not counted: "+List(o.Lacks, "and"))
	}
	return notes
}

package transcript

import (
	"slices"

	"github.com/winnow/winnow/internal/plaintext"
)

// omission is a kind of thing that a reader leaves out.
type omission int

// The omissions are reported in this order.
const (
	subAgentMessage omission = iota
	abandonedMessage
	agentCompaction
	closingReply
	localReply
	failedReply
	unknownMessage
	agentAttachment
	thoughtSummary
	bookkeeping
	earlierRequest
	abandonedRequest
	noRequest
	damagedLine
	halfWritten
	omissions
)

// phrase returns a count of the omission in words.
func (o omission) phrase(n int) string {
	forms := [omissions][2]string{
		subAgentMessage:  {"sub-agent message", "sub-agent messages"},
		abandonedMessage: {"message on an abandoned branch", "messages on abandoned branches"},
		agentCompaction:  {"compaction by the agent (the history before it is kept)", "compactions by the agent (the history before them is kept)"},
		closingReply:     {"closing reply that no request held", "closing replies that no request held"},
		localReply:       {"reply that no model wrote", "replies that no model wrote"},
		failedReply:      {"reply that failed", "replies that failed"},
		unknownMessage:   {"message of an unknown type", "messages of unknown types"},
		agentAttachment:  {"attachment by the agent", "attachments by the agent"},
		thoughtSummary:   {"thought summary", "thought summaries"},
		bookkeeping:      {"bookkeeping entry", "bookkeeping entries"},
		earlierRequest:   {"request that a later one continues", "requests that later ones continue"},
		abandonedRequest: {"request on an abandoned branch", "requests on abandoned branches"},
		noRequest:        {"record that holds no readable model request", "records that hold no readable model request"},
		damagedLine:      {"damaged line", "damaged lines"},
		halfWritten:      {"half-written last line", "half-written last lines"},
	}[o]
	if n == 1 {
		return "1 " + forms[0]
	}
	return plaintext.Grouped(n) + " " + forms[1]
}

// Origin describes the reading of one log, or of several of one kind. Its zero value
// describes a plain request, of which there is nothing to say.
type Origin struct {
	// Kind is a noun such as "Codex log".
	Kind string
	// leftOut counts each kind of omission.
	leftOut [omissions]int
	// lacks names what a real request held and the log does not, such as "tool schemas".
	lacks []string
}

// Add adds the reading of another log of the same kind.
func (o *Origin) Add(p Origin) {
	o.Kind = p.Kind
	for kind, n := range p.leftOut {
		o.leftOut[kind] += n
	}
	for _, lack := range p.lacks {
		if !slices.Contains(o.lacks, lack) {
			o.lacks = append(o.lacks, lack)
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
	for kind, n := range o.leftOut {
		if n > 0 {
			leftOut = append(leftOut, omission(kind).phrase(n))
		}
	}
	notes = []string{"read " + plaintext.Counted(logs, o.Kind)}
	if len(leftOut) > 0 {
		notes[0] += ", leaving out " + plaintext.List(leftOut, "and")
	}
	if len(o.lacks) > 0 {
		notes = append(notes, "not in the log, and so not counted: "+plaintext.List(o.lacks, "and"))
	}
	return notes
}

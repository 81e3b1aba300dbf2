package view

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Mark is what a checkpoint remembers of one message of the history that it was made from. It is enough
// to find that message again after others have come or gone around it.
type Mark struct {
	// Sum is the start of the message's sum.
	Sum  [8]byte
	Part Part
}

// Part is the part that a message plays in a history. Its values are in the stored format.
type Part byte

// The parts that a message can play.
const (
	// Opening is any message of the opening.
	Opening Part = 'o'
	// Reply is a message of the model's that something follows. One that ends a history may be a prefill,
	// and counts as Other.
	Reply Part = 'r'
	// Words is a user's message that holds no tool result.
	Words Part = 'u'
	// Aside is a system message or a nudge.
	Aside Part = 's'
	Other Part = '-'
)

// traceOf returns the marks of messages. The chain must be theirs.
func traceOf(messages []llm.Message, chain history.Chain) []Mark {
	trace, first, end := make([]Mark, len(messages)), history.OpeningOf(messages).First, len(messages)
	for end > 0 && messages[end-1].Role == llm.RoleAssistant {
		end--
	}
	for i := range messages {
		m, sum := &messages[i], chain.Sum(i)
		trace[i] = Mark{Sum: [8]byte(sum[:]), Part: Other}
		switch {
		case i < first:
			trace[i].Part = Opening
		case m.Role == llm.RoleAssistant && i < end:
			trace[i].Part = Reply
		case m.Role == llm.RoleSystem || m.Nudge:
			trace[i].Part = Aside
		case m.Role == llm.RoleUser && !history.Has(m, llm.KindResult):
			trace[i].Part = Words
		}
	}
	return trace
}

// repliesIn returns the indices of the replies in a trace.
func repliesIn(trace []Mark) (replies []int) {
	for i, m := range trace {
		if m.Part == Reply {
			replies = append(replies, i)
		}
	}
	return replies
}

// Departure explains why c does not apply to a history that has gone on from it. It returns nil if the
// history has not gone on from it, as after a rewind. The chain must be that of the messages.
func (c *Checkpoint) Departure(messages []llm.Message, chain history.Chain) error {
	replies, now := repliesIn(c.Trace), traceOf(messages, chain)
	if len(replies) == 0 || !slices.Contains(now, c.Trace[replies[len(replies)-1]]) {
		return nil
	}
	at := history.SystemLen(messages)
	for at < min(len(now), len(c.Trace)) && now[at].Sum == c.Trace[at].Sum {
		at++
	}
	return fmt.Errorf("winnow: the last compaction could not be reused, because the history has been edited or trimmed since, from message %d on; "+
		"a harness that does this at every call pays for a compaction at every call", at)
}

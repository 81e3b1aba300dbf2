package history

import (
	"encoding/base64"
	"errors"
	"slices"

	"github.com/winnow/winnow/llm"
)

// Trace is what is remembered of a history once its text has gone: a short hash of each message. It is the
// one means by which a later history is compared with an earlier one.
//
// Harnesses seldom resend a history unchanged. They add reminders and retrieved context, put the time in the
// first message, shorten old results and drop the oldest messages. None of those habits changes a reply of
// the model's, so histories are aligned on their replies first.
type Trace []Mark

// Mark stands for one message.
type Mark struct {
	// Sum is the start of the message's sum.
	Sum  [8]byte
	Kind MarkKind
}

// MarkKind says what a message is to its history. Its values are in the stored format.
type MarkKind byte

// The kinds of mark.
const (
	// OpeningMark is any message of the opening.
	OpeningMark MarkKind = 'o'
	// ReplyMark is a message of the model's that something follows. One that ends a history may be a prefill,
	// and has an OtherMark.
	ReplyMark MarkKind = 'r'
	// UserMark is a user's message that is no tool's output.
	UserMark MarkKind = 'u'
	// AsideMark is a system message or a nudge.
	AsideMark MarkKind = 's'
	OtherMark MarkKind = '-'
)

// TraceOf returns the trace of messages. The chain must be theirs.
func TraceOf(messages []llm.Message, chain Chain) Trace {
	return traceFrom(0, OpeningOf(messages).First, messages, chain)
}

// traceFrom returns the marks of the messages from an index on. The first step starts at index first.
func traceFrom(from, first int, messages []llm.Message, chain Chain) Trace {
	trace, end := make(Trace, 0, len(messages)-from), len(messages)
	for end > 0 && messages[end-1].Role == llm.RoleAssistant {
		end--
	}
	for i := from; i < len(messages); i++ {
		m, sum, kind := &messages[i], chain.Sum(i), OtherMark
		switch {
		case i < first:
			kind = OpeningMark
		case m.Role == llm.RoleAssistant && i < end:
			kind = ReplyMark
		case m.Role == llm.RoleSystem || m.Nudge:
			kind = AsideMark
		case m.Role == llm.RoleUser && !m.ToolOutput && !Has(m, llm.KindResult):
			kind = UserMark
		}
		trace = append(trace, Mark{[8]byte(sum[:]), kind})
	}
	return trace
}

// EndingOf returns the trace of the last few messages, which is enough for [Trace.CarriedOnBy]. Those of the
// opening are marked as any others are. The chain must start with those messages.
func EndingOf(messages []llm.Message, chain Chain) Trace {
	const endingLen = 16
	return traceFrom(max(len(messages)-endingLen, 0), 0, messages, chain)
}

// CarriedOnBy reports whether the history of a chain goes on from the one that t ends. It must hold most of
// the last replies, and most of what was said between them. It need not hold all, as harnesses rewrite the end.
func (t Trace) CarriedOnBy(chain Chain) bool {
	held := make(map[[8]byte]bool, len(t))
	for _, m := range t {
		held[m.Sum] = false
	}
	for i := range chain.Len() {
		sum := chain.Sum(i)
		if _, wanted := held[[8]byte(sum[:])]; wanted {
			held[[8]byte(sum[:])] = true
		}
	}
	most := func(replies bool) (ok, some bool) {
		all, found := 0, 0
		for _, m := range t {
			if m.Kind != AsideMark && (m.Kind == ReplyMark) == replies {
				if all++; held[m.Sum] {
					found++
				}
			}
		}
		return all == 0 || 2*found > all || 2*found == all && all > 2, all > 0
	}
	replies, hasReplies := most(true)
	inputs, hasInputs := most(false)
	return replies && inputs && (hasReplies || hasInputs)
}

// Replies returns the indices of the replies.
func (t Trace) Replies() (replies []int) {
	for i, m := range t {
		if m.Kind == ReplyMark {
			replies = append(replies, i)
		}
	}
	return replies
}

// Align returns, for each message of t, the index of the same message in now, or -1 if it is gone. The
// indices rise.
func (t Trace) Align(now Trace) []int {
	to := slices.Repeat([]int{-1}, len(t))
	was, is := t.Replies(), now.Replies()
	t.pair(now, was, is, to)

	span := func(from, until int) (indices []int) {
		for i := from; i < until; i++ {
			indices = append(indices, i)
		}
		return indices
	}
	i, j := 0, 0
	for _, reply := range was {
		if to[reply] >= 0 {
			t.pair(now, span(i, reply), span(j, to[reply]), to)
			i, j = reply+1, to[reply]+1
		}
	}
	// What followed the last shared reply can only be before the next reply.
	end := len(now)
	if n, _ := slices.BinarySearch(is, j); n < len(is) {
		end = is[n]
	}
	t.pair(now, span(i, len(t)), span(j, end), to)
	return to
}

// pair records in to which of the marks of t at the indices was are among those of now at the indices is.
// After a difference, it goes on from the nearest pair that agrees.
func (t Trace) pair(now Trace, was, is, to []int) {
	var places map[[8]byte][]int
	for i, j := 0, 0; i < len(was) && j < len(is); i, j = i+1, j+1 {
		if t[was[i]].Sum != now[is[j]].Sum {
			if places == nil {
				places = make(map[[8]byte][]int, len(is))
				for n, at := range is {
					places[now[at].Sum] = append(places[now[at].Sum], n)
				}
			}
			nearest, skipWas, skipIs := len(was)+len(is), -1, 0
			for skip := 0; skip < nearest && i+skip < len(was); skip++ {
				all := places[t[was[i+skip]].Sum]
				if n, _ := slices.BinarySearch(all, j); n < len(all) && skip+all[n]-j < nearest {
					nearest, skipWas, skipIs = skip+all[n]-j, skip, all[n]-j
				}
			}
			if skipWas < 0 {
				return
			}
			i, j = i+skipWas, j+skipIs
		}
		to[was[i]] = is[j]
	}
}

// markBytes is the stored size of a mark: its sum, and then its kind.
const markBytes = 9

// MarshalText implements [encoding.TextMarshaler].
func (t Trace) MarshalText() ([]byte, error) {
	data := make([]byte, 0, markBytes*len(t))
	for _, m := range t {
		data = append(append(data, m.Sum[:]...), byte(m.Kind))
	}
	return base64.StdEncoding.AppendEncode(nil, data), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Trace) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(data)%markBytes != 0 {
		return errors.New("a trace is malformed")
	}
	*t = nil
	for mark := range slices.Chunk(data, markBytes) {
		*t = append(*t, Mark{[8]byte(mark), MarkKind(mark[markBytes-1])})
	}
	return nil
}

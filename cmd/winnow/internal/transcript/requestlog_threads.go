package transcript

import (
	"hash/maphash"
	"slices"

	"github.com/winnow/winnow"
)

// threads sorts requests into conversations.
//
// A request belongs to a conversation if it has the same opening, and its first reply
// is among that conversation's. A harness that drops old steps therefore stays in
// one conversation, and gets those steps back. One that rewrites its opening, as
// with a summary, starts another.
type threads struct {
	seed maphash.Seed
	// byOpening holds the conversations that have had no reply yet, and byReply the
	// others, under each of their replies.
	byOpening map[uint64]*thread
	byReply   map[replyKey]*thread
	origin    *Origin
}

// replyKey is the hash of an opening and the hash of a reply's first message.
type replyKey struct{ opening, reply uint64 }

// thread is a conversation as its latest request has it.
type thread struct {
	latest *loggedRecord
	// hashes has one for each message of latest's body.
	hashes []uint64
}

func newThreads(o *Origin) *threads {
	return &threads{maphash.MakeSeed(), map[uint64]*thread{}, map[replyKey]*thread{}, o}
}

// add makes e the latest request of its conversation.
func (ts *threads) add(e *loggedRecord) error {
	p := e.body.Prompt
	if p.Remote {
		return nil // The server holds the history, so requests repeat nothing.
	}
	hashes := make([]uint64, len(p.Messages))
	first, opening := len(hashes), maphash.String(ts.seed, string(p.Provider))
	for i, m := range p.Messages {
		if hashes[i] = ts.hash(m); m.Role == winnow.RoleAssistant {
			first = min(first, i)
		} else if i < first && m.Role != winnow.RoleSystem {
			opening = maphash.Comparable(ts.seed, [2]uint64{opening, hashes[i]})
		}
	}
	t := ts.byOpening[opening]
	if first < len(hashes) {
		if known := ts.byReply[replyKey{opening, hashes[first]}]; known != nil {
			t = known
		} else {
			delete(ts.byOpening, opening)
		}
	}
	if t == nil {
		t = &thread{latest: e, hashes: hashes}
	} else if err := ts.extend(t, e, hashes, first); err != nil {
		return err
	}
	if first == len(hashes) {
		ts.byOpening[opening] = t
	}
	for i, m := range p.Messages {
		if m.Role == winnow.RoleAssistant {
			ts.byReply[replyKey{opening, hashes[i]}] = t
		}
	}
	return nil
}

// extend puts e in the place of t's latest request. Its first reply is at index first.
func (ts *threads) extend(t *thread, e *loggedRecord, hashes []uint64, first int) error {
	old := t.latest.body.Prompt.Messages
	isReply := func(m winnow.Message) bool { return m.Role == winnow.RoleAssistant }
	if from := slices.IndexFunc(old, isReply); from >= 0 && first < len(hashes) {
		if to := slices.Index(t.hashes, hashes[first]); to > from {
			messages := e.body.Prompt.Messages
			raw, err := e.body.Encode(slices.Concat(messages[:first], old[from:to], messages[first:]))
			if err != nil {
				return err
			}
			if e.body, err = e.body.Next(raw); err != nil {
				return err
			}
			hashes = slices.Concat(hashes[:first], t.hashes[from:to], hashes[first:])
		}
	}
	// The old request was abandoned if the new one lacks its last reply.
	why := earlierRequest
	for i, m := range slices.Backward(old) {
		if isReply(m) {
			if !slices.Contains(hashes, t.hashes[i]) {
				why = abandonedRequest
			}
			break
		}
	}
	ts.origin.leftOut[why]++
	t.latest.body, t.latest.superseded = nil, true
	t.latest, t.hashes = e, hashes
	return nil
}

// hash identifies a message by what it says. It ignores cache marks, which move from
// one request to the next, and reasoning, which a harness may strip from old replies.
func (ts *threads) hash(m winnow.Message) uint64 {
	sum := maphash.String(ts.seed, string(m.Role))
	for _, p := range m.Parts {
		if p.Kind == winnow.KindReasoning && len(m.Parts) > 1 {
			continue
		}
		for _, field := range []string{string(p.Kind), p.ID, p.Text, p.Signature} {
			sum = maphash.Comparable(ts.seed, [2]uint64{sum, maphash.String(ts.seed, field)})
		}
		for _, media := range p.Media {
			sum = maphash.Comparable(ts.seed, [2]uint64{sum, maphash.Comparable(ts.seed, media)})
		}
	}
	return sum
}

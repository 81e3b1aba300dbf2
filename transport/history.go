package transport

import (
	"hash/maphash"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// history is a decoded request, with hashes to find its conversation by. It never
// changes. The hashes only choose whose state to try: a [winnow.Conversation]
// checks for itself that a compaction belongs to the messages that it is given.
type history struct {
	route route
	body  *wire.Body
	bytes int
	// links has an entry for each message after the system prompt, which harnesses
	// put the date in.
	links []link
	// stem is how many links there are up to the end of the last reply, or all of
	// them if there is none. What follows it may be rewritten at the next request.
	stem int
}

// link holds the hash of a message, and that of the history up to and including it.
type link struct{ sum, chain uint64 }

var seed = maphash.MakeSeed()

// readHistory decodes a body. What it shares with prev, which may be any history
// or nil, is neither decoded nor hashed again.
func readHistory(data []byte, r route, classify func(int, winnow.Message) wire.Marks, prev *history) (*history, error) {
	h := &history{route: r, bytes: len(data)}
	var err error
	if prev != nil && prev.route == r {
		h.body, err = prev.body.Next(data)
	} else {
		prev = &history{body: &wire.Body{}}
		h.body, err = wire.Decode(data, &wire.Options{Format: r.format, Model: r.model, Classify: classify})
	}
	if err != nil {
		return nil, err
	}
	messages, before := afterSystem(h.body), afterSystem(prev.body)
	h.links, h.stem = make([]link, len(messages)), len(messages)
	var chain uint64
	for i := range messages {
		var l link
		if i < len(before) && messages[i].Data == before[i].Data {
			l = prev.links[i]
		} else {
			l.sum = sumOf(&messages[i])
		}
		if l.chain == 0 || chain != prev.chain(i) {
			l.chain = maphash.Comparable(seed, link{l.sum, chain})
		}
		h.links[i], chain = l, l.chain
		if messages[i].Role == winnow.RoleAssistant {
			h.stem = i + 1
		}
	}
	return h, nil
}

func afterSystem(b *wire.Body) []winnow.Message {
	messages := b.Prompt.Messages
	for len(messages) > 0 && messages[0].Role == winnow.RoleSystem {
		messages = messages[1:]
	}
	return messages
}

// sumOf hashes what the model reads of a message, which leaves out cache marks.
func sumOf(m *winnow.Message) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, m.Role)
	for i := range m.Parts {
		p := &m.Parts[i]
		maphash.WriteComparable(&h, [...]string{string(p.Kind), p.ID, p.Name, p.Text, p.Signature})
		for _, media := range p.Media {
			maphash.WriteComparable(&h, media)
		}
	}
	return h.Sum64()
}

// chain returns the hash of the first n links.
func (h *history) chain(n int) uint64 {
	if n == 0 {
		return 0
	}
	return h.links[n-1].chain
}

func (h *history) whole() uint64 { return h.chain(len(h.links)) }

// weight estimates the bytes that keeping h takes, with a conversation's caches
// for it: the body as it came, split up and decoded, and the records of its messages.
func (h *history) weight() int {
	if h == nil {
		return 0
	}
	return 4*h.bytes + 2048*len(h.body.Prompt.Messages)
}

// sample identifies a few bytes at one offset of a raw body.
type sample struct {
	scope scope
	hash  uint64
}

// samplesOf samples a body at offsets that double, the furthest first. The next
// request of a conversation has most of them in common with the last, which finds
// that one to decode against before anything is known of the body.
func samplesOf(s scope, data []byte) []sample {
	const width = 512
	var samples []sample
	for at := width; at+width <= len(data); at *= 2 {
		samples = append(samples, sample{s, maphash.Bytes(seed, data[at:at+width]) + uint64(at)})
	}
	slices.Reverse(samples)
	return samples
}

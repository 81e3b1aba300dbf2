package transport

import (
	"hash/maphash"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/identity"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/twin"
	"github.com/winnow/winnow/wire"
)

// history is a decoded request, with the hashes by which its conversation is found. It
// never changes. The hashes only choose whose state to try, since a [winnow.Conversation]
// checks for itself that a compaction belongs to the messages that it is given.
type history struct {
	route route
	body  *wire.Body
	bytes int
	chain identity.Chain
	// system is the number of leading system messages. They alone identify no conversation.
	system int
	// stem is the number of messages up to the end of the last reply, or all of them if
	// there is no reply. What follows the stem may be rewritten at the next request.
	stem int
}

// readHistory decodes a body. What the body shares with prev, which may be any history or
// nil, is neither decoded nor hashed again.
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
	messages, before := h.body.Prompt.Messages, prev.body.Prompt.Messages
	h.chain = prev.chain.Next(twin.Cast[[]llm.Message](messages), func(i int) bool {
		return messages[i].Data == before[i].Data && messages[i].Pinned == before[i].Pinned
	})
	h.system, h.stem = identity.SystemLen(twin.Cast[[]llm.Message](messages)), len(messages)
	for i := range slices.Backward(messages) {
		if messages[i].Role == winnow.RoleAssistant {
			h.stem = i + 1
			break
		}
	}
	return h, nil
}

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

var seed = maphash.MakeSeed()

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

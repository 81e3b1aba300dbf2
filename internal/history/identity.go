package history

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"

	"github.com/winnow/winnow/llm"
)

// This file tells histories apart by their content. Checkpoints use it to
// recognise the history that they were made from, and the transport uses it to find
// the conversation that a request belongs to.
//
// Hashes are saved with the state, so what goes into them is part of the stored format.

// Hash identifies a message, or a run of messages, by what a model reads in it.
type Hash [16]byte

// Then returns the hash of the run h followed by the message whose sum is next.
func (h Hash) Then(next Hash) Hash {
	var both [2 * len(h)]byte
	copy(both[:], h[:])
	copy(both[len(h):], next[:])
	sum := sha256.Sum256(both[:])
	return Hash(sum[:len(h)])
}

// Hasher computes the sums of messages, and reuses one buffer for all of them. The
// zero value is ready to use.
type Hasher struct{ buffer []byte }

// Sum hashes what the model reads of a message, together with its pins. It leaves
// out what a round trip through a provider's format may lose, such as the name on
// a result. It also leaves out an attachment, so that a message is the same with it as without.
func (h *Hasher) Sum(m *llm.Message) Hash {
	b := h.buffer[:0]
	add := func(fields ...string) {
		for _, f := range fields {
			b = append(binary.AppendUvarint(b, uint64(len(f))), f...)
		}
	}
	add(string(m.Role))
	for i := range OwnParts(m) {
		p := &m.Parts[i]
		add(string(p.Kind), p.ID, p.Text, p.Signature)
		if p.Kind != llm.KindResult {
			add(p.Name)
		}
		if m.Pinned || p.Pinned {
			add("pinned")
		}
		for _, media := range p.Media {
			add("data", media.Data, media.URL)
		}
	}
	h.buffer = b
	sum := sha256.Sum256(b)
	return Hash(sum[:len(Hash{})])
}

// Run returns the hash of a run of messages.
func (h *Hasher) Run(messages []llm.Message) Hash {
	var run Hash
	for i := range messages {
		run = run.Then(h.Sum(&messages[i]))
	}
	return run
}

// Chain holds the hash of every prefix of a history. The zero value is the chain of
// an empty history.
//
// The wording of the leading system messages is no part of those hashes. Harnesses
// put the date or the branch there, and a compaction passes it on as it is anyway.
type Chain struct {
	// The links of the first messages are in shared, which never changes, and those of the others in links.
	shared, links []link
}

// mostOwnLinks is how many links a chain may have beyond those that it shares with the one that it was made from.
const mostOwnLinks = 128

func (c Chain) at(i int) *link {
	if i < len(c.shared) {
		return &c.shared[i]
	}
	return &c.links[i-len(c.shared)]
}

// link holds the sum of one message, and the hash of the history up to and including it.
type link struct{ sum, prefix Hash }

// Len returns the number of messages in the history.
func (c Chain) Len() int { return len(c.shared) + len(c.links) }

// Sum returns the sum of the message with index i.
func (c Chain) Sum(i int) Hash { return c.at(i).sum }

// Prefix returns the hash of the first n messages.
func (c Chain) Prefix(n int) Hash {
	if n == 0 {
		return Hash{}
	}
	return c.at(n - 1).prefix
}

// Whole returns the hash of the whole history.
func (c Chain) Whole() Hash { return c.Prefix(c.Len()) }

// Starts reports whether the history starts with n messages whose hash is h.
func (c Chain) Starts(n int, h Hash) bool { return n <= c.Len() && c.Prefix(n) == h }

// Next returns the chain of another history, and leaves c as it is. A message for
// which same is true is known to equal the one that c has at its index, and is not
// hashed again.
func (c Chain) Next(messages []llm.Message, same func(i int) bool) Chain {
	known, kept := min(c.Len(), len(messages)), 0
	for kept < known && same(kept) {
		kept++
	}
	next := Chain{shared: c.shared[:min(kept, len(c.shared))]}
	if len(messages)-len(next.shared) > mostOwnLinks {
		next.shared = nil
	}
	next.links = make([]link, len(messages)-len(next.shared))
	var h Hasher
	for i := len(next.shared); i < len(messages); i++ {
		if i < kept || i < known && same(i) {
			*next.at(i) = *c.at(i)
		} else {
			next.at(i).sum = h.Sum(&messages[i])
		}
	}
	if next.relink(messages, kept); len(next.shared) == 0 {
		next.shared, next.links = next.links, nil
	}
	return next
}

// relink computes the hashes of the prefixes that end at index from or later.
func (c Chain) relink(messages []llm.Message, from int) {
	system := SystemLen(messages)
	for i := from; i < len(messages); i++ {
		sum := c.at(i).sum
		if i < system {
			sum = Hash{}
		}
		c.at(i).prefix = c.Prefix(i).Then(sum)
	}
}

// SystemLen returns the number of system messages with which a history starts.
func SystemLen(messages []llm.Message) int {
	n := 0
	for n < len(messages) && messages[n].Role == llm.RoleSystem {
		n++
	}
	return n
}

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("hash of the wrong length")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

package view

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Match is a caller's history with the compactions so far applied to it.
type Match struct {
	// At is the checkpoint in force. Base is the one whose view the caller's history
	// starts with. Either is a zero checkpoint if there is none.
	At, Base *Checkpoint
	// Stored is the checkpoint of the state that At stands for. The two differ if the history has shifted,
	// and At has been realigned to it.
	Stored *Checkpoint
	// Pruned says that At lacks pieces of Stored, because they quoted text that has left the history.
	Pruned bool
	// Gone says that the history lacks some of the messages that Stored replaces.
	Gone bool
	// Messages is the view of At followed by the later messages.
	Messages []llm.Message
}

// matcher finds the checkpoint that applies to a history. It remembers where it last found a checkpoint's
// quotes, which no answer depends on. The zero value is ready to use.
type matcher struct {
	checked *Checkpoint
	sources []source
}

// Find applies the newest checkpoint that the given messages agree with. The chain
// must be theirs, and the checkpoints must be in order, oldest first.
func (m *matcher) Find(given []llm.Message, chain history.Chain, checkpoints []*Checkpoint) Match {
	match := m.find(given, chain, checkpoints)
	if at := match.At; at.Detached {
		match.Messages = history.Detach(match.Messages, min(len(at.View)+at.Tail, len(match.Messages)))
	}
	return match
}

func (m *matcher) find(given []llm.Message, chain history.Chain, checkpoints []*Checkpoint) Match {
	none := &Checkpoint{}
	var trace history.Trace
	for i, c := range slices.Backward(checkpoints) {
		// The full history may start with c's view, or the view with the history that it
		// replaces. If the messages fit both, the longer of the two is meant.
		isView := c.isViewOf(given, chain)
		if chain.Starts(c.Len, c.Hash) && (!isView || c.Len >= len(c.View)) && m.holdsTail(c, given, chain) {
			if messages, ok := c.apply(NewInput(given, none)); ok {
				return Match{At: c, Stored: c, Base: none, Messages: messages}
			}
		}
		if isView {
			return Match{At: c, Stored: c, Base: c, Messages: given}
		}
		// The caller may hold an older view and never have seen c, either because it is
		// retrying or because c was made in the background.
		for _, base := range slices.Backward(checkpoints[:i]) {
			reaches := c.Len >= base.Len && c.Len-base.Len <= len(given)-len(base.View)
			if !reaches || !base.isViewOf(given, chain) || base.fullHash(chain, c.Len) != c.Hash {
				continue
			}
			if messages, ok := c.apply(NewInput(given, base)); ok {
				return Match{At: c, Stored: c, Base: base, Messages: messages}
			}
		}
		if len(c.Trace) == 0 {
			continue
		}
		if trace == nil {
			trace = history.TraceOf(given, chain)
		}
		shifted, gone := c.realigned(given, chain, trace)
		if shifted == nil {
			continue
		}
		// A checkpoint of an earlier release does not know what it quotes.
		ok, pruned := c.Sizes != nil || !gone, false
		if lost := m.lost(c, given, chain); ok && lost != nil {
			pruned, ok = without(shifted.View, lost)
		}
		if messages, applies := shifted.apply(NewInput(given, none)); ok && applies {
			return Match{At: shifted, Stored: c, Base: none, Pruned: pruned, Gone: gone, Messages: messages}
		}
	}
	return Match{At: none, Stored: none, Base: none, Messages: given}
}

// holdsTail reports whether a history that starts with the messages which c replaces also has whatever c
// quotes of the rest: the messages that followed those, and the speakers' names.
func (m *matcher) holdsTail(c *Checkpoint, given []llm.Message, chain history.Chain) bool {
	same := len(c.Trace) <= len(given) && (c.Names == 0 || c.Names == namesOf(given[:len(c.Trace)]))
	for i := c.Len; same && i < len(c.Trace); i++ {
		sum := chain.Sum(i)
		same = c.Trace[i].Sum == [8]byte(sum[:])
	}
	return len(c.Trace) == 0 || same && c.Sizes != nil || m.lost(c, given, chain) == nil
}

// isViewOf reports whether the given messages start with c's view.
func (c *Checkpoint) isViewOf(given []llm.Message, chain history.Chain) bool {
	if !chain.Starts(len(c.View), c.ViewHash) {
		return false
	}
	// The hash does not cover the system prompt, so its number of parts may differ.
	for i := range min(len(c.View), history.SystemLen(given)) {
		if n := len(c.View[i].Parts); n > 0 && n != len(given[i].Parts) {
			return false
		}
	}
	return true
}

// fullHash returns the hash of the first n messages of the full history, given the
// chain of messages that start with c's view.
func (c *Checkpoint) fullHash(chain history.Chain, n int) history.Hash {
	if c.Len == 0 {
		return chain.Prefix(n)
	}
	h := c.Hash
	for i := range n - c.Len {
		h = h.Then(chain.Sum(len(c.View) + i))
	}
	return h
}

// NothingNew reports whether the history has no more messages than when the
// checkpoint in force was made.
func (m Match) NothingNew() bool { return len(m.Messages) == len(m.At.View)+m.At.Tail }

// Since returns the messages that follow the first n of the full history, as far as
// the checkpoint in force has not replaced them.
func (m Match) Since(n int) []llm.Message {
	return m.Messages[min(len(m.At.View)+max(n-m.At.Len, 0), len(m.Messages)):]
}

package transport

import (
	"cmp"
	"container/list"
	"encoding/hex"
	"sync/atomic"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/identity"
)

// key locates a session by its id, or a session or snapshot by a history's hash.
type key struct {
	scope scope
	id    string
	chain identity.Hash
}

// session is a conversation, with what makes its next request cheap.
//
// One with no id is filed under the stem of its last request, and serves the next
// request that extends that. This may be a fork's. Nothing is lost by it, as each
// compaction also leaves a snapshot, from which the other side carries on.
type session struct {
	entry
	memory *memory
	// unsettled is the reply whose usage the next request must not go without.
	unsettled atomic.Pointer[reply]

	// The table's lock guards the rest.
	conversation *winnow.Conversation
	window       int
	last         *history
	samples      []sample
	// warm is its place among those that have a conversation, and cached is the
	// bytes that this and last take.
	warm   *list.Element
	cached int
	// base is the latest snapshot that its state includes, if any.
	base *snapshot
	// users counts the calls in progress.
	users int
}

// snapshot is the state of a conversation with no id, just after a compaction. It
// is filed under the whole history that was compacted, so only a request that has
// all that text already can start from it.
type snapshot struct {
	entry
	// length is the number of messages in that history.
	length  int
	state   []byte
	archive *archive
}

// acquire returns the session for a request, and its conversation. The caller
// must release it. h may be nil if the address has an id.
func (t *table) acquire(at address, h *history, samples []sample) (*session, *winnow.Conversation, error) {
	defer t.lock()()
	if t.closed {
		return nil, nil, ErrClosed
	}
	var s *session
	if at.id != "" {
		s = t.named(at)
	} else {
		s = t.nearest(at.scope, h)
	}
	if s.conversation == nil || h != nil && s.window != at.window {
		// The state is in the store, so a change of window takes only a new Conversation.
		conversation, err := at.open(s.memory)
		if err != nil {
			t.trim()
			return nil, nil, err
		}
		t.retire(s)
		s.conversation, s.window = conversation, at.window
	}
	if h != nil {
		s.last = h
		t.resample(s, samples)
	}
	s.users++
	return s, s.conversation, nil
}

// release ends a call. If that has compacted h, it leaves a snapshot.
func (t *table) release(s *session, h *history, compacted bool) {
	defer t.lock()()
	state, archive := s.memory.get()
	if compacted && s.key.id == "" && !t.closed {
		s.base = &snapshot{length: h.chain.Len(), state: state, archive: archive}
		t.addSnapshot(s.base, key{scope: s.key.scope, chain: h.chain.Whole()})
	}
	s.users--
	switch {
	case s.element != nil:
		t.touch(&s.entry, entryWeight+2*len(state)) // its own and its base's
		t.warmUp(s, conversationWeight+2*len(state)+s.last.weight())
	case s.users == 0:
		t.free(s)
	}
	t.trim()
}

// entryWeight and conversationWeight are the bytes that an empty one takes.
const entryWeight, conversationWeight = 512, 8 << 10

func (t *table) named(at address) *session {
	k := key{scope: at.scope, id: at.id}
	s := t.sessions[k]
	if s == nil {
		s = t.newSession()
		t.file(s, k)
	}
	return s
}

// nearest returns a session in the state of h's latest compaction.
func (t *table) nearest(scope scope, h *history) *session {
	var s *session
	for n := h.chain.Len(); n >= min(h.system+1, h.chain.Len()) && s == nil; n-- {
		s = t.sessions[key{scope: scope, chain: h.chain.Prefix(n)}]
	}
	// A call in progress is joined only by the same request, which then needs no
	// summary of its own.
	if s == nil || s.users > 0 && s.last.chain.Whole() != h.chain.Whole() {
		s = t.newSession()
	}
	t.file(s, key{scope: scope, chain: h.chain.Prefix(h.stem)})
	if s.users > 0 {
		return s
	}

	base, known := s.base, 0
	if base != nil && base.length <= h.chain.Len() && base.key.chain == h.chain.Prefix(base.length) {
		known = base.length
	} else {
		base = nil
	}
	for n := h.chain.Len(); n > known; n-- {
		if found := t.snapshots[key{scope: scope, chain: h.chain.Prefix(n)}]; found != nil {
			base = found
			break
		}
	}
	if base != s.base {
		t.rebase(s, base)
	}
	if base != nil && base.element != nil {
		t.touch(&base.entry, base.weight)
	}
	return s
}

// rebase puts a session in a snapshot's state, or with nil in the first state.
func (t *table) rebase(s *session, base *snapshot) {
	_, old := s.memory.get()
	if s.base = base; base == nil {
		s.memory.set(nil, t.newArchive())
	} else {
		base.archive.holders++
		s.memory.set(base.state, base.archive)
	}
	t.letGo(old)
}

// open makes the conversation at an address, with own for its store unless the
// harness has one for it.
func (at address) open(own *memory) (*winnow.Conversation, error) {
	o := &at.transport.opts
	opts := o.Conversation
	opts.ID = hex.EncodeToString(at.scope[:]) + "/" + at.id
	if opts.Store == nil || at.id == "" {
		opts.Store = own
	}
	if o.SummaryModel != "" && at.overHTTP {
		opts.Summarizers.Cheap = winnow.SummarizerFunc(at.transport.summarize)
		opts.Summarizers.Window = cmp.Or(opts.Summarizers.Window, min(at.transport.summaryWindow, at.window))
	}
	return winnow.New(at.window, o.Strategy, &opts)
}

package sessions

import (
	"container/list"
	"context"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/recall"
)

// kind says how a session is found.
type kind int

const (
	// A named session is found by its id.
	namedKind kind = iota
	// An unnamed session is filed under its last request, and serves the next request that carries on
	// from that one. This may be a fork's, in which case the other side carries on from a snapshot.
	unnamedKind
	// A snapshot is a copy of an unnamed session from just after a compaction. It stays filed under the
	// request that was compacted, and serves no request itself: new sessions start from it.
	snapshotKind
	kinds
)

// group is a set of sessions that may pass state to each other.
type group struct {
	scope Scope
	// name is set for a conversation with an id, and for the side calls that are made under that id.
	name *name
}

// session is a conversation's state, with the caches that make its next request cheap.
type session struct {
	kind  kind
	group group
	// memory holds the state. If the harness's store does that, it holds a copy.
	memory *memory
	// unsettled is the last reply, for as long as its usage has not been recorded.
	unsettled atomic.Pointer[Reply]

	// The table's lock guards the rest.

	// mark is what an unnamed session or a snapshot is filed under.
	mark *Mark
	// base is the latest snapshot that the state includes, if there is one.
	base *session
	// queued is the session's place in its queue, or nil once it has been removed.
	queued *list.Element
	// weight is the bytes of its state.
	weight int
	used   time.Time
	// users counts the leases that have not been released.
	users int

	// The caches can be made again from the state. warm is the session's place among those that have
	// any, and cached is their bytes.
	conversation *winnow.Conversation
	settings     Settings
	last         *Request
	warm         *list.Element
	cached       int
}

// Reply is a reply that is still being read.
type Reply struct {
	// Observe records the usage in what has been read so far.
	Observe func(context.Context)
}

// These are the bytes that an empty session, a name and an empty conversation take.
const sessionBytes, nameBytes, conversationBytes = 768, 1024, 8 << 10

// add puts a new session in the table, with a copy of another's state or, if that is nil, with none.
func (t *Table) add(k kind, g group, from *session) *session {
	s := &session{kind: k, group: g}
	switch {
	case from != nil:
		s.memory, s.base = &memory{shelf: from.memory.shelf.hold(), saved: from.memory.get()}, from.base
	case k == namedKind:
		s.memory = &memory{shelf: t.newShelf(t.namedArchives).hold()}
	default:
		s.memory = &memory{shelf: t.newShelf(t.unnamedArchives).hold()}
	}
	s.queued = t.queues[k].PushBack(s)
	t.touch(s)
	return s
}

// namedSession returns the session of a conversation that has an id.
func (t *Table) namedSession(n *name) *session {
	s := t.named[n.key]
	if s == nil {
		s = t.add(namedKind, group{n.key.scope, n}, nil)
		t.named[n.key] = s
	}
	return s
}

// unnamedSession returns a session in the state that r carries on from, and files it under r.
func (t *Table) unnamedSession(g group, r *Request) *session {
	s, habits, found := t.index.Find(g, r.history)
	switch {
	case !found:
		s = t.add(unnamedKind, g, nil)
	case s.kind == snapshotKind:
		snapshot := s
		s = t.add(unnamedKind, g, snapshot)
		s.base = snapshot
	case s.users > 0 && !r.history.Repeats(s.mark):
		// A call in progress is joined only by the same request, which then needs no summary of its own.
		s = t.add(unnamedKind, g, s)
	}
	t.file(s, r.history.Mark(habits))
	if s.base != nil {
		t.touch(s.base)
	}
	return s
}

// snapshot leaves a copy of a session that has just compacted r.
func (t *Table) snapshot(s *session, r *Request) {
	if s.base != nil && s.base.mark != nil && r.history.Repeats(s.base.mark) {
		t.remove(s.base) // The request was refused, and has been compacted further.
	}
	s.base = nil
	snapshot := t.add(snapshotKind, s.group, s)
	t.file(snapshot, s.mark.Fixed())
	t.weigh(snapshot)
	s.base = snapshot
}

// file puts a session in the index under a mark. With nil, it takes the session out.
func (t *Table) file(s *session, mark *Mark) {
	if s.mark != nil {
		t.index.Remove(s.group, s.mark)
	}
	if s.mark = mark; mark != nil {
		t.index.Add(s.group, mark, s)
	}
}

// touch records a use of a session, unless it has been removed.
func (t *Table) touch(s *session) {
	if s.queued != nil {
		s.used = time.Now()
		t.queues[s.kind].MoveToBack(s.queued)
	}
}

// weigh brings the bytes of a session's state up to date. A session that is too large for the whole
// bound is removed at once, so that it does not push all the others out first.
func (t *Table) weigh(s *session) {
	if s.queued == nil {
		return
	}
	weight := sessionBytes + s.memory.get().weight() + s.mark.Bytes()
	if n := s.group.name; n != nil {
		weight += nameBytes + 3*len(n.key.id)
	}
	t.queues[s.kind].weight += weight - s.weight
	if s.weight = weight; weight > t.config.share(stateShare) {
		t.remove(s)
	}
}

// remove takes a session out of the table. Any lease on it stays good.
func (t *Table) remove(s *session) {
	q := &t.queues[s.kind]
	q.Remove(s.queued)
	q.weight -= s.weight
	s.queued = nil
	if t.file(s, nil); s.kind == namedKind {
		delete(t.named, s.group.name.key)
	}
	if t.remember(s, nil); s.users == 0 {
		t.free(s)
	}
}

// free ends a session that is out of the table and out of use.
func (t *Table) free(s *session) {
	t.cool(s)
	s.memory.shelf.letGo()
	if s.kind == snapshotKind {
		s.memory.set(nil) // It may still be the base of a session.
	}
}

// warmUp records a use of a session's caches, and brings their bytes up to date. Caches that are too
// large for the whole bound are dropped at once, so that they do not push all the others out first.
func (t *Table) warmUp(s *session) {
	if s.warm == nil {
		s.warm = t.warm.PushBack(s)
	}
	t.warm.MoveToBack(s.warm)
	saved := s.memory.get()
	cached := conversationBytes + 2*saved.weight()
	if s.last != nil {
		cached += s.last.weight
	}
	if len(saved.notes) > 0 {
		cached += recall.MaxHeldBytes // It has compacted, and so it may have searched.
	}
	t.cached, s.cached = t.cached+cached-s.cached, cached
	if cached > t.config.share(cacheShare) && s.users == 0 {
		t.cool(s)
	}
}

// cool drops a session's caches.
func (t *Table) cool(s *session) {
	if s.warm != nil {
		t.warm.Remove(s.warm)
	}
	t.remember(s, nil)
	t.retire(s)
	s.unsettled.Store(nil)
	t.cached -= s.cached
	s.warm, s.cached = nil, 0
}

// retire takes a session's conversation away, to be closed.
func (t *Table) retire(s *session) {
	if s.conversation != nil {
		t.retired, s.conversation = append(t.retired, s.conversation), nil
	}
}

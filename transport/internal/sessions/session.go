package sessions

import (
	"container/list"
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/engine/state"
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
	// named is set for a conversation with an id, and for the side calls that are made under that id.
	named *named
}

// session is a conversation's state, with the caches that make its next request cheap.
type session struct {
	kind  kind
	group group
	// engine is nil in a snapshot, which has only the state.
	engine *engine.Conversation
	state  *state.State
	// archive is nil in a named session.
	archive *sharedArchive
	// unsettled is the last reply, for as long as its usage has not been recorded.
	unsettled atomic.Pointer[Reply]

	// The table's lock guards the rest.

	// mark is what an unnamed session or a snapshot is filed under.
	mark *mark
	// base is the latest snapshot that the state includes, if there is one.
	base *session
	// queued is the session's place in its queue, or nil once it has been removed.
	queued *list.Element
	// weight is the bytes of its state.
	weight int
	used   time.Time
	// users counts the leases that have not been released.
	users int

	// The caches are the engine's and the last request. warm is the session's place among those that
	// have any, and cached is their bytes.
	last   *Decoded
	warm   *list.Element
	cached int
}

// Reply is a reply that is still being read.
type Reply struct {
	// Observe records the usage in what has been read so far.
	Observe func(context.Context)
}

// sharedArchive names the archive of a conversation that has no id, and of its forks. A fork shares it
// so that it can read the originals of the stubs that it inherits. It can read nothing else there: a
// reference is the hash of a text, and recall keeps to the fork's own history and compactions.
type sharedArchive struct {
	id string
	// holders counts the sessions and snapshots that use it.
	holders int
}

// These are the bytes that an empty session, an empty conversation and its empty caches take.
const sessionBytes, conversationBytes, cacheBytes = 768, 3 << 10, 6 << 10

// add puts a new session in the table.
func (t *Table) add(s *session) *session {
	if s.archive != nil {
		s.archive.holders++
	}
	s.queued = t.queues[s.kind].PushBack(s)
	t.touch(s)
	return s
}

// namedSession returns the session of a conversation that has an id.
func (t *Table) namedSession(n *named) *session {
	if t.named[n.key] == nil {
		t.named[n.key] = t.add(&session{kind: namedKind, group: group{n.key.scope, n}, engine: n.engine})
	}
	return t.named[n.key]
}

// unnamedSession returns a session in the state that r carries on from, and files it under r.
func (t *Table) unnamedSession(g group, r *Decoded) (s *session, err error) {
	s, known := t.index.find(g, r.history)
	if s == nil {
		t.archivesMade++
		s = &session{kind: snapshotKind, state: &state.State{}, archive: &sharedArchive{id: strconv.Itoa(t.archivesMade)}}
	}
	// A call in progress is joined only by the same request, which then needs no summary of its own.
	if s.kind == snapshotKind || s.users > 0 && !r.history.repeats(s.mark) {
		if s, err = t.fork(g, s); err != nil {
			return nil, err
		}
	}
	t.index.file(s, r.history.mark(known))
	if s.base != nil {
		t.touch(s.base)
	}
	return s, nil
}

// fork returns a new session that starts from the state of another, or from a snapshot.
func (t *Table) fork(g group, from *session) (*session, error) {
	c, err := t.config.New(from.archive.id, t.unnamedArchives)
	if err != nil {
		return nil, err
	}
	c.Resume(from.current())
	s := &session{kind: unnamedKind, group: g, engine: c, archive: from.archive, base: from.base}
	if from.kind == snapshotKind && from.queued != nil {
		s.base = from
	}
	return t.add(s), nil
}

func (s *session) current() state.State {
	if s.engine == nil {
		return *s.state
	}
	return s.engine.Current()
}

// snapshot leaves a copy of a session that has just compacted r.
func (t *Table) snapshot(s *session, r *Decoded) {
	if s.base != nil && s.base.mark != nil && r.history.repeats(s.base.mark) {
		t.remove(s.base) // The request was refused, and has been compacted further.
	}
	s.base = t.add(&session{kind: snapshotKind, group: s.group, state: new(s.current()), archive: s.archive})
	t.index.file(s.base, s.mark)
	t.weigh(s.base)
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
	weight := s.current().Bytes()
	if s.kind == namedKind {
		weight = 2*weight + 3*len(s.group.named.key.id) // It is held as it was saved, too.
	}
	if weight += sessionBytes + markBytes; s.engine != nil {
		weight += conversationBytes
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
	if t.index.file(s, nil); s.kind == namedKind {
		delete(t.named, s.group.named.key)
	}
	if t.remember(s, nil); s.users == 0 {
		t.free(s)
	}
}

// free ends a session that is out of the table and out of use.
func (t *Table) free(s *session) {
	t.cool(s)
	s.state = nil // A snapshot may still be the base of a session.
	if s.archive != nil {
		if s.archive.holders--; s.archive.holders == 0 {
			_ = t.unnamedArchives.Delete(context.Background(), s.archive.id) // Memory cannot fail.
		}
	} else if t.config.Store == nil {
		t.afterUnlock = append(t.afterUnlock, func() { t.reduce(s.group.named) })
	}
}

// warmUp records a use of a session's caches, and brings their bytes up to date. Caches that are too
// large for the whole bound are dropped at once, so that they do not push all the others out first.
func (t *Table) warmUp(s *session) {
	if s.warm == nil {
		s.warm = t.warm.PushBack(s)
	}
	t.warm.MoveToBack(s.warm)
	cached := cacheBytes
	if s.last != nil {
		cached += s.last.weight
		if s.current().Commits > 0 {
			cached += s.last.weight / 2 // This is about what the index for recall takes.
		}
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
		s.engine.DropCaches()
	}
	t.remember(s, nil)
	s.unsettled.Store(nil)
	t.cached -= s.cached
	s.warm, s.cached = nil, 0
}

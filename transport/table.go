package transport

import (
	"container/list"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
)

// table holds all that a transport keeps between requests, within its bounds.
type table struct {
	maxSessions, maxWeight, maxCached int
	idle                              time.Duration
	archives                          *store.Memory

	mu        sync.Mutex
	sessions  map[key]*session
	snapshots map[key]*snapshot
	samples   map[sample]*session
	// order has every *session and *snapshot, the least recently used first.
	order  list.List
	weight int
	// warm has the sessions that hold caches, in the same order, and cached is their bytes.
	warm   list.List
	cached int
	// timer is set while there is anything to expire. It needs no goroutine.
	timer        *time.Timer
	archivesMade int
	// retired are to be closed once the lock is let go.
	retired []*winnow.Conversation
	closed  bool
}

// entry is a session's or a snapshot's place in the table.
type entry struct {
	key key
	// element is nil once it has been removed.
	element *list.Element
	weight  int // bytes
	used    time.Time
}

func newTable(o *Options) *table {
	quarter := max(o.MaxBytes/4, 1)
	return &table{
		maxSessions: o.MaxConversations, maxWeight: quarter, maxCached: 2 * quarter, idle: o.IdleTimeout,
		archives: store.NewMemory(quarter),
		sessions: map[key]*session{}, snapshots: map[key]*snapshot{}, samples: map[sample]*session{},
	}
}

// lock takes the lock and returns the function that lets it go.
func (t *table) lock() (unlock func()) {
	t.mu.Lock()
	return func() {
		retired := t.retired
		t.retired = nil
		t.mu.Unlock()
		for _, conversation := range retired {
			_ = conversation.Close() // only stops a run in the background
		}
	}
}

// previous returns the history that a body is most likely to extend, or nil.
func (t *table) previous(at address, samples []sample) *history {
	defer t.lock()()
	if at.id != "" {
		if s := t.sessions[key{scope: at.scope, id: at.id}]; s != nil {
			return s.last
		}
	}
	for _, sample := range samples {
		if s := t.samples[sample]; s != nil {
			return s.last
		}
	}
	return nil
}

func (t *table) resample(s *session, samples []sample) {
	for _, sample := range s.samples {
		if t.samples[sample] == s {
			delete(t.samples, sample)
		}
	}
	s.samples = samples
	for _, sample := range samples {
		t.samples[sample] = s
	}
}

func (t *table) newSession() *session {
	s := &session{memory: &memory{archives: t.archives, archive: t.newArchive()}}
	s.element = t.order.PushBack(s)
	return s
}

// file puts a session under a key, in place of any other.
func (t *table) file(s *session, k key) {
	if t.sessions[s.key] == s {
		delete(t.sessions, s.key)
	}
	if other := t.sessions[k]; other != nil {
		t.remove(&other.entry)
	}
	s.key, t.sessions[k] = k, s
	t.touch(&s.entry, s.weight)
}

func (t *table) addSnapshot(s *snapshot, k key) {
	s.archive.holders++
	if other := t.snapshots[k]; other != nil {
		t.remove(&other.entry)
	}
	s.key, s.element, t.snapshots[k] = k, t.order.PushBack(s), s
	t.touch(&s.entry, entryWeight+len(s.state))
}

// touch records a use of an entry, and its weight now.
func (t *table) touch(e *entry, weight int) {
	t.weight += weight - e.weight
	e.weight, e.used = weight, time.Now()
	t.order.MoveToBack(e.element)
}

func (t *table) remove(e *entry) {
	switch v := t.order.Remove(e.element).(type) {
	case *snapshot:
		delete(t.snapshots, e.key)
		t.letGo(v.archive)
	case *session:
		delete(t.sessions, e.key)
		t.resample(v, nil)
		if v.users == 0 {
			t.free(v)
		}
	}
	e.element, t.weight = nil, t.weight-e.weight
}

// free ends a session that is out of the table and out of use.
func (t *table) free(s *session) {
	_, archive := s.memory.get()
	t.letGo(archive)
	t.cool(s)
}

// warmUp records a use of a session's caches, and their bytes now.
func (t *table) warmUp(s *session, cached int) {
	if s.warm == nil {
		s.warm = t.warm.PushBack(s)
	}
	t.warm.MoveToBack(s.warm)
	t.cached, s.cached = t.cached+cached-s.cached, cached
}

// cool drops all of a session but its state, from which the rest can be made again.
func (t *table) cool(s *session) {
	if s.warm != nil {
		t.warm.Remove(s.warm)
	}
	t.resample(s, nil)
	t.retire(s)
	s.unsettled.Store(nil)
	t.cached -= s.cached
	s.conversation, s.last, s.warm, s.cached = nil, nil, nil, 0
}

func (t *table) retire(s *session) {
	if s.conversation != nil {
		t.retired = append(t.retired, s.conversation)
	}
}

func (t *table) newArchive() *archive {
	t.archivesMade++
	return &archive{id: strconv.Itoa(t.archivesMade), holders: 1}
}

func (t *table) letGo(a *archive) {
	if a.holders--; a.holders == 0 {
		_ = t.archives.Delete(context.Background(), a.id) // memory cannot fail
	}
}

// trim evicts what is idle or over the bounds, and sets the timer for the rest.
func (t *table) trim() {
	for next := t.warm.Front(); next != nil && t.cached > t.maxCached; {
		s, _ := next.Value.(*session)
		if next = next.Next(); s.users == 0 {
			t.cool(s)
		}
	}
	for next := t.order.Front(); next != nil; {
		var e *entry
		busy := false
		switch v := next.Value.(type) {
		case *snapshot:
			e = &v.entry
		case *session:
			e, busy = &v.entry, v.users > 0
		}
		next = next.Next()
		left := t.idle - time.Since(e.used)
		switch {
		case busy: // its release trims again
		case left <= 0 || t.weight > t.maxWeight || len(t.sessions) > t.maxSessions:
			t.remove(e)
		default:
			if t.timer == nil {
				t.timer = time.AfterFunc(left, t.expire)
			}
			return
		}
	}
}

func (t *table) expire() {
	defer t.lock()()
	t.timer = nil
	t.trim()
}

func (t *table) close() {
	defer t.lock()()
	t.closed = true
	if t.timer != nil {
		t.timer.Stop()
	}
	for _, s := range t.sessions {
		t.remove(&s.entry)
	}
	for _, s := range t.snapshots {
		t.remove(&s.entry)
	}
}

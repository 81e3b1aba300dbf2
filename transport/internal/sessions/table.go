// Package sessions holds all that a transport keeps between requests, within its bounds, and brings
// each request to its conversation.
//
// A conversation with an id is found by that id. Its state is in the harness's store if there is
// one, and otherwise in memory. A conversation with no id is found by its history, and is always in
// memory.
//
// Start with lease.go, which shows what happens to one request.
package sessions

import (
	"container/list"
	"context"
	"strconv"
	"sync"
	"time"
	"weak"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine"
)

// Config holds a table's settings, with their defaults filled in.
type Config struct {
	// MaxConversations, MaxBytes and IdleTimeout are as transport.Options describes them.
	MaxConversations, MaxBytes int
	IdleTimeout                time.Duration
	// Store keeps the conversations that have an id. It may be nil.
	Store winnow.Store
	// NamesCallers says that callers over HTTP may be known by name.
	NamesCallers bool
	// New makes a conversation. It must do no I/O.
	New func(id string, store winnow.Store) (*engine.Conversation, error)
}

// Table holds the sessions of one transport. It is safe for concurrent use.
type Table struct {
	config Config
	// store keeps the conversations that have an id. The others have their archives apart, in
	// unnamedArchives, so that they cannot push those out.
	store, unnamedArchives winnow.Store

	mu sync.Mutex
	// live finds the conversation that is stored under a key, and joined finds the one that a key's
	// credentials have joined.
	live, joined names
	// host is that of the latest request over HTTP.
	host    Host
	named   map[key]*session
	index   index
	samples map[sample]*session
	queues  [kinds]queue
	// warm lists the sessions that hold caches, the least recently used first, and cached is their bytes.
	warm   list.List
	cached int
	// timer is set while there is anything to expire. It needs no goroutine.
	timer        *time.Timer
	archivesMade int
	// afterUnlock is the work that has to wait until the lock has been let go.
	afterUnlock []func()
	closed      bool
}

// names finds conversations that are in use, and does not keep them alive.
type names map[key]weak.Pointer[named]

// queue lists the sessions of one kind, the least recently used first.
type queue struct {
	list.List
	// weight is the bytes of their state.
	weight int
}

// These are the shares of MaxBytes, in eighths.
const cacheShare, stateShare, namedArchiveShare, unnamedArchiveShare = 3, 2, 2, 1

func (c *Config) share(eighths int) int { return max(c.MaxBytes/8*eighths, 1) }

// NewTable returns an empty table.
func NewTable(config Config) *Table {
	memory := func(eighths int) winnow.Store {
		return archive.Private{Memory: archive.NewMemory(config.share(eighths))}
	}
	t := &Table{
		config: config, store: config.Store, unnamedArchives: memory(unnamedArchiveShare),
		live: names{}, joined: names{}, named: map[key]*session{}, samples: map[sample]*session{}, index: index{},
	}
	if t.store == nil {
		t.store = memory(namedArchiveShare)
	}
	return t
}

// lock takes the lock, and returns the function that lets it go.
func (t *Table) lock() (unlock func()) {
	t.mu.Lock()
	return func() {
		waiting := t.afterUnlock
		t.afterUnlock = nil
		t.mu.Unlock()
		for _, work := range waiting {
			work()
		}
	}
}

// trim evicts what is idle or past a bound, and sets the timer for the rest. It leaves a session
// that is in use, since the end of that use trims again.
//
// To make room it takes from the kind of session that holds the most. So each kind may use all the
// room while the others do not need it, and none can take another's fair share.
func (t *Table) trim() {
	for t.cached > t.config.share(cacheShare) {
		s := oldestUnused(&t.warm)
		if s == nil {
			break
		}
		t.cool(s)
	}
	named, unnamed := &t.queues[namedKind], &t.queues[unnamedKind]
	for named.Len()+unnamed.Len() > t.config.MaxConversations {
		if !t.evict(t.queues[:snapshotKind], (*queue).Len) {
			break
		}
	}
	for t.weight() > t.config.share(stateShare) {
		if !t.evict(t.queues[:], func(q *queue) int { return q.weight }) {
			break
		}
	}

	var next *session
	for i := range t.queues {
		s := oldestUnused(&t.queues[i].List)
		for ; s != nil && time.Since(s.used) >= t.config.IdleTimeout; s = oldestUnused(&t.queues[i].List) {
			t.remove(s)
		}
		if s != nil && (next == nil || s.used.Before(next.used)) {
			next = s
		}
	}
	if next != nil && t.timer == nil {
		t.timer = time.AfterFunc(t.config.IdleTimeout-time.Since(next.used), t.expire)
	}
}

// evict removes a session from the largest of the queues, and reports whether there was one to remove.
func (t *Table) evict(queues []queue, size func(*queue) int) bool {
	largest := &queues[0]
	for i := range queues {
		if size(&queues[i]) >= size(largest) {
			largest = &queues[i]
		}
	}
	s := oldestUnused(&largest.List)
	if s == nil {
		return false
	}
	// The snapshots that were last used before a session are its own, or older still.
	for snapshots := &t.queues[snapshotKind].List; s.kind == unnamedKind; {
		old := oldestUnused(snapshots)
		if old == nil || old.used.After(s.used) {
			break
		}
		t.remove(old)
	}
	t.remove(s)
	return true
}

func oldestUnused(sessions *list.List) *session {
	for e := sessions.Front(); e != nil; e = e.Next() {
		if s, _ := e.Value.(*session); s.users == 0 {
			return s
		}
	}
	return nil
}

func (t *Table) weight() (bytes int) {
	for i := range t.queues {
		bytes += t.queues[i].weight
	}
	return bytes
}

func (t *Table) expire() {
	defer t.lock()()
	t.timer = nil
	t.trim()
}

// removeIf removes the sessions for which gone is true.
func (t *Table) removeIf(gone func(*session) bool) {
	for i := range t.queues {
		for e := t.queues[i].Front(); e != nil; {
			s, _ := e.Value.(*session)
			if e = e.Next(); gone(s) {
				t.remove(s)
			}
		}
	}
}

// Close lets go of everything. Leases that have been taken stay good, and no others are given.
func (t *Table) Close() {
	defer t.lock()()
	t.closed = true
	if t.timer != nil {
		t.timer.Stop()
	}
	t.removeIf(func(*session) bool { return true })
}

// Held is what a table has in memory.
type Held struct {
	Sessions, Snapshots, Samples, Archived int
	// Stored is the number of states in the store.
	Stored int
	// StateBytes and CacheBytes are the table's own estimates.
	StateBytes, CacheBytes int
}

// Held counts what the table has in memory. It is slow, and is meant for tests.
func (t *Table) Held() Held {
	defer t.lock()()
	h := Held{
		Sessions: t.queues[namedKind].Len() + t.queues[unnamedKind].Len(), Snapshots: t.queues[snapshotKind].Len(),
		Samples: len(t.samples), StateBytes: t.weight(), CacheBytes: t.cached,
	}
	ids, _ := t.store.List(context.Background(), "")
	h.Stored = len(ids)
	for id := range t.archivesMade {
		refs, _ := t.unnamedArchives.Refs(context.Background(), strconv.Itoa(id+1)) // Memory cannot fail.
		h.Archived += len(refs)
	}
	return h
}

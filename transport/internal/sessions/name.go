package sessions

import (
	"runtime"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/winnow/winnow"
)

// name is what all the users of a conversation with an id share, from its first use until it is
// deleted. It outlives the session for as long as anything could still write to the conversation,
// such as a reply that is being read or a Conversation that the harness has kept.
type name struct {
	key    key
	caller string
	// home is nil if the conversation is kept in memory.
	home *home

	mu    sync.Mutex
	cast  Cast
	model *Model
	// deleted says that no write may start any more, and erased that the store has been cleared too.
	deleted, erased bool
	// writes counts the writes in progress.
	writes sync.WaitGroup
}

// names finds the name that a key has now. It does not keep a name alive.
type names struct {
	mu    sync.Mutex
	byKey map[key]weak.Pointer[name]
	// erasing has a channel for each key that is being cleared from the store, which is closed at the end.
	erasing map[key]chan struct{}
}

func newNames() *names {
	return &names{byKey: map[key]weak.Pointer[name]{}, erasing: map[key]chan struct{}{}}
}

// nameOf returns the name that a key has now, and gives it one if need be.
func (t *Table) nameOf(k key, caller string) *name {
	t.names.mu.Lock()
	defer t.names.mu.Unlock()
	return t.nameOfLocked(k, caller)
}

func (t *Table) nameOfLocked(k key, caller string) *name {
	all := t.names
	n := all.byKey[k].Value()
	if n == nil {
		k.id = strings.Clone(k.id)
		n = &name{key: k, caller: strings.Clone(caller)}
		if t.config.Store != nil {
			n.home = newHome(t, k, n.caller, all.erasing[k])
		}
		all.byKey[k] = weak.Make(n)
		runtime.AddCleanup(n, all.forget, k)
	}
	return n
}

func (all *names) forget(k key) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey[k].Value() == nil {
		delete(all.byKey, k)
	}
}

func (n *name) hasSpoken() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, known := n.cast.Role()
	return known
}

func (n *name) recall(role Role) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cast.Recall(role)
}

// admit reports whether a request is the conversation's own. If it is, it also returns its role.
func (n *name) admit(h *History, model Model, turn uint64) (role Role, own bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if own = n.cast.Admit(h, turn, time.Now()); own {
		role, _ = n.cast.Role()
		n.model = &model
	}
	return role, own
}

// lastModel returns the model of the last request that this process has seen, if there was one.
func (n *name) lastModel() (Model, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.model == nil {
		return Model{}, false
	}
	return *n.model, true
}

func (n *name) isDeleted() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.deleted
}

// write runs f, unless the conversation has been deleted. A deletion waits for f to return.
func (n *name) write(f func() error) error {
	n.mu.Lock()
	if n.deleted {
		n.mu.Unlock()
		return winnow.ErrDeleted
	}
	n.writes.Add(1)
	n.mu.Unlock()
	defer n.writes.Done()
	return f()
}

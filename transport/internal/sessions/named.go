package sessions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine"
)

// named is a conversation that has an id. It outlives its session for as long as anything still uses
// it, such as a reply that is being read, so a key never has two in one process.
type named struct {
	key    key
	caller string
	engine *engine.Conversation

	// opened says that the stored conversation has been read, and moved from any older key.
	opened atomic.Bool
	// used says that this process has placed a request in it.
	used atomic.Bool
	// listed is the hour in which its entry in the directory was last renewed.
	listed atomic.Int64
	// deleted says that a deletion has begun, ended that it is over, and erased that it has succeeded.
	deleted, ended, erased atomic.Bool

	mu     sync.Mutex
	filter sideFilter
}

// find returns the conversation at an address that has an id, and makes it if need be. It looks first in
// joined, which may be nil. It does no I/O.
func (t *Table) find(at Address, joined names) (*named, error) {
	defer t.lock()()
	if t.closed {
		return nil, ErrClosed
	}
	for _, all := range []names{joined, t.live} {
		if n := all[at.key()].Value(); n != nil && !n.ended.Load() {
			return n, nil
		}
	}
	n := &named{key: key{at.Scope, strings.Clone(at.ID)}, caller: strings.Clone(at.Caller)}
	var err error
	if n.engine, err = t.config.New(n.key.String(), t.store); err != nil {
		return nil, err
	}
	n.engine.WrapDelete(func(ctx context.Context, erase func(context.Context) error) error { return t.delete(ctx, n, erase) })
	t.enter(t.live, n.key, n)
	return n, nil
}

// join makes a key reach n, for as long as that is in use.
func (t *Table) join(k key, n *named) {
	defer t.lock()()
	if t.joined[k].Value() != n {
		t.enter(t.joined, key{k.scope, n.key.id}, n)
	}
}

func (t *Table) enter(all names, k key, n *named) {
	all[k] = weak.Make(n)
	runtime.AddCleanup(n, func(k key) {
		defer t.lock()()
		if all[k].Value() == nil {
			delete(all, k)
		}
	}, k)
}

// open prepares a conversation for its first use in this process. It learns the mark of its last
// request, which tells a side call from the conversation's own after a restart.
func (t *Table) open(ctx context.Context, n *named, host Host) error {
	if n.opened.Load() {
		return nil
	}
	s, err := n.engine.State(ctx)
	label := []byte(s.Label)
	if err == nil && s.Label == "" && t.config.Store != nil {
		label, err = t.upgrade(ctx, n, host)
	}
	if err != nil && !errors.Is(err, winnow.ErrState) {
		return err
	}
	var last mark
	if json.Unmarshal(label, &last) == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.filter.main = cmp.Or(n.filter.main, &last)
	}
	n.opened.Store(len(label) > 0 || host != Host{} || n.caller == "")
	return nil
}

// admit reports whether a request is the conversation's own. If so, it returns the label to save with it.
func (n *named) admit(h *hashedHistory, turn uint64) (label string, own bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.used.Store(true)
	if !n.filter.admit(h, turn, time.Now()) {
		return "", false
	}
	data, _ := json.Marshal(n.filter.main) // Numbers and booleans always encode.
	return string(data), true
}

// goesOnIn reports whether h has the history of the conversation's last request, or a branch of it.
func (n *named) goesOnIn(h *hashedHistory) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	main := n.filter.main
	return main != nil && main.Replies > 0 && (h.first() == main.First && roleOf(h.prompt) == main.role || h.stepOf(main) >= 0)
}

// reduce frees a conversation that is kept in memory, but for its pinned notes and its settings.
func (t *Table) reduce(n *named) {
	if !n.deleted.Load() && !n.engine.Evict() && n.listed.Swap(0) != 0 {
		_ = t.editDirectory(context.Background(), n.key.id, func(d *directory) { d.remove(n.key.scope) }) // Memory cannot fail.
	}
}

// Open returns the conversation at an address that has an id.
func (t *Table) Open(ctx context.Context, at Address) (*engine.Conversation, error) {
	n, err := t.resolve(ctx, at, nil)
	if err != nil {
		return nil, err
	}
	t.keep(n)
	return n.engine, nil
}

// keep gives a conversation a session, unless it has been deleted or the table closed.
func (t *Table) keep(n *named) {
	if s, err := t.acquire(Place{group: group{n.key.scope, n}, own: true}, nil); err == nil {
		(&Lease{table: t, session: s}).Release(false)
	}
}

// Delete deletes the conversation at an address that has an id.
func (t *Table) Delete(ctx context.Context, at Address) error {
	n, err := t.find(at, nil)
	if at.ByCredentials {
		n, err = t.resolve(ctx, at, nil)
	}
	if err != nil {
		return err
	}
	return n.engine.Delete(ctx)
}

// delete adds the table's share to the deletion of a conversation, which erase carries out. It frees the
// key for another conversation whether or not it succeeds.
func (t *Table) delete(ctx context.Context, n *named, erase func(context.Context) error) error {
	if n.erased.Load() {
		return nil
	}
	if n.deleted.Swap(true) {
		// An earlier attempt has failed, and the key's new conversation has what that left behind.
		if next, _ := t.find(n.address(), nil); next != nil && next != n {
			return next.engine.Delete(ctx)
		}
	}
	defer t.end(n)
	for _, side := range t.dismiss(func(g group) bool { return g.named == n }) {
		_ = side.Delete(ctx) // This cancels its summary. It is in memory, which cannot fail.
	}
	err := errors.Join(t.deleteOlder(ctx, n), erase(ctx))
	n.erased.Store(err == nil)
	return err
}

// end frees the key of a conversation whose deletion is over. The key's next conversation is made at once if it
// has to know of side calls that may still be going on, or if its eviction has to clear a tombstone from memory.
func (t *Table) end(n *named) {
	n.ended.Store(true)
	n.mu.Lock()
	sides := slices.Concat(n.filter.sides, n.filter.deleted)
	n.mu.Unlock()
	if len(sides) == 0 && t.config.Store != nil {
		return
	}
	if next, err := t.find(n.address(), nil); err == nil {
		next.mu.Lock()
		next.filter.deleted = sides[:min(len(sides), mostSideLines)]
		next.mu.Unlock()
		next.listed.CompareAndSwap(0, n.listed.Load())
		t.keep(next)
	}
}

func (n *named) address() Address { return Address{Scope: n.key.scope, ID: n.key.id, Caller: n.caller} }

// dismiss removes the sessions of some groups, and returns those of their conversations that have no id.
func (t *Table) dismiss(of func(group) bool) (unnamed []*engine.Conversation) {
	defer t.lock()()
	t.removeIf(func(s *session) bool {
		if of(s.group) && s.kind == unnamedKind {
			unnamed = append(unnamed, s.engine)
		}
		return of(s.group)
	})
	return unnamed
}

// gone returns [winnow.ErrDeleted] if n is a conversation whose deletion has begun.
func (n *named) gone() error {
	if n != nil && n.deleted.Load() {
		return winnow.ErrDeleted
	}
	return nil
}

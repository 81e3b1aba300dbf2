package sessions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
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
	// deleted says that a deletion has begun, and erased that one has succeeded.
	deleted, erased atomic.Bool

	mu     sync.Mutex
	filter sideFilter
}

// find returns the conversation at an address that has an id, and makes it if need be. It does no I/O.
func (t *Table) find(at Address) (*named, error) {
	defer t.lock()()
	if t.closed {
		return nil, ErrClosed
	}
	if n := t.live[at.key()].Value(); n != nil {
		return n, nil
	}
	n := &named{key: key{at.Scope, strings.Clone(at.ID)}, caller: strings.Clone(at.Caller)}
	var err error
	if n.engine, err = t.config.New(n.key.String(), t.store); err != nil {
		return nil, err
	}
	n.engine.WrapDelete(func(ctx context.Context, erase func(context.Context) error) error { return t.delete(ctx, n, erase) })
	t.live[n.key] = weak.Make(n)
	runtime.AddCleanup(n, t.forget, n.key)
	return n, nil
}

func (t *Table) forget(k key) {
	defer t.lock()()
	if t.live[k].Value() == nil {
		delete(t.live, k)
	}
}

// open prepares a conversation for its first use in this process. It learns the mark of its last
// request, which tells a side call from the conversation's own after a restart.
func (t *Table) open(ctx context.Context, n *named, host Host) error {
	if n.opened.Load() || t.config.Store == nil {
		return nil
	}
	s, err := n.engine.State(ctx)
	label := []byte(s.Label)
	if err == nil && s.Label == "" {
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
	if !n.filter.admit(h, turn, time.Now()) {
		return "", false
	}
	data, _ := json.Marshal(n.filter.main) // Numbers and booleans always encode.
	return string(data), true
}

// Open returns the conversation at an address that has an id.
func (t *Table) Open(ctx context.Context, at Address) (*engine.Conversation, error) {
	n, err := t.find(at)
	if err == nil {
		err = t.open(ctx, n, t.hostFor(at))
	}
	if err != nil {
		return nil, err
	}
	if l, err := t.Acquire(ctx, Place{group: group{at.Scope, n}, own: true}, nil); err == nil {
		l.Release(false)
	}
	return n.engine, nil
}

// Delete deletes the conversation at an address that has an id.
func (t *Table) Delete(ctx context.Context, at Address) error {
	n, err := t.find(at)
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
		if next, _ := t.find(Address{Scope: n.key.scope, ID: n.key.id, Caller: n.caller}); next != nil && next != n {
			return next.engine.Delete(ctx)
		}
	}
	defer func() {
		defer t.lock()()
		if t.live[n.key].Value() == n {
			delete(t.live, n.key)
		}
	}()
	for _, side := range t.dismiss(n) {
		_ = side.Delete(ctx) // This cancels its summary. It is in memory, which cannot fail.
	}
	err := errors.Join(t.deleteOlder(ctx, n), erase(ctx))
	n.erased.Store(err == nil)
	return err
}

// dismiss removes the sessions of a conversation, and returns the conversations of its side calls.
func (t *Table) dismiss(n *named) (sides []*engine.Conversation) {
	defer t.lock()()
	t.removeIf(func(s *session) bool {
		if s.group.named == n && s.kind == unnamedKind {
			sides = append(sides, s.engine)
		}
		return s.group.named == n
	})
	return sides
}

// gone returns [winnow.ErrDeleted] if n is a conversation whose deletion has begun.
func (n *named) gone() error {
	if n != nil && n.deleted.Load() {
		return winnow.ErrDeleted
	}
	return nil
}

package sessions

import (
	"context"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
)

// Delete deletes the conversation at an address that has an id.
func (t *Table) Delete(ctx context.Context, at Address) error {
	closed := func() bool {
		defer t.lock()()
		return t.closed
	}
	if closed() {
		return ErrClosed
	}
	return t.delete(ctx, t.nameOf(at.key(), at.Caller))
}

// delete ends a conversation and clears it from the store. If an earlier attempt has failed, the id may
// have been used again since, with what that attempt left behind. That conversation is then deleted.
func (t *Table) delete(ctx context.Context, asked *name) error {
	asked.mu.Lock()
	erased := asked.erased
	asked.mu.Unlock()
	if erased {
		return nil
	}
	n, finish := t.end(asked)
	t.dismiss(n)

	outcome := make(chan error, 1)
	go func() {
		err := n.erase(ctx)
		asked.mu.Lock()
		asked.erased = asked.erased || err == nil
		asked.mu.Unlock()
		finish()
		outcome <- err
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// end stops all writes under the name that asked's key has now, and frees the key for another
// conversation. That one cannot reach the store until finish has been called.
func (t *Table) end(asked *name) (n *name, finish func()) {
	all, k, done := t.names, asked.key, make(chan struct{})
	all.mu.Lock()
	defer all.mu.Unlock()
	n = t.nameOfLocked(k, asked.caller)
	n.mu.Lock()
	n.deleted = true
	n.mu.Unlock()
	delete(all.byKey, k)
	all.erasing[k] = done
	return n, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if close(done); all.erasing[k] == done {
			delete(all.erasing, k)
		}
	}
}

// dismissedKey marks the context of a deletion that the table is carrying out already.
type dismissedKey struct{}

// dismiss removes the sessions of a deleted conversation and of its side calls, and cancels their work.
func (t *Table) dismiss(n *name) {
	var open []*winnow.Conversation
	unlock := t.lock()
	t.removeIf(func(s *session) bool {
		if s.group.name == n && s.conversation != nil {
			open, s.conversation = append(open, s.conversation), nil
		}
		return s.group.name == n
	})
	unlock()
	// With a context that has ended, Delete cancels what is in progress and waits for nothing.
	ended, cancel := context.WithCancel(context.WithValue(context.Background(), dismissedKey{}, true))
	cancel()
	for _, conversation := range open {
		_ = conversation.Delete(ended)
	}
}

// erase waits for the writes in progress under a deleted name, and then clears the store.
func (n *name) erase(ctx context.Context) (err error) {
	n.writes.Wait()
	if n.home != nil {
		err = contain.Call("the store", func() error { return n.home.erase(ctx) })
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.erased = err == nil
	return err
}

// guarded is the store of a conversation that has an id. Once that conversation has been deleted, it
// refuses everything, so that the next conversation with the id is out of its reach.
type guarded struct {
	winnow.Store
	table   *Table
	session *session
}

func (g *guarded) name() *name { return g.session.group.name }

func (g *guarded) Load(ctx context.Context, id string) ([]byte, error) {
	if g.name().isDeleted() {
		return nil, winnow.ErrDeleted
	}
	return g.Store.Load(ctx, id)
}

func (g *guarded) Get(ctx context.Context, id, ref string) (string, error) {
	if g.name().isDeleted() {
		return "", winnow.ErrDeleted
	}
	return g.Store.Get(ctx, id, ref)
}

func (g *guarded) Refs(ctx context.Context, id string) ([]string, error) {
	if g.name().isDeleted() {
		return nil, winnow.ErrDeleted
	}
	return g.Store.Refs(ctx, id)
}

func (g *guarded) Put(ctx context.Context, id string, texts map[string]string) error {
	return g.name().write(func() error { return g.Store.Put(ctx, id, texts) })
}

func (g *guarded) Remove(ctx context.Context, id string, refs []string) error {
	return g.name().write(func() error { return g.Store.Remove(ctx, id, refs) })
}

func (g *guarded) Swap(ctx context.Context, id string, old, next []byte) error {
	err := g.name().write(func() error { return g.Store.Swap(ctx, id, old, next) })
	// A pin makes the state grow outside any lease. The next lease trims the table.
	g.table.mu.Lock()
	defer g.table.mu.Unlock()
	g.table.weigh(g.session)
	return err
}

func (g *guarded) Delete(ctx context.Context, _ string) error {
	if ctx.Value(dismissedKey{}) != nil {
		return nil
	}
	return g.table.delete(ctx, g.name())
}

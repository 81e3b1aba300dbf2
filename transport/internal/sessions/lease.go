package sessions

import (
	"context"
	"errors"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine"
)

// ErrClosed says that the table has been closed.
var ErrClosed = errors.New("transport: closed")

// Place is where a request is served: in a conversation that has an id, or among those that have none.
type Place struct {
	group group
	own   bool
	// Label is to be saved with the state of a conversation that has an id.
	Label string
	// Warning, unless it is nil, says why this may not be the place that the request was meant for.
	Warning error
}

// Named reports whether the request is served by a conversation that has an id.
func (p Place) Named() bool { return p.own }

// Aside returns the place of the side calls that are made under the same id.
func (p Place) Aside() Place { return Place{group: p.group} }

// Place decides where a request is served. Requests that were made with the same context must have
// the same turn. It may read the store, and gives that only a share of the time that ctx allows.
func (t *Table) Place(ctx context.Context, at Address, r *Decoded, turn uint64) (Place, error) {
	if at.ID == "" {
		t.hostFor(at)
		return Place{group: group{scope: at.Scope}}, nil
	}
	n, err := t.resolve(archive.Hurry(ctx), at, r.history)
	switch {
	case n == nil:
		return Place{}, err
	case errors.Is(err, winnow.ErrDeleted):
		return Place{group: group{scope: at.Scope}, Warning: err}, nil
	}
	p := Place{group: group{n.key.scope, n}}
	if p.Label, p.own = n.admit(r.history, turn); err != nil {
		p.Label = "" // A label would say that the conversation's key is settled.
		p.Warning = fmt.Errorf("transport: pinned notes and settings may be missing from this request: %w", err)
		n.listed.Store(0)
	}
	return p, nil
}

// Lease is the use of a session for one request.
type Lease struct {
	Conversation *engine.Conversation

	table   *Table
	session *session
	request *Decoded
}

// Alone returns a released lease on a conversation that is in no table.
func Alone(c *engine.Conversation) *Lease { return &Lease{Conversation: c, session: &session{}} }

// Acquire returns the lease on a request's session. The caller must release it. If the conversation
// has been deleted since the request was placed, the error is [winnow.ErrDeleted].
func (t *Table) Acquire(ctx context.Context, p Place, r *Decoded) (*Lease, error) {
	s, err := t.acquire(p, r)
	if err != nil {
		return nil, err
	}
	if reply := s.unsettled.Swap(nil); reply != nil {
		reply.Observe(ctx)
	}
	return &Lease{s.engine, t, s, r}, nil
}

// acquire takes a nil request for a conversation that is only being opened.
func (t *Table) acquire(p Place, r *Decoded) (s *session, err error) {
	defer t.lock()()
	n := p.group.named
	switch err = n.gone(); {
	case t.closed:
		return nil, ErrClosed
	case err != nil:
		return nil, err
	case p.own:
		s = t.namedSession(n)
	default:
		if s, err = t.unnamedSession(p.group, r); err != nil {
			return nil, err
		}
		if n != nil && t.named[n.key] != nil {
			t.touch(t.named[n.key]) // A conversation is not idle while its sub-agent is at work.
		}
	}
	if r != nil {
		t.remember(s, r)
	}
	s.users++
	return s, nil
}

// Release ends a lease. Compacted says that the request has changed the conversation's view.
func (l *Lease) Release(compacted bool) {
	t, s := l.table, l.session
	defer t.lock()()
	if compacted && s.kind == unnamedKind && s.queued != nil {
		t.snapshot(s, l.request)
	}
	t.touch(s)
	t.weigh(s)
	s.users--
	if s.queued != nil {
		t.warmUp(s)
	} else if s.users == 0 {
		t.free(s)
	}
	t.trim()
}

// Await makes the session's next request wait for the usage in a reply, until the returned function
// is called. It may be called after the lease has been released.
func (l *Lease) Await(r *Reply) (done func()) {
	s := l.session
	s.unsettled.Store(r)
	return func() { s.unsettled.CompareAndSwap(r, nil) }
}

package sessions

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// ErrClosed says that the table has been closed.
var ErrClosed = errors.New("transport: closed")

// Address says who sends a request, and under what id.
type Address struct {
	Scope Scope
	// ID is empty if the request has none.
	ID string
	// Caller is the name that Scope was made from, if it was made from one.
	Caller string
	// Host is where the request goes. It is set only together with Caller.
	Host Host
}

func (a Address) key() key { return key{a.Scope, a.ID} }

// key identifies a conversation that has an id.
type key struct {
	scope Scope
	id    string
}

// String returns the id under which the conversation is stored.
func (k key) String() string { return hex.EncodeToString(k.scope[:]) + "/" + k.id }

// Place is where a request is served: in a conversation that has an id, or among those that have none.
type Place struct {
	group group
	named bool
}

// Named reports whether the request is served by a conversation that has an id.
func (p Place) Named() bool { return p.named }

// Aside returns the place of the side calls that are made under the same id.
func (p Place) Aside() Place { return Place{group: p.group} }

// Place decides where a request is served. Requests that were made with the same context must have
// the same turn. It may read the store, and gives that only a share of the time that ctx allows.
func (t *Table) Place(ctx context.Context, at Address, r *Request, turn uint64) Place {
	t.hosts.add(at.Host)
	if at.ID == "" {
		return Place{group: group{scope: at.Scope}}
	}
	n := t.nameOf(at.key(), at.Caller)
	if n.home != nil {
		n.home.expect(at.Host)
		// After a restart, only the store can tell a side call from the conversation's own request.
		if !n.hasSpoken() && r.history.Opens() {
			if rec, err := n.home.glance(ctx); err == nil && rec.Used {
				n.recall(rec.role())
			}
		}
	}
	model := Model{strings.Clone(plaintext.Head(r.Body.Prompt.Model, longestModel)), r.Body.Window}
	role, own := n.admit(r.history, model, turn)
	if own && n.home != nil {
		n.home.update(role, model)
	}
	return Place{group{at.Scope, n}, own}
}

// Lease is the use of a session for one request.
type Lease struct {
	Conversation *winnow.Conversation

	table   *Table
	session *session
	request *Request
}

// Alone returns a released lease on a conversation that is in no table.
func Alone(c *winnow.Conversation) *Lease { return &Lease{Conversation: c, session: &session{}} }

// Acquire returns the lease on a request's session. The caller must release it. If the conversation
// has been deleted since the request was placed, the error is [winnow.ErrDeleted].
func (t *Table) Acquire(ctx context.Context, p Place, r *Request, settings Settings) (*Lease, error) {
	l, reopened, err := t.acquire(p, r, settings)
	if err != nil {
		return nil, err
	}
	if reopened && p.named && t.config.Store != nil && l.session.memory.get().state != nil {
		// A conversation outlasts a failure of its store only if it has read its state once.
		_, _ = l.Conversation.Status(context.WithValue(ctx, fromCopyKey{}, true))
	}
	if reply := l.session.unsettled.Swap(nil); reply != nil {
		reply.Observe(ctx)
	}
	return l, nil
}

// acquire also reports whether it had to make the conversation. The request is nil if the
// conversation is only being opened, and then one that is open already keeps its settings.
func (t *Table) acquire(p Place, r *Request, settings Settings) (l *Lease, opened bool, err error) {
	defer t.lock()()
	n := p.group.name
	switch {
	case t.closed:
		return nil, false, ErrClosed
	case n != nil && n.isDeleted():
		return nil, false, winnow.ErrDeleted
	}
	var s *session
	if p.named {
		s = t.namedSession(n)
	} else if s = t.unnamedSession(p.group, r); n != nil && t.named[n.key] != nil {
		t.touch(t.named[n.key]) // A conversation is not idle while its sub-agent is at work.
	}
	if opened = s.conversation == nil || r != nil && s.settings != settings; opened {
		conversation, err := t.open(s, settings)
		if err != nil {
			t.weigh(s)
			t.trim()
			return nil, false, err
		}
		t.retire(s)
		s.conversation, s.settings = conversation, settings
	}
	if r != nil {
		t.remember(s, r)
	}
	s.users++
	return &Lease{s.conversation, t, s, r}, opened, nil
}

func (t *Table) open(s *session, settings Settings) (*winnow.Conversation, error) {
	if s.kind != namedKind {
		return t.config.New(key{scope: s.group.scope}.String(), archive.Private{Store: s.memory}, settings)
	}
	n := s.group.name
	g := &guarded{Store: s.memory, table: t, session: s}
	if n.home == nil {
		return t.config.New(n.key.String(), archive.Private{Store: g}, settings)
	}
	g.Store = &mirrored{home: n.home, mirror: s.memory}
	return t.config.New(n.key.String(), g, settings)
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

// Discard drops the lease's conversation from its session, so that the next lease gets a new one.
func (l *Lease) Discard() {
	defer l.table.lock()()
	if l.session.conversation == l.Conversation {
		l.table.retire(l.session)
	}
}

// Await makes the session's next request wait for the usage in a reply, until the returned function
// is called. It may be called after the lease has been released.
func (l *Lease) Await(r *Reply) (done func()) {
	s := l.session
	s.unsettled.Store(r)
	return func() { s.unsettled.CompareAndSwap(r, nil) }
}

// longestModel is the most bytes that are kept of a model's name.
const longestModel = 256

// Model is the model of a conversation's last request. Its zero value says that there has been none.
type Model struct {
	Name string
	// Window is the window that the request itself asked for, or 0.
	Window int
}

// Open returns the conversation at an address that has an id. If that is not open already, it asks
// for the settings that go with the conversation's model.
func (t *Table) Open(ctx context.Context, at Address, settingsFor func(Model) (Settings, error)) (*winnow.Conversation, error) {
	n := t.nameOf(at.key(), at.Caller)
	model, known := n.lastModel()
	if !known && n.home != nil {
		rec, err := n.home.peek(ctx)
		if err != nil {
			return nil, err
		}
		model = Model{rec.Model, rec.Window}
	}
	settings, err := settingsFor(model)
	if err != nil {
		return nil, err
	}
	l, err := t.Acquire(ctx, Place{group{at.Scope, n}, true}, nil, settings)
	if errors.Is(err, winnow.ErrDeleted) {
		return t.Open(ctx, at, settingsFor) // It was deleted just now, and its id is free for another.
	}
	if err != nil {
		return nil, err
	}
	l.Release(false)
	return l.Conversation, nil
}

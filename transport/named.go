package transport

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/transport/internal/sessions"
)

// WithID returns a context whose requests belong to the conversation with that id. With the empty
// id, they are told apart by their content again. An id need only be unique to its caller.
//
// A request that has neither the conversation's history nor its system prompt is taken for a side
// call, such as one for a title or by a sub-agent. It is fitted by itself, gets none of the
// conversation's pins, and leaves the conversation as it was. If such requests go on as a user's
// conversation would, they take the id over. A fork, or a sub-agent that is set up just like its
// parent, cannot be told from the parent. Give it an id of its own, or the empty one.
func WithID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, nameKey{}, &name{id: id, turn: turns.Add(1)})
}

type nameKey struct{}

// turns counts the calls of [WithID].
var turns atomic.Uint64

// name is the value that [WithID] puts in a context.
type name struct {
	id string
	// turn tells this context from others with the same id.
	turn uint64
	// last is where the context's latest request went. An id alone must not reach a conversation,
	// because two callers may have chosen the same one.
	last atomic.Pointer[visit]
}

// visit is where a request went.
type visit struct {
	transport *Transport
	at        sessions.Address
}

func nameIn(ctx context.Context) *name {
	if n, ok := ctx.Value(nameKey{}).(*name); ok {
		return n
	}
	return &name{}
}

// Open returns a caller's conversation with that id, which need not have made a request yet. Open may read
// the store, but does not create anything there.
//
// The caller is named as in [Event.Caller] or by [Transport.CallerOf]. With no [Options.Caller], no request
// over HTTP has a name of the harness's choosing. Such a name then reaches only a conversation that
// [Transport.Fit] has been given under it, and otherwise the error is [ErrNoConversation].
func (t *Transport) Open(ctx context.Context, caller, id string) (*winnow.Conversation, error) {
	at, err := t.addressByName(caller, id)
	if err == nil && !at.ByCredentials {
		err = t.checkReach(ctx, at)
	}
	if err != nil {
		return nil, err
	}
	return t.open(ctx, at)
}

// Delete ends a caller's conversation, and removes it from memory and from the store. The names are as for
// [Transport.Open]. If there is no such conversation, the error is [ErrNoConversation], unless the name is
// one that [Options.Caller] gives.
//
// A request that is in progress still goes out, as does one that carries on the deleted history, but nothing
// is written for them. Any other request with that id starts a new conversation. If Delete fails, call it again.
func (t *Transport) Delete(ctx context.Context, caller, id string) error {
	at, err := t.addressByName(caller, id)
	if err == nil {
		err = t.checkReach(ctx, at)
	}
	if err != nil {
		return err
	}
	return t.table.Delete(ctx, at)
}

// List returns the ids of a caller's conversations, sorted. The caller is named as for [Transport.Open].
func (t *Transport) List(ctx context.Context, caller string) ([]string, error) {
	at, err := t.addressByName(caller, anyID)
	if err != nil {
		return nil, err
	}
	ids, err := t.table.List(ctx, at)
	if err == nil && len(ids) == 0 && !t.isCertain(at) {
		err = errUnknownName
	}
	return ids, err
}

// DeleteAll is [Transport.Delete] for all of a caller's conversations, those that have no id included.
func (t *Transport) DeleteAll(ctx context.Context, caller string) error {
	at, err := t.addressByName(caller, anyID)
	if err != nil {
		return err
	}
	found, err := t.table.DeleteAll(ctx, at)
	if err == nil && !found && !t.isCertain(at) {
		return errUnknownName
	}
	return err
}

// anyID stands for the id in an address of which only the caller matters.
const anyID = "*"

func (t *Transport) addressByName(caller, id string) (at sessions.Address, _ error) {
	switch {
	case t.table == nil:
		return at, errNotMade
	case caller == "" || id == "":
		return at, errors.New("transport: a conversation is reached by a caller and an id, and one of them is empty; see Options.Caller")
	}
	return sessions.AddressOf(caller, id), nil
}

var errUnknownName = fmt.Errorf("%w: none is held under these names; name callers with Options.Caller, or use Transport.CallerOf", ErrNoConversation)

// isCertain reports whether all of a caller's conversations are sure to be found under that name. Otherwise
// they may be held under credentials, or under other ones, and to open or delete nothing would hide that.
func (t *Transport) isCertain(at sessions.Address) bool {
	return t.opts.Caller != nil && !at.ByCredentials
}

func (t *Transport) checkReach(ctx context.Context, at sessions.Address) error {
	if t.isCertain(at) {
		return nil
	}
	has, err := t.table.Has(ctx, at)
	if err == nil && !has {
		return errUnknownName
	}
	return err
}

// Conversation is [Transport.Open] for the caller of the latest request that was made with ctx, which
// must come from [WithID] or derive from a context that does. It works without [Options.Caller]. If
// ctx has made no request, the error is [ErrNoConversation], even if another context with the same id has.
func (t *Transport) Conversation(ctx context.Context) (*winnow.Conversation, error) {
	last := nameIn(ctx).last.Load()
	if last == nil || last.at.ID == "" || last.transport != t {
		return nil, fmt.Errorf("%w: this context has no id, or no model request has been made with it yet", ErrNoConversation)
	}
	return t.open(ctx, last.at)
}

func (t *Transport) open(ctx context.Context, at sessions.Address) (*winnow.Conversation, error) {
	c, err := t.table.Open(ctx, at)
	if err != nil {
		return nil, err
	}
	return (*winnow.Conversation)(engine.NewHandle(c)), nil
}

package transport

import (
	"context"
	"errors"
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

// Open returns a caller's conversation with that id, which need not have made a request yet. The
// caller is the name that [Options.Caller] returns for its requests, or their [Request.Caller].
// Neither name may be empty. Open may read the store, but does not create anything there.
func (t *Transport) Open(ctx context.Context, caller, id string) (*winnow.Conversation, error) {
	if err := t.checkNames(caller, id); err != nil {
		return nil, err
	}
	return t.open(ctx, sessions.ByName(caller, id))
}

// Delete ends a caller's conversation, and removes it from memory and from the store. The names are
// as for [Transport.Open]. It is no error if there is no such conversation.
//
// A request that is in progress still goes out, but nothing more is written for it. The next request
// with that id starts a new conversation. If Delete fails, call it again.
func (t *Transport) Delete(ctx context.Context, caller, id string) error {
	if err := t.checkNames(caller, id); err != nil {
		return err
	}
	return t.table.Delete(ctx, sessions.ByName(caller, id))
}

// checkNames refuses an empty caller, since the conversations of a caller who is known only by
// credentials cannot be found by name. To open or delete nothing in their place would hide that.
func (t *Transport) checkNames(caller, id string) error {
	switch {
	case t.table == nil:
		return errNotMade
	case caller == "" || id == "":
		return errors.New("transport: a conversation is reached by a caller and an id, and one of them is empty; see Options.Caller")
	}
	return nil
}

// Conversation is [Transport.Open] for the caller of the latest request that was made with ctx, which
// must come from [WithID] or derive from a context that does. It works without [Options.Caller]. If
// ctx has made no request, the error is [ErrNoConversation], even if another context with the same id has.
func (t *Transport) Conversation(ctx context.Context) (*winnow.Conversation, error) {
	last := nameIn(ctx).last.Load()
	if last == nil || last.at.ID == "" || last.transport != t {
		return nil, ErrNoConversation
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

package transport

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// scope is a hash of a host and a caller. Nothing is shared between two scopes.
type scope [16]byte

func scopeOf(fields ...string) scope {
	var b []byte
	for _, f := range fields {
		b = append(binary.AppendUvarint(b, uint64(len(f))), f...)
	}
	sum := sha256.Sum256(b)
	return scope(sum[:len(scope{})])
}

func (t *Transport) scopeOf(req *http.Request) scope {
	host := strings.ToLower(req.URL.Host)
	if t.opts.Caller != nil {
		if name := t.opts.Caller(req); name != "" {
			return scopeOf("caller", host, req.Host, name)
		}
	}
	found := slices.Concat(credentials(req.Header), credentials(req.URL.Query()))
	if len(found) == 0 {
		// Beside a key, cookies are a load balancer's, and change by themselves.
		found = req.Header.Values("Cookie")
	}
	return scopeOf(append([]string{"credentials", host, req.Host, req.URL.User.String()}, found...)...)
}

// credentials returns the names and values of the fields that say who is calling.
func credentials(fields map[string][]string) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if lower := strings.ToLower(name); isCredential(lower) {
			for _, value := range fields[name] {
				found = append(found, lower, value)
			}
		}
	}
	return found
}

// isCredential goes by the words in a name, since gateways coin their own.
func isCredential(name string) bool {
	// Portkey's name is in all its headers, some of which change at each request.
	name = strings.TrimPrefix(name, "x-portkey-")
	has := func(word string) bool { return strings.Contains(name, word) }
	return !has("idempotency") && slices.ContainsFunc(credentialWords, has)
}

var credentialWords = []string{
	"auth", "key", "token", "secret", "credential", "password", "jwt",
	"organization", "project", "workspace", "account", "tenant",
}

// WithID returns a context whose requests belong to the conversation with that
// id, whatever their content. The empty id goes back to telling them by content.
//
// Make it once for a conversation, and derive each request's context from it:
// [Transport.Conversation] goes by the context, and not by the id alone.
//
// A sub-agent or a fork needs an id of its own, or the empty one: with its
// parent's context it would share the parent's pins and archive.
func WithID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, nameKey{}, &name{id: id})
}

type nameKey struct{}

// name is the value that [WithID] puts in a context.
type name struct {
	id string
	// last is where its latest request went. An id alone must not reach a
	// conversation, as two callers may have chosen the same one.
	last atomic.Pointer[address]
}

// address is all that it takes to open a conversation.
type address struct {
	transport *Transport
	scope     scope
	id        string
	window    int
	// overHTTP says that its requests have an endpoint to summarise through.
	overHTTP bool
}

func nameIn(ctx context.Context) *name {
	if n, ok := ctx.Value(nameKey{}).(*name); ok {
		return n
	}
	return &name{}
}

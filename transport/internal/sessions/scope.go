package sessions

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
)

// Scope is a hash of who is calling. Nothing is shared between two scopes. It is the start of the ids
// in the store, so what goes into it is part of the stored format.
type Scope [16]byte

// ScopeOf returns the scope that the fields describe.
func ScopeOf(fields ...string) Scope {
	var b []byte
	for _, f := range fields {
		b = append(binary.AppendUvarint(b, uint64(len(f))), f...)
	}
	sum := sha256.Sum256(b)
	return Scope(sum[:len(Scope{})])
}

// ByName returns the address of a caller who is known by name, whichever host the request goes to.
func ByName(caller, id string) Address {
	return Address{Scope: ScopeOf("body", caller), ID: id, Caller: caller}
}

// Host is where a request goes. The first release kept a named caller's conversations apart by host,
// so it takes a Host to find one that was stored then.
type Host struct {
	// URL is the host of the request's URL in lower case, and Header is the request's Host field.
	URL, Header string
}

// scopeOf returns the scope that the first release gave to a caller at this host.
func (h Host) scopeOf(caller string) Scope { return ScopeOf("caller", h.URL, h.Header, caller) }

// mostHosts bounds the hosts that are searched, each of which costs a new conversation one read.
const mostHosts = 8

// hosts holds the hosts to which named callers have lately sent requests. It is safe for concurrent use.
type hosts struct {
	mu sync.Mutex
	// seen is in the order of their first use. It is replaced and never modified.
	seen []Host
}

func (h *hosts) add(host Host) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if host != (Host{}) && !slices.Contains(h.seen, host) {
		h.seen = append(slices.Clip(h.seen[max(len(h.seen)-mostHosts+1, 0):]), host)
	}
}

func (h *hosts) all() []Host {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen
}

package sessions

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
)

// Scope is a hash of who is calling. It is the start of the ids in the store, so what goes into it is
// part of the stored format.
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

func (s Scope) String() string { return hex.EncodeToString(s[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (s Scope) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Scope) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return errors.New("a scope has the wrong length")
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// Address says who sends a request, and under what id.
type Address struct {
	Scope Scope
	// ID is empty if the request has none.
	ID string
	// Caller is the name that Scope was made from, if it was made from one.
	Caller string
	// ByCredentials says that Scope was made from a request's host and credentials instead.
	ByCredentials bool
	// Host is where the request goes, if it came over HTTP.
	Host Host
}

// Host is where a request goes.
type Host struct {
	// URL is the host of the request's URL in lower case, and Header is the request's Host field.
	URL, Header string
}

// ByName returns the address of a caller who is known by name, whichever host the request goes to.
func ByName(caller, id string) Address {
	return Address{Scope: ScopeOf("body", caller), ID: id, Caller: caller}
}

// credentialsPrefix and a scope make the name of a caller who is known only by credentials.
const credentialsPrefix = "winnow-credentials:"

// Name returns the name of the caller.
func (a Address) Name() string {
	if a.ByCredentials {
		return credentialsPrefix + a.Scope.String()
	}
	return a.Caller
}

// AddressOf is the reverse of [Address.Name]. It is not for a name that came with a request.
func AddressOf(name, id string) Address {
	at := Address{ID: id, ByCredentials: true}
	if scope, ok := strings.CutPrefix(name, credentialsPrefix); ok && at.Scope.UnmarshalText([]byte(scope)) == nil {
		return at
	}
	return ByName(name, id)
}

func (a Address) key() key { return key{a.Scope, a.ID} }

// key identifies a conversation that has an id.
type key struct {
	scope Scope
	id    string
}

// String returns the id under which the conversation is stored.
func (k key) String() string { return k.scope.String() + "/" + k.id }

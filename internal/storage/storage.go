// Package storage is the engine's side of the contract with a store. Package winnow
// documents that contract, and exports these errors.
package storage

import (
	"context"
	"errors"

	"github.com/winnow/winnow/internal/contain"
)

// The errors that every store shares.
var (
	ErrConflict = errors.New("winnow: another writer changed the conversation")
	ErrNotFound = errors.New("winnow: not in the archive")
	ErrState    = errors.New("winnow: saved state cannot be read")
)

// Store has the methods of winnow.Store.
type Store interface {
	Load(ctx context.Context, id string) ([]byte, error)
	Swap(ctx context.Context, id string, old, next []byte) error
	Put(ctx context.Context, id string, texts map[string]string) error
	Get(ctx context.Context, id, ref string) (string, error)
	Refs(ctx context.Context, id string) ([]string, error)
	Delete(ctx context.Context, id string) error
}

// Shelf is the part of a store that belongs to one conversation. Code that is given
// a Shelf cannot reach any other conversation. A panic in the store becomes an error.
type Shelf struct {
	store Store
	id    string
}

// NewShelf returns the shelf of the conversation with that id.
func NewShelf(store Store, id string) *Shelf { return &Shelf{store: store, id: id} }

// Load returns the state that was last saved, or nil if there is none.
func (s *Shelf) Load(ctx context.Context) ([]byte, error) {
	return contain.Get("the store", func() ([]byte, error) { return s.store.Load(ctx, s.id) })
}

// Swap saves next as the state if the saved state is still old.
func (s *Shelf) Swap(ctx context.Context, old, next []byte) error {
	return contain.Call("the store", func() error { return s.store.Swap(ctx, s.id, old, next) })
}

// Put archives texts by reference.
func (s *Shelf) Put(ctx context.Context, texts map[string]string) error {
	if len(texts) == 0 {
		return nil
	}
	return contain.Call("the store", func() error { return s.store.Put(ctx, s.id, texts) })
}

// Get returns an archived text, or [ErrNotFound].
func (s *Shelf) Get(ctx context.Context, ref string) (string, error) {
	return contain.Get("the store", func() (string, error) { return s.store.Get(ctx, s.id, ref) })
}

// Refs lists the references in the archive, sorted.
func (s *Shelf) Refs(ctx context.Context) ([]string, error) {
	return contain.Get("the store", func() ([]string, error) { return s.store.Refs(ctx, s.id) })
}

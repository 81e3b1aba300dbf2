package archive

import (
	"context"
	"errors"
)

// This file is the engine's side of the contract with a store. Package winnow
// documents that contract, and exports these errors.

// The errors that every store shares.
var (
	ErrConflict = errors.New("winnow: another writer changed the conversation")
	ErrNotFound = errors.New("winnow: not in the archive")
	ErrState    = errors.New("winnow: saved state cannot be read")
)

// ErrDeleted is the answer to any use of a shelf after [Shelf.Close].
var ErrDeleted = errors.New("winnow: the conversation has been deleted")

// Store has the methods of winnow.Store.
type Store interface {
	Load(ctx context.Context, id string) ([]byte, error)
	Swap(ctx context.Context, id string, old, next []byte) error
	Put(ctx context.Context, id string, texts map[string]string) error
	Get(ctx context.Context, id, ref string) (string, error)
	Refs(ctx context.Context, id string) ([]string, error)
	Delete(ctx context.Context, id string) error
}

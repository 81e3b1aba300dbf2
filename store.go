package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/memstore"
)

// Store keeps two things for each conversation id: its state, and an archive of
// the texts that compaction removed. It must be safe for concurrent use, accept
// any id, and keep ids apart. It must not hold on to the slices or the map that
// it is given.
type Store interface {
	// Load returns the state last saved, or nil if there is none.
	Load(ctx context.Context, id string) ([]byte, error)
	// Swap saves next, whole or not at all, if the saved state is still old (nil
	// for none). Otherwise it returns [ErrConflict].
	Swap(ctx context.Context, id string, old, next []byte) error
	// Put archives texts by reference, which is a hash in lower-case hexadecimal.
	// If it succeeds all can be read back, until the store's bounds evict them.
	Put(ctx context.Context, id string, texts map[string]string) error
	// Get returns an archived text, or [ErrNotFound].
	Get(ctx context.Context, id, ref string) (string, error)
	// Refs lists the references in the archive, sorted.
	Refs(ctx context.Context, id string) ([]string, error)
	// Delete removes the state and the archive. An unknown id is no error.
	Delete(ctx context.Context, id string) error
}

var (
	// ErrConflict says that another writer saved the conversation first. Nothing
	// was changed, and the call can be made again.
	ErrConflict = memstore.ErrConflict
	// ErrNotFound says that the archive has no text with that reference.
	ErrNotFound = memstore.ErrNotFound
)

package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/archive"
)

// Store keeps two things for each conversation id: its state, and an archive of the texts
// that compactions removed. It must be safe for concurrent use, accept any id, and keep ids
// apart. It must not hold on to the slices or the map that it is given.
//
// Package store has implementations, and package storetest checks any other.
type Store interface {
	// Load returns the state that was last saved, or nil if there is none.
	Load(ctx context.Context, id string) ([]byte, error)
	// Swap saves next, whole or not at all, if the saved state is still old. A nil old stands
	// for no state. If the saved state is another, Swap returns [ErrConflict].
	Swap(ctx context.Context, id string, old, next []byte) error
	// Put archives texts by reference. A reference is a hash in lower-case hexadecimal. If Put
	// succeeds, all the texts can be read back until the store's bounds evict them.
	Put(ctx context.Context, id string, texts map[string]string) error
	// Get returns an archived text, or [ErrNotFound].
	Get(ctx context.Context, id, ref string) (string, error)
	// Refs lists the references in the archive, sorted.
	Refs(ctx context.Context, id string) ([]string, error)
	// Delete removes the state and the archive. It is no error if the id is unknown.
	Delete(ctx context.Context, id string) error
}

var (
	// ErrConflict says that another writer saved the conversation first. Nothing was changed,
	// and the call can be made again.
	ErrConflict = archive.ErrConflict
	// ErrNotFound says that the archive has no text with that reference.
	ErrNotFound = archive.ErrNotFound
	// ErrState says that the saved state is damaged, or was written by a newer release. The
	// state is left as it is. [Store.Delete] starts the conversation afresh.
	ErrState = archive.ErrState
	// ErrDeleted says that [Conversation.Delete] has been called. To begin another conversation under the
	// same id, call [New] again.
	ErrDeleted = archive.ErrDeleted
)

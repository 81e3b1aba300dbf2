package compaction

import "context"

// Store keeps two things for each conversation id: its state, and an archive of the texts
// that compactions removed. It must be safe for concurrent use, accept any string as an id, and keep
// ids apart. It must not hold on to the slices or the map that it is given. The errors named
// here are those of package winnow.
//
// Package store has implementations, and package storetest checks any other.
type Store interface {
	// Load returns the state that was last saved, or nil if there is none.
	Load(ctx context.Context, id string) ([]byte, error)
	// Swap saves next, whole or not at all, if the saved state is still old. If the saved state is
	// another, Swap returns ErrConflict. Nil stands for no state, so with a nil next it does what Delete does.
	Swap(ctx context.Context, id string, old, next []byte) error
	// Put archives texts by reference. A reference is a hash in lower-case hexadecimal. If Put
	// succeeds, all the texts can be read back until the store's bounds evict them.
	//
	// If the id has no state, Put saves nothing and returns ErrConflict. The check and the write are one
	// step, so that no text can be left behind by a Put that races with Delete, in any process.
	Put(ctx context.Context, id string, texts map[string]string) error
	// Get returns an archived text, or ErrNotFound.
	Get(ctx context.Context, id, ref string) (string, error)
	// Refs lists the references in the archive, sorted.
	Refs(ctx context.Context, id string) ([]string, error)
	// Remove takes texts out of the archive, and keeps no copy. It is no error if a reference is unknown.
	Remove(ctx context.Context, id string, refs []string) error
	// Delete removes the state and the archive. It is no error if the id is unknown.
	Delete(ctx context.Context, id string) error
	// List returns the ids that have a state and start with prefix, sorted by their bytes.
	List(ctx context.Context, prefix string) ([]string, error)
}

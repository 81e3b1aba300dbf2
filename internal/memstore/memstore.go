// Package memstore is the in-memory store. It stands apart from package store
// so that the root package can use it as its default.
package memstore

import "errors"

// The errors that every store shares. The root package exports them.
var (
	ErrConflict = errors.New("winnow: another writer changed the conversation")
	ErrNotFound = errors.New("winnow: not in the archive")
)

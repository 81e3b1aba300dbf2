package archive

import (
	"errors"

	"github.com/winnow/winnow/compaction"
)

// The errors that every store shares. Package winnow exports and documents them.
var (
	ErrConflict = errors.New("winnow: another writer changed the conversation")
	ErrNotFound = errors.New("winnow: not in the archive")
	ErrState    = errors.New("winnow: saved state cannot be read")
)

// ErrDeleted is the answer to any use of a shelf after [Shelf.Close].
var ErrDeleted = errors.New("winnow: the conversation has been deleted")

// Store is what a [Shelf] is a part of.
type Store = compaction.Store

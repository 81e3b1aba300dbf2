package winnow

import (
	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
)

// Store keeps each conversation's state, and an archive of the texts that compactions removed.
// [compaction.Store] has the contract. Package store has implementations, and package storetest
// checks any other.
type Store = compaction.Store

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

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
	// ErrConflict says that another writer saved the conversation first. A [Conversation] then starts again
	// from what that writer saved, and returns this error only if a setting or a pin loses several times over.
	ErrConflict = archive.ErrConflict
	// ErrNotFound says that the archive has no text with that reference.
	ErrNotFound = archive.ErrNotFound
	// ErrState says that the saved state is damaged, or was written by a newer release. It fails no request.
	// A damaged state is set aside in the archive and replaced. A newer one is left as it is, so that pins
	// and settings cannot be changed, and requests are compacted in memory.
	ErrState = archive.ErrState
	// ErrDeleted says that [Conversation.Delete] has been called. To begin another conversation under the
	// same id, call [New] again.
	ErrDeleted = archive.ErrDeleted
)

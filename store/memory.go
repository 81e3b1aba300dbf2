package store

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
)

// Memory keeps conversations in memory, with one bound on all their archives together.
//
// When the bound is reached, texts are evicted from the conversation that holds the most, so a
// large conversation cannot push out a smaller one. That conversation loses its images and other
// media first, then its oldest texts, and last the notes that describe them. A batch that is larger than the
// whole bound is refused, and changes nothing.
//
// A conversation's state is outside the bound and is never evicted. Call Delete when a
// conversation is over, which frees both its state and its share of the bound.
//
// The zero value is ready to use, with a bound of 64 MiB.
type Memory struct{ memory }

// memory has the methods of [winnow.Store]. It lies beneath the engine, whose default it is.
type memory = archive.Memory

var _ winnow.Store = (*Memory)(nil)

// NewMemory returns a store whose archives together hold at most maxBytes, which includes the
// store's bookkeeping. If maxBytes is zero or less, the bound is 64 MiB.
func NewMemory(maxBytes int) *Memory { return &Memory{*archive.NewMemory(maxBytes)} }

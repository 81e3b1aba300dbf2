package storage

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/contain"
)

// Shelf is the part of a store that belongs to one conversation. Code that is given
// a Shelf cannot reach any other conversation. A panic in the store becomes an error.
// A Shelf is safe for concurrent use.
type Shelf struct {
	store Store
	id    string

	deleted atomic.Bool
	// writing is read-locked by each write for as long as the store is at work on it, even if
	// its caller has stopped waiting. Delete locks it, so that no write can land afterwards.
	writing sync.RWMutex

	health  health
	backlog backlog
}

// NewShelf returns the shelf of the conversation with that id.
func NewShelf(store Store, id string) *Shelf { return &Shelf{store: store, id: id} }

// Load returns the state that was last saved, or nil if there is none.
func (s *Shelf) Load(ctx context.Context) ([]byte, error) {
	return ask(ctx, s, 0, func(ctx context.Context) ([]byte, error) { return s.store.Load(ctx, s.id) })
}

// Swap saves next as the state if the saved state is still old.
func (s *Shelf) Swap(ctx context.Context, old, next []byte) error {
	return s.write(ctx, len(next), func(ctx context.Context) error { return s.store.Swap(ctx, s.id, old, next) })
}

// Put archives texts by reference. The caller must not modify the map afterwards.
func (s *Shelf) Put(ctx context.Context, texts map[string]string) error {
	if len(texts) == 0 {
		return nil
	}
	return s.write(ctx, sizeOf(texts), func(ctx context.Context) error { return s.store.Put(ctx, s.id, texts) })
}

// Get returns an archived text, or [ErrNotFound].
func (s *Shelf) Get(ctx context.Context, ref string) (string, error) {
	return ask(ctx, s, 0, func(ctx context.Context) (string, error) { return s.store.Get(ctx, s.id, ref) })
}

// Refs lists the references in the archive, sorted.
func (s *Shelf) Refs(ctx context.Context) ([]string, error) {
	return ask(ctx, s, 0, func(ctx context.Context) ([]string, error) { return s.store.Refs(ctx, s.id) })
}

func (s *Shelf) write(ctx context.Context, size int, write func(context.Context) error) error {
	_, err := ask(ctx, s, size, func(ctx context.Context) (none struct{}, _ error) {
		s.writing.RLock()
		defer s.writing.RUnlock()
		if s.Deleted() {
			return none, ErrDeleted
		}
		return none, write(ctx)
	})
	return err
}

// Close makes all further use of the shelf fail, other than Delete.
func (s *Shelf) Close() {
	s.deleted.Store(true)
	s.backlog.take()
}

// Deleted reports whether the shelf has been closed.
func (s *Shelf) Deleted() bool { return s.deleted.Load() }

// Delete waits for the writes in progress on a closed shelf, and then removes the state and the archive.
// After an error it may be called again.
func (s *Shelf) Delete(ctx context.Context) error {
	quiet := make(chan struct{})
	go func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		close(quiet)
	}()
	select {
	case <-quiet:
		return contain.Call("the store", func() error { return s.store.Delete(ctx, s.id) })
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sizeOf(texts map[string]string) (size int) {
	for _, text := range texts {
		size += len(text)
	}
	return size
}

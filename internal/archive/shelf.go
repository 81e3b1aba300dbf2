package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	// private says that the store is a [Private].
	private bool

	deleted atomic.Bool
	// writing counts the writes that the store is at work on, even if their callers have stopped waiting.
	// Delete waits for them, so that no write can land afterwards. gate keeps one from starting as the shelf closes.
	writing sync.WaitGroup
	gate    sync.Mutex

	calls   calls
	health  health
	backlog backlog
}

// Private marks a store as the library's own in memory, which can neither hang nor panic. Its calls
// are not timed, because a busy machine would then pass for a slow store.
type Private struct{ *Memory }

// NewShelf returns the shelf of the conversation with that id.
func NewShelf(store Store, id string) *Shelf {
	_, private := store.(Private)
	return &Shelf{store: store, id: id, private: private}
}

// Reopened returns a shelf for the same conversation that has not been closed.
func (s *Shelf) Reopened() *Shelf { return NewShelf(s.store, s.id) }

// Tombstone returns the shelf whose state records that the conversation was deleted. Its id is a hash, since
// the conversation's own may name a person.
func (s *Shelf) Tombstone() *Shelf {
	sum := sha256.Sum256([]byte(s.id))
	return NewShelf(s.store, "winnow-deleted:"+hex.EncodeToString(sum[:16]))
}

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

// Remove takes texts out of the archive.
func (s *Shelf) Remove(ctx context.Context, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	return s.write(ctx, 0, func(ctx context.Context) error { return s.store.Remove(ctx, s.id, refs) })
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
		if !s.startWrite() {
			return none, ErrDeleted
		}
		defer s.writing.Done()
		return none, write(ctx)
	})
	return err
}

// startWrite counts a write in and reports true, unless the shelf has been closed.
func (s *Shelf) startWrite() bool {
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.Deleted() {
		return false
	}
	s.writing.Add(1)
	return true
}

// Close makes all further use of the shelf fail, other than Delete.
func (s *Shelf) Close() {
	s.gate.Lock()
	s.deleted.Store(true)
	s.gate.Unlock()
	s.DropBacklog()
}

// Deleted reports whether the shelf has been closed.
func (s *Shelf) Deleted() bool { return s.deleted.Load() }

// Delete waits for the writes in progress on a closed shelf, and then removes the state and the archive.
// After an error it may be called again.
func (s *Shelf) Delete(ctx context.Context) error {
	quiet := make(chan struct{})
	go func() {
		s.writing.Wait()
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

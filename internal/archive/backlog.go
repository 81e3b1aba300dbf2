package archive

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// backlogBytes bounds what one conversation keeps in memory for a store that is down. It is a little
// more than the text that two compactions remove from a window of a million tokens.
const backlogBytes = 8 << 20

// backlog holds the texts that could not be archived.
type backlog struct {
	mu sync.Mutex
	// batches are in the order in which they came, and size is their bytes.
	batches []map[string]string
	size    int
	// retry is the earliest time for the next attempt at writing them.
	retry time.Time
}

// add keeps a batch, and drops the oldest ones to make room.
func (b *backlog) add(texts map[string]string, retry time.Time) {
	size := sizeOf(texts)
	if size > backlogBytes {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches, b.size, b.retry = append(b.batches, texts), b.size+size, retry
	for b.size > backlogBytes {
		b.size -= sizeOf(b.batches[0])
		b.batches = slices.Delete(b.batches, 0, 1)
	}
}

func (b *backlog) due() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.batches) > 0 && !time.Now().Before(b.retry)
}

// take empties the backlog, and returns what it held.
func (b *backlog) take() []map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	batches := b.batches
	b.batches, b.size = nil, 0
	return batches
}

// PutLater keeps texts that the store has refused, for [Shelf.CatchUp] to write.
func (s *Shelf) PutLater(texts map[string]string) {
	if s.Deleted() {
		return
	}
	// A text may be a slice of a whole request body, which must not stay alive for its sake.
	copies := make(map[string]string, len(texts))
	for ref, text := range texts {
		copies[ref] = strings.Clone(text)
	}
	s.backlog.add(copies, time.Time{})
}

// CatchUp writes the texts that are waiting, and reports whether it wrote any. It is for when the store
// has just been seen to work. What the store still refuses waits again.
func (s *Shelf) CatchUp(ctx context.Context) (wrote bool) {
	if !s.backlog.due() {
		return false
	}
	for _, texts := range s.backlog.take() {
		if s.Put(ctx, texts) == nil {
			wrote = true
		} else if !s.Deleted() {
			s.backlog.add(texts, time.Now().Add(firstPause))
		}
	}
	return wrote
}

// DropBacklog forgets the texts that are waiting.
func (s *Shelf) DropBacklog() { s.backlog.take() }

package archive

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

const defaultMaxBytes = 64 << 20

// Memory keeps conversations in memory, with one bound on all their archives together.
//
// When the bound is reached, the conversation that holds the most gives way, so a large
// conversation cannot push out a smaller one. A state is outside the bound and is never evicted.
//
// The zero value is ready to use, with the default bound. No method waits for anything, so
// none looks at its context.
type Memory struct {
	maxBytes int

	mu       sync.Mutex
	states   map[string][]byte
	archives archives
}

// NewMemory returns a store whose archives hold at most maxBytes, bookkeeping
// included. Zero or less means 64 MiB.
func NewMemory(maxBytes int) *Memory { return &Memory{maxBytes: maxBytes} }

// Load returns the state that was last saved, or nil if there is none.
func (s *Memory) Load(_ context.Context, id string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.states[id]), nil
}

// Swap saves next if the saved state is still old, or returns ErrConflict.
func (s *Memory) Swap(_ context.Context, id string, old, next []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !bytes.Equal(s.states[id], old):
		return ErrConflict
	case len(next) == 0:
		s.delete(id)
	case s.states == nil:
		s.states = map[string][]byte{strings.Clone(id): bytes.Clone(next)}
	default:
		s.states[strings.Clone(id)] = bytes.Clone(next)
	}
	return nil
}

// Put archives texts, and then evicts until the store is within its bound again. If this conversation
// holds the most, what is evicted may include some of the new texts. A batch that is larger than the
// whole bound is refused, and changes nothing. So is one for an id that has no state.
func (s *Memory) Put(_ context.Context, id string, texts map[string]string) error {
	return s.put(id, texts, true)
}

// Put needs no state, which the library may keep elsewhere in memory.
func (p Private) Put(_ context.Context, id string, texts map[string]string) error {
	return p.put(id, texts, false)
}

func (s *Memory) put(id string, texts map[string]string, needsState bool) error {
	need := 0
	for ref, text := range texts {
		need += cost(id, ref, text)
	}
	if need > s.limit() {
		return fmt.Errorf("winnow: %d texts need %d bytes, and the memory store holds %d", len(texts), need, s.limit())
	}
	// The references are sorted so that the same calls always evict the same texts.
	refs := slices.Sorted(maps.Keys(texts))

	s.mu.Lock()
	defer s.mu.Unlock()
	if needsState && s.states[id] == nil {
		return ErrConflict
	}
	for _, ref := range refs {
		s.archives.add(id, ref, texts[ref])
	}
	s.archives.evictDownTo(s.limit())
	return nil
}

// Get returns an archived text, or ErrNotFound.
func (s *Memory) Get(_ context.Context, id, ref string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.archives.find(id, ref); e != nil {
		return e.text, nil
	}
	return "", ErrNotFound
}

// Refs lists the references in the archive, sorted.
func (s *Memory) Refs(_ context.Context, id string) ([]string, error) {
	s.mu.Lock()
	var refs []string
	for k := range kinds {
		for _, e := range s.archives.list(id, k) {
			refs = append(refs, e.ref)
		}
	}
	s.mu.Unlock()
	slices.Sort(refs)
	return refs, nil
}

// Remove takes texts out of the archive.
func (s *Memory) Remove(_ context.Context, id string, refs []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ref := range refs {
		if e := s.archives.find(id, ref); e != nil {
			s.archives.remove(e)
		}
	}
	return nil
}

// List returns the ids that have a state and start with prefix, sorted.
func (s *Memory) List(_ context.Context, prefix string) ([]string, error) {
	s.mu.Lock()
	var ids []string
	for id := range s.states {
		if strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	s.mu.Unlock()
	slices.Sort(ids)
	return ids, nil
}

// Delete removes the state and the archive.
func (s *Memory) Delete(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delete(id)
	return nil
}

func (s *Memory) delete(id string) {
	delete(s.states, id)
	for k := range kinds {
		for _, e := range s.archives.list(id, k) {
			s.archives.remove(e)
		}
	}
}

func (s *Memory) limit() int {
	if s.maxBytes <= 0 {
		return defaultMaxBytes
	}
	return s.maxBytes
}

// Package memstore is the in-memory store. It stands apart from package store
// so that the root package can use it as its default.
package memstore

import (
	"bytes"
	"container/list"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/winnow/winnow/internal/storage"
)

const (
	defaultMaxBytes = 64 << 20
	// entryBytes is charged for each text on top of its length. It covers the
	// entry, its list element and its slots in both maps, which churn leaves sparse.
	entryBytes = 384
)

// Store keeps conversations in memory. The bound is on all archives together;
// state is outside it and stays until it is deleted. The zero value is ready to
// use, with the default bound. Nothing here waits, so contexts are not consulted.
type Store struct {
	// MaxBytes is the bound, as for [New]. It must not change once the store is in use.
	MaxBytes int

	mu      sync.Mutex
	used    int
	states  map[string][]byte
	entries map[key]*list.Element
	// newest has each archive's last entry, from which the others are chained, so
	// that listing or deleting one archive does not walk them all.
	newest map[string]*entry
	order  list.List // of *entry, the next to be evicted first
}

type key struct{ id, ref string }

type entry struct {
	key
	text         string
	older, newer *entry // in the same archive
}

func cost(k key, text string) int { return entryBytes + len(k.id) + len(k.ref) + len(text) }

// New returns a store whose archives hold at most maxBytes, bookkeeping
// included. Zero or less means 64 MiB.
func New(maxBytes int) *Store { return &Store{MaxBytes: maxBytes} }

// Load returns the state last saved, or nil if there is none.
func (s *Store) Load(_ context.Context, id string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.states[id]), nil
}

// Swap saves next if the saved state is still old, or returns ErrConflict.
func (s *Store) Swap(_ context.Context, id string, old, next []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !bytes.Equal(s.states[id], old) {
		return storage.ErrConflict
	}
	if len(next) == 0 {
		delete(s.states, id)
		return nil
	}
	if s.states == nil {
		s.states = map[string][]byte{}
	}
	s.states[strings.Clone(id)] = bytes.Clone(next)
	return nil
}

// Put archives texts, and evicts those put longest ago to make room. A batch
// that is larger than the bound is refused whole, and evicts nothing.
func (s *Store) Put(_ context.Context, id string, texts map[string]string) error {
	limit := s.MaxBytes
	if limit <= 0 {
		limit = defaultMaxBytes
	}
	need := 0
	for ref, text := range texts {
		need += cost(key{id, ref}, text)
	}
	if need > limit {
		return fmt.Errorf("winnow: %d texts need %d bytes, and the memory store holds %d", len(texts), need, limit)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	// Sorted, so that the same calls always evict the same texts.
	for _, ref := range slices.Sorted(maps.Keys(texts)) {
		s.add(key{id, ref}, texts[ref])
	}
	// The batch is at the back and fits, so this stops short of it.
	for s.used > limit {
		s.remove(s.order.Front().Value.(*entry))
	}
	return nil
}

// Get returns an archived text, or ErrNotFound.
func (s *Store) Get(_ context.Context, id, ref string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.entries[key{id, ref}]
	if at == nil {
		return "", storage.ErrNotFound
	}
	return at.Value.(*entry).text, nil
}

// Refs lists the references in the archive, sorted.
func (s *Store) Refs(_ context.Context, id string) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refs []string
	for e := s.newest[id]; e != nil; e = e.older {
		refs = append(refs, e.ref)
	}
	slices.Sort(refs)
	return refs, nil
}

// Delete removes the state and the archive.
func (s *Store) Delete(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.states, id)
	for s.newest[id] != nil {
		s.remove(s.newest[id])
	}
	return nil
}

func (s *Store) add(k key, text string) {
	if at := s.entries[k]; at != nil {
		e := at.Value.(*entry)
		if e.text == text {
			s.order.MoveToBack(at)
			return
		}
		s.remove(e)
	}
	if s.entries == nil {
		s.entries, s.newest = map[key]*list.Element{}, map[string]*entry{}
	}
	// Copies, because a string may be a slice of a whole request body and would
	// keep all of it alive.
	k = key{strings.Clone(k.id), strings.Clone(k.ref)}
	e := &entry{key: k, text: strings.Clone(text), older: s.newest[k.id]}
	if e.older != nil {
		e.older.newer = e
	}
	s.newest[k.id] = e
	s.entries[k] = s.order.PushBack(e)
	s.used += cost(k, text)
}

func (s *Store) remove(e *entry) {
	if e.older != nil {
		e.older.newer = e.newer
	}
	switch {
	case e.newer != nil:
		e.newer.older = e.older
	case e.older != nil:
		s.newest[e.id] = e.older
	default:
		delete(s.newest, e.id)
	}
	s.order.Remove(s.entries[e.key])
	delete(s.entries, e.key)
	s.used -= cost(e.key, e.text)
}

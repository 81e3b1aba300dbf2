package sessions

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/store"
)

// saved is a conversation's state with the notes that belong to it, by reference. Neither is ever
// modified, so sessions and snapshots can share them.
type saved struct {
	state []byte
	notes map[string]string
}

func (s saved) weight() int {
	const noteBytes = 128
	weight := cap(s.state)
	for _, text := range s.notes {
		weight += noteBytes + len(text)
	}
	return weight
}

// shelf holds the archived texts of one conversation and its forks. A fork shares it so that it can
// read the originals of the stubs that it inherits. It can read nothing else there: a reference is
// the hash of a text, automatic recall keeps to the fork's own compactions, and only conversations
// with an id, which never fork, can use the recall tool.
type shelf struct {
	store *store.Memory
	id    string
	// holders counts the sessions and snapshots that use the shelf. It changes under the table's lock.
	holders atomic.Int32
}

func (s *shelf) hold() *shelf {
	s.holders.Add(1)
	return s
}

func (s *shelf) letGo() {
	s.holders.Add(-1)
	s.sweep()
}

// sweep empties a shelf that nothing holds.
func (s *shelf) sweep() {
	if s.holders.Load() == 0 {
		_ = s.store.Delete(context.Background(), s.id) // Memory cannot fail.
	}
}

// memory is the [winnow.Store] of one session, so it ignores ids. It keeps the notes that hold
// checkpoints with the state, where the archive's eviction cannot take them.
type memory struct {
	shelf *shelf

	mu    sync.Mutex
	saved saved
}

func (m *memory) get() saved {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.saved
}

func (m *memory) Load(context.Context, string) ([]byte, error) { return m.get().state, nil }

// Swap holds on to next, which a Conversation does not modify once it has saved it.
func (m *memory) Swap(_ context.Context, _ string, old, next []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(old, m.saved.state) {
		return winnow.ErrConflict
	}
	m.setLocked(next)
	return nil
}

// set replaces the state, whatever it was.
func (m *memory) set(state []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(state, m.saved.state) {
		m.setLocked(state)
	}
}

// setLocked replaces the state, and drops the notes that the new one does not name.
func (m *memory) setLocked(state []byte) {
	notes := maps.Clone(m.saved.notes)
	maps.DeleteFunc(notes, func(ref, _ string) bool { return !bytes.Contains(state, []byte(ref)) })
	m.saved = saved{state, notes}
}

// keepNotes keeps those of the texts that belong to the state, and returns the others.
func (m *memory) keepNotes(texts map[string]string) map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes, others := map[string]string{}, make(map[string]string, len(texts))
	maps.Copy(notes, m.saved.notes)
	for ref, text := range texts {
		if archive.Checkpoint.Owns(ref) {
			notes[strings.Clone(ref)] = text
		} else {
			others[ref] = text
		}
	}
	m.saved.notes = notes
	return others
}

func (m *memory) Put(ctx context.Context, _ string, texts map[string]string) error {
	// Someone may still be using the conversation of a session that has been evicted.
	defer m.shelf.sweep()
	return m.shelf.store.Put(ctx, m.shelf.id, m.keepNotes(texts))
}

func (m *memory) Get(ctx context.Context, _, ref string) (string, error) {
	if text, ok := m.get().notes[ref]; ok {
		return text, nil
	}
	return m.shelf.store.Get(ctx, m.shelf.id, ref)
}

func (m *memory) Refs(ctx context.Context, _ string) ([]string, error) {
	refs, err := m.shelf.store.Refs(ctx, m.shelf.id)
	refs = slices.AppendSeq(refs, maps.Keys(m.get().notes))
	slices.Sort(refs)
	return refs, err
}

// Delete leaves the shelf, which is emptied when the last of its holders lets go.
func (m *memory) Delete(context.Context, string) error {
	m.set(nil)
	return nil
}

// Remove leaves the texts of a shelf that a fork or a snapshot may still need.
func (m *memory) Remove(ctx context.Context, _ string, refs []string) error {
	m.mu.Lock()
	notes := maps.Clone(m.saved.notes)
	for _, ref := range refs {
		delete(notes, ref)
	}
	m.saved.notes = notes
	m.mu.Unlock()
	if m.shelf.holders.Load() > 1 {
		return nil
	}
	return m.shelf.store.Remove(ctx, m.shelf.id, refs)
}

func (m *memory) List(context.Context, string) ([]string, error) { return nil, errors.ErrUnsupported }

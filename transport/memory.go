package transport

import (
	"bytes"
	"context"
	"sync"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
)

// archive is one line of conversations' part of the table's archives. A fork
// shares it with the conversation that it came from, so as to read the originals
// of the stubs that it inherits. It can read nothing else there: a reference is the
// hash of a text, and only conversations with an id, which never fork, have recall.
type archive struct {
	id string
	// holders counts the sessions and snapshots that use it. The table's lock guards it.
	holders int
}

// memory is the [winnow.Store] of one session, and so ignores ids. Through it the
// table copies a conversation's state, and starts another from the copy.
type memory struct {
	archives *store.Memory

	mu sync.Mutex
	// state is shared and never modified: a Conversation only reads what it saves and loads.
	state   []byte
	archive *archive
}

func (m *memory) get() ([]byte, *archive) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state, m.archive
}

func (m *memory) set(state []byte, a *archive) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state, m.archive = state, a
}

func (m *memory) archiveID() string {
	_, a := m.get()
	return a.id
}

func (m *memory) Load(context.Context, string) ([]byte, error) {
	state, _ := m.get()
	return state, nil
}

func (m *memory) Swap(_ context.Context, _ string, old, next []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(old, m.state) {
		return winnow.ErrConflict
	}
	m.state = next
	return nil
}

func (m *memory) Put(ctx context.Context, _ string, texts map[string]string) error {
	return m.archives.Put(ctx, m.archiveID(), texts)
}

func (m *memory) Get(ctx context.Context, _, ref string) (string, error) {
	return m.archives.Get(ctx, m.archiveID(), ref)
}

func (m *memory) Refs(ctx context.Context, _ string) ([]string, error) {
	return m.archives.Refs(ctx, m.archiveID())
}

func (m *memory) Delete(ctx context.Context, _ string) error {
	_, a := m.get()
	m.set(nil, a)
	return m.archives.Delete(ctx, a.id)
}

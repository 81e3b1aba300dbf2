package sessions

import (
	"context"
	"errors"

	"github.com/winnow/winnow/internal/archive"
)

// mirrored is the harness's store as one conversation sees it, so it ignores ids. It keeps a copy of the
// state in the session's memory. A Conversation that is made again can start from that copy, and so
// need not depend on the store being up at that moment.
type mirrored struct {
	home   *home
	mirror *memory
}

// fromCopyKey marks a context with which the state is read from the copy.
type fromCopyKey struct{}

func (m *mirrored) Load(ctx context.Context, _ string) ([]byte, error) {
	if ctx.Value(fromCopyKey{}) != nil {
		return m.mirror.get().state, nil
	}
	state, err := m.load(ctx)
	if err == nil && state == nil && m.mirror.get().state != nil {
		// Another process may have deleted the conversation, and begun it again under another key.
		m.home.doubt()
		state, err = m.load(ctx)
	}
	if err == nil {
		m.mirror.set(state)
	}
	return state, err
}

func (m *mirrored) load(ctx context.Context) ([]byte, error) {
	id, err := m.home.locate(ctx)
	if err != nil {
		return nil, err
	}
	return m.home.store.Load(ctx, id)
}

func (m *mirrored) Swap(ctx context.Context, _ string, old, next []byte) error {
	id, err := m.home.locate(ctx)
	if err != nil {
		return err
	}
	if err := m.home.store.Swap(ctx, id, old, next); err != nil {
		return err
	}
	m.mirror.set(next)
	m.home.flush(ctx)
	return nil
}

func (m *mirrored) Put(ctx context.Context, _ string, texts map[string]string) error {
	id, err := m.home.locate(ctx)
	if err != nil {
		return err
	}
	if err = m.home.store.Put(ctx, id, texts); err == nil {
		m.mirror.keepNotes(texts)
	}
	return err
}

func (m *mirrored) Get(ctx context.Context, _, ref string) (string, error) {
	if ctx.Value(fromCopyKey{}) != nil {
		if text, ok := m.mirror.get().notes[ref]; ok {
			return text, nil
		}
		return "", errors.New("transport: the copy of the state is not whole")
	}
	id, err := m.home.locate(ctx)
	if err != nil {
		return "", err
	}
	text, err := m.home.store.Get(ctx, id, ref)
	if err == nil && archive.Checkpoint.Owns(ref) {
		m.mirror.keepNotes(map[string]string{ref: text})
	}
	return text, err
}

func (m *mirrored) Refs(ctx context.Context, _ string) ([]string, error) {
	id, err := m.home.locate(ctx)
	if err != nil {
		return nil, err
	}
	return m.home.store.Refs(ctx, id)
}

func (m *mirrored) Delete(ctx context.Context, _ string) error { return m.home.erase(ctx) }

func (m *mirrored) Remove(ctx context.Context, _ string, refs []string) error {
	id, err := m.home.locate(ctx)
	if err != nil {
		return err
	}
	return m.home.store.Remove(ctx, id, refs)
}

func (m *mirrored) List(context.Context, string) ([]string, error) { return nil, errors.ErrUnsupported }

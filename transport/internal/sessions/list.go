package sessions

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/contain"
)

// List returns the ids of the conversations that an address's caller has, sorted.
func (t *Table) List(ctx context.Context, at Address) ([]string, error) {
	ids, err := t.idsOf(ctx, at)
	var held []string
	for i := 0; i < len(ids) && err == nil; i++ {
		var n *named
		at.ID = ids[i]
		if n, err = t.resolve(ctx, at, nil); err != nil {
			break
		}
		// A state that cannot be read is listed, since it may still hold text.
		if s, unread := n.engine.State(ctx); unread != nil || !s.LastRequest.IsZero() || s.HasSettings() {
			held = append(held, at.ID)
		}
	}
	return held, err
}

// DeleteAll deletes all the conversations of an address's caller, with or without an id, and reports
// whether it found any.
func (t *Table) DeleteAll(ctx context.Context, at Address) (found bool, _ error) {
	unnamed := t.dismiss(func(g group) bool { return g == group{scope: at.Scope} })
	for _, c := range unnamed {
		_ = c.Delete(ctx) // It is in memory, which cannot fail.
	}
	ids, err := t.idsOf(ctx, at)
	for _, at.ID = range ids {
		err = errors.Join(err, t.Delete(ctx, at))
	}
	return len(unnamed)+len(ids) > 0, err
}

// idsOf returns every id under which anything of a caller's is held, sorted.
func (t *Table) idsOf(ctx context.Context, at Address) (ids []string, _ error) {
	prefixes := []string{key{scope: at.Scope}.String(), key{scope: at.Scope}.recordID()}
	if host := t.hostFor(at); at.ByCredentials {
		prefixes = append(prefixes, directoryPrefix)
	} else if host != (Host{}) {
		prefixes = append(prefixes, key{scope: host.scopeOf(at.Caller)}.String())
	}
	for _, prefix := range prefixes {
		found, err := contain.Get("the store", func() ([]string, error) { return t.store.List(ctx, prefix) })
		if err != nil {
			return nil, err
		}
		for _, id := range found {
			if id = strings.TrimPrefix(id, prefix); prefix == directoryPrefix {
				if d, _, err := t.readDirectory(ctx, id); err != nil {
					return nil, err
				} else if d.homeOf(at.Scope) == at.Scope {
					continue
				}
			}
			ids = append(ids, id)
		}
	}
	defer t.lock()()
	for k := range t.live {
		// A first request that is in progress may not have saved anything yet.
		if n := t.live[k].Value(); n != nil && k.scope == at.Scope && n.used.Load() {
			ids = append(ids, k.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Has reports whether the conversation at an address has been used, even if it has been deleted since.
func (t *Table) Has(ctx context.Context, at Address) (bool, error) {
	n, err := t.resolve(ctx, at, nil)
	if err != nil || n.used.Load() {
		return err == nil, err
	}
	shelf := archive.NewShelf(t.store, n.key.String())
	data, err := shelf.Load(ctx)
	if data == nil && err == nil {
		data, err = shelf.Tombstone().Load(ctx)
	}
	if errors.Is(err, archive.ErrState) {
		return true, nil
	}
	return data != nil, err
}

package sessions

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
)

// The first release stored a named caller's conversation under a key that includes the host. The second
// left such a conversation where it was, and kept a record beside every conversation. At its first use,
// a conversation is moved to its own key and the record goes.

// record is what the second release stored under [key.recordID]. It holds no message text.
type record struct {
	Version int `json:"winnow_transport"`
	// Used says that the conversation has made a model request, in the role below.
	Used bool `json:"used,omitempty"`
	role
	// Scope is set if the conversation is under the key that the first release gave it.
	Scope Scope `json:"scope,omitzero"`
	// Cleared says that the conversation was deleted before that key could be worked out. Whatever is
	// found under it is to be deleted too.
	Cleared bool `json:"cleared,omitempty"`
}

// recordID returns the id of a conversation's record, which can be that of no conversation.
func (k key) recordID() string { return k.scope.String() + "#" + k.id }

// scopeOf returns the scope that the first release gave to a caller at this host.
func (h Host) scopeOf(caller string) Scope { return ScopeOf("caller", h.URL, h.Header, caller) }

// hostFor returns the host of an address. One that has none gets that of the latest request.
func (t *Table) hostFor(at Address) Host {
	defer t.lock()()
	if at.Host != (Host{}) {
		t.host = at.Host
	}
	return t.host
}

// older returns a conversation's record, and the id that the first release may have stored it under, or
// "". A record that is damaged or newer counts as none.
func (t *Table) older(ctx context.Context, n *named, host Host) (rec record, id string, _ error) {
	data, err := archive.NewShelf(t.store, n.key.recordID()).Load(ctx)
	if err != nil && !errors.Is(err, winnow.ErrState) {
		return rec, "", err
	}
	if json.Unmarshal(data, &rec) != nil || rec.Version != 1 {
		rec = record{}
	}
	if rec.Scope != (Scope{}) {
		id = key{rec.Scope, n.key.id}.String()
	} else if n.caller != "" && host != (Host{}) {
		id = key{host.scopeOf(n.caller), n.key.id}.String()
	}
	return rec, id, nil
}

// upgrade moves a conversation from where an earlier release stored it, and returns its label if that is known.
func (t *Table) upgrade(ctx context.Context, n *named, host Host) (label []byte, _ error) {
	rec, id, err := t.older(ctx, n, host)
	if err != nil || id == "" && !rec.Used {
		return nil, err
	}
	if id != "" && rec.Cleared {
		err = archive.NewShelf(t.store, id).Delete(ctx)
	} else if id != "" && (rec.Scope != Scope{} || !rec.Used) {
		err = n.engine.MoveFrom(ctx, id)
	}
	if err == nil && rec.Version > 0 {
		err = archive.NewShelf(t.store, n.key.recordID()).Delete(ctx)
	}
	if rec.Used {
		label, _ = json.Marshal(rec.role) // Numbers and booleans always encode.
	}
	return label, err
}

// deleteOlder deletes what an earlier release stored for a conversation. It comes before the deletion of
// the conversation's own state, which it reads.
func (t *Table) deleteOlder(ctx context.Context, n *named) error {
	if t.config.Store == nil {
		return nil
	}
	rec, id, err := t.older(ctx, n, t.hostFor(Address{}))
	if err == nil && id != "" {
		err = archive.NewShelf(t.store, id).Delete(ctx)
	}
	if err != nil {
		return err
	}
	shelf := archive.NewShelf(t.store, n.key.recordID())
	if err := shelf.Delete(ctx); err != nil || id != "" || rec.Used || !t.config.NamesCallers || n.caller == "" {
		return err
	}
	if own, err := archive.NewShelf(t.store, n.key.String()).Load(ctx); (own != nil || err != nil) && !rec.Cleared {
		return nil // The deletion of the state reports a store that fails.
	}
	data, _ := json.Marshal(record{Version: 1, Cleared: true}) // Numbers and booleans always encode.
	return shelf.Swap(ctx, nil, data)
}

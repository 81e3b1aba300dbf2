package sessions

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history"
)

// A caller who is known only by credentials has new ones whenever a token is refreshed. So the store has a
// directory for each id, which lists the conversations that such callers have under it. New credentials join
// the conversation whose history they carry on. It stays under its first key, so there is never a second copy.

// directoryPrefix and the id make the id of a directory in the store.
const directoryPrefix = "credentials@"

// directory holds only hashes, and is part of the stored format.
type directory struct {
	Version int `json:"winnow_directory"`
	// Entries are in the order in which they were last renewed.
	Entries []entry `json:"entries"`
}

// entry is one conversation.
type entry struct {
	// Home is the scope that it is stored under, and Later has the latest of those that have joined it.
	Home  Scope   `json:"home"`
	Later []Scope `json:"later,omitempty"`
	// First is that of its mark. It says which conversations to try first.
	First uint64 `json:"first,omitempty"`
	// Hour, counted from 1970, makes the directory be written often enough to outlive a store's expiry.
	Hour int64 `json:"hour"`
}

// A directory keeps mostEntries conversations, each with mostLater scopes. A request is compared with at most
// mostCandidates of them, since each costs a read.
const mostEntries, mostLater, mostCandidates = 1024, 8, 32

func thisHour() int64 { return time.Now().Unix() / int64(time.Hour/time.Second) }

// homeOf returns the scope under which a caller's conversation is stored.
func (d *directory) homeOf(s Scope) Scope {
	if at := slices.IndexFunc(d.Entries, func(e entry) bool { return slices.Contains(e.Later, s) }); at >= 0 {
		return d.Entries[at].Home
	}
	return s
}

// renew records that a caller uses the conversation at home, and no other.
func (d *directory) renew(caller, home Scope, first uint64) {
	next := entry{Home: home, First: first, Hour: thisHour()}
	for i := range d.Entries {
		e := &d.Entries[i]
		if e.Later = slices.DeleteFunc(e.Later, func(s Scope) bool { return s == caller }); e.Home == home {
			next.Later, next.First = e.Later, e.First
		}
	}
	if caller != home {
		d.remove(caller)
		next.Later = append(next.Later[max(len(next.Later)-mostLater+1, 0):], caller)
	}
	d.remove(home)
	d.Entries = append(d.Entries[max(len(d.Entries)-mostEntries+1, 0):], next)
}

func (d *directory) remove(home Scope) {
	d.Entries = slices.DeleteFunc(d.Entries, func(e entry) bool { return e.Home == home })
}

// readDirectory returns an id's directory, and its bytes. One that is damaged or newer comes back empty.
func (t *Table) readDirectory(ctx context.Context, id string) (d directory, data []byte, err error) {
	data, err = archive.NewShelf(t.store, directoryPrefix+id).Load(ctx)
	if json.Unmarshal(data, &d) != nil || d.Version != 1 {
		d.Entries = nil
	}
	if errors.Is(err, winnow.ErrState) {
		err = nil
	}
	return d, data, err
}

// editDirectory changes an id's directory, unless a newer release has written it.
func (t *Table) editDirectory(ctx context.Context, id string, edit func(*directory)) error {
	for {
		d, old, err := t.readDirectory(ctx, id)
		if err != nil || d.Version > 1 {
			return err
		}
		var next []byte
		if edit(&d); len(d.Entries) > 0 {
			next, _ = json.Marshal(directory{1, d.Entries}) // Numbers and scopes always encode.
		}
		if slices.Equal(old, next) {
			return nil
		}
		// A conflict means that another writer has succeeded, so this ends.
		if err := archive.NewShelf(t.store, directoryPrefix+id).Swap(ctx, old, next); !errors.Is(err, winnow.ErrConflict) {
			return err
		}
	}
}

// resolve returns the conversation that an address reaches, given its request's history or nil. With an
// error of the store's, it still returns the likeliest one.
func (t *Table) resolve(ctx context.Context, at Address, h *hashedHistory) (*named, error) {
	host := t.hostFor(at)
	n, err := t.find(at, t.joined)
	if err == nil {
		err = t.open(ctx, n, host)
	}
	if err != nil || !at.ByCredentials || n.listed.Load() == thisHour() && (h == nil || h.replies() == 0 || n.goesOnIn(h)) {
		return n, err
	}
	d, _, err := t.readDirectory(ctx, at.ID)
	if err != nil {
		return n, err
	}
	own, err := t.openAt(ctx, d.homeOf(at.Scope), at.ID)
	if err != nil {
		return n, err
	}
	if h == nil {
		return own, nil
	}
	if n, err = t.carriedOn(ctx, &d, own, h); err == nil && n != own && own.key.scope == at.Scope {
		err = n.absorb(ctx, own)
	}
	if err == nil {
		err = t.editDirectory(ctx, at.ID, func(d *directory) { d.renew(at.Scope, n.key.scope, h.first()) })
	}
	if err == nil {
		n.listed.Store(thisHour())
		t.join(at.key(), n)
	}
	return n, err
}

func (t *Table) openAt(ctx context.Context, home Scope, id string) (*named, error) {
	n, err := t.find(Address{Scope: home, ID: id}, nil)
	if err == nil {
		err = t.open(ctx, n, Host{})
	}
	return n, err
}

// carriedOn returns the conversation in a directory that h carries on. If that may be own, or there is none,
// it returns own. If it is one that has been deleted, the error is [winnow.ErrDeleted].
func (t *Table) carriedOn(ctx context.Context, d *directory, own *named, h *hashedHistory) (*named, error) {
	if h.replies() == 0 || own.likeness(ctx, h) > unlike {
		return own, nil
	}
	var likely, others []Scope
	for _, e := range slices.Backward(d.Entries) {
		if e.First == h.first() {
			likely = append(likely, e.Home)
		} else {
			others = append(others, e.Home)
		}
	}
	var deleted state.Endings
	best, bestLike, homes := own, unlike, append(likely, others...)
	for i := 0; i < min(len(homes), mostCandidates) && bestLike < extended; i++ {
		n, err := t.openAt(ctx, homes[i], own.key.id)
		if err != nil {
			return own, err
		}
		if like := n.likeness(ctx, h); like > bestLike {
			best, bestLike = n, like
		} else if n != own {
			deleted = append(deleted, n.engine.Current().Deleted...)
		}
	}
	if best == own && len(deleted) > 0 && deleted.CarriedOnBy(history.Chain{}.Next(h.prompt.Messages, nil)) {
		return own, winnow.ErrDeleted
	}
	return best, nil
}

// likeness says how well h carries on from the conversation's last request, for a caller who has nothing else
// to show that it is theirs. It takes more than a greeting, which anyone may have sent.
func (n *named) likeness(ctx context.Context, h *hashedHistory) likeness {
	var m mark
	if s, _ := n.engine.State(ctx); json.Unmarshal([]byte(s.Label), &m) != nil || m.Len == 0 {
		return unlike
	}
	const enoughReplies = 4
	at, next := h.stepOf(&m), h.mark(habits{})
	switch like, now := h.likeness(&m, at, false); {
	case m.Replies == 0 && h.replies() > 1, m.Replies < 2 && !now.Grows:
		return unlike
	case like > unlike:
		return like
	case m.Replies < enoughReplies, next.Stem == m.Began[0] && next.Whole != m.Began[1], next.First != m.First && at == m.Replies:
		return unlike // It may be another user's, with the same canned turns or the same answers.
	case m.Ending.CarriedOnBy(h.chain):
		return shifted // The user has edited or rewound it.
	}
	return unlike
}

// absorb ends a conversation that new credentials began, as with a side call, before they showed that they
// belong to n. Any notes and settings that it was given are meant for n.
func (n *named) absorb(ctx context.Context, begun *named) error {
	s := begun.engine.Current()
	if s.LastRequest.IsZero() && !s.HasSettings() {
		return nil
	}
	if err := n.engine.Inherit(ctx, &s); err != nil {
		return err
	}
	return begun.engine.Delete(ctx)
}

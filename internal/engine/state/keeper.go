package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/archive"
)

// Keeper holds the committed state of one conversation. Callers get copies of that
// state, and a copy counts for nothing until it is handed back to one of three
// methods. They differ in what they promise:
//
//   - Save commits the state only if the store has taken it.
//   - SaveOrHold also commits it while the store is down, and saves it later.
//   - Remember commits it in memory alone, for a change that is not worth a write.
//
// Current, Lost and Peek may be called at any time. The other methods must be called one
// at a time.
type Keeper struct {
	// shelf is nil if the state lives in memory only.
	shelf *archive.Shelf
	// lease is how long another process's run may stay open before that process is
	// assumed to have ended.
	lease time.Duration

	codec *codec
	// stored is the bytes that were last loaded or saved. unsure is those of a save that got no answer,
	// and so may have been made.
	stored, unsure []byte
	// notes are to be removed from the archive after the next save, unless that names them.
	notes []string
	// born is when the state was first saved. If that changes, the state was lost and begun again.
	born time.Time
	// behind says that the store lacks a change which the next call should save.
	behind bool
	// unread says that the last attempt to load the state failed.
	unread bool
	// tomb is the time in the tombstone when the store was last found to have no state. It counts once looked is set.
	tomb   time.Time
	looked bool
	// deleted says that someone has deleted the conversation that this keeper had, and that no other has begun.
	// ended are the endings of that conversation.
	deleted bool
	ended   Endings
	// damage says what is wrong with the stored bytes, until a save has set them aside.
	damage error
	// revived says that the state has been restored from memory, and is in no store yet.
	revived bool

	mu     sync.Mutex
	state  State
	loaded bool
	// lost is the state that the conversation had before the store lost it or someone deleted it.
	lost *State
}

// NewKeeper returns a keeper that saves to shelf, or nowhere if that is nil.
func NewKeeper(shelf *archive.Shelf, lease time.Duration) *Keeper {
	return &Keeper{shelf: shelf, lease: lease, codec: newCodec(shelf), loaded: shelf == nil}
}

// Current returns a copy of the committed state, and reports whether it has been loaded.
func (k *Keeper) Current() (s State, loaded bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state, k.loaded
}

// Behind reports whether the store lacks a change that should be saved.
func (k *Keeper) Behind() bool { return k.behind }

// Unsure reports whether an outage has kept the keeper from knowing what the store holds.
func (k *Keeper) Unsure() bool { return k.unread || k.unsure != nil }

// Refresh brings the committed state up to what the store holds. Running says that
// this process has a run in progress, which must not be taken for a dead one.
func (k *Keeper) Refresh(ctx context.Context, running bool) error {
	if k.shelf == nil {
		return nil
	}
	data, err := k.load(ctx)
	s, loaded := k.Current()
	if err == nil {
		if k.behind && k.unsure != nil && bytes.Equal(data, k.unsure) {
			k.stored, k.revived = data, false // What has been held since then builds on that save.
		}
		if k.unsure = nil; data == nil || !bytes.Equal(data, k.stored) {
			s, err = k.adopt(ctx, s, data)
		}
	}
	if k.unread = err != nil; k.unread {
		return err
	}
	// A run that is still open at the first load is assumed to have crashed. One that
	// appears later belongs to another replica, and is given the time that it may need.
	var lease time.Duration
	if loaded {
		lease = k.lease
	}
	if !running && s.FailRuns(lease) {
		k.behind = true
	}
	k.Remember(s)
	return nil
}

// adopt returns the state to go on with, given the one that this process has and the bytes that the store has.
func (k *Keeper) adopt(ctx context.Context, was State, data []byte) (State, error) {
	s, born, err := k.codec.decode(ctx, data)
	if errors.Is(err, errDamaged) {
		if k.stored == nil {
			was = salvage(data)
		}
		was.Stale, k.codec, k.stored, k.behind, k.damage = true, newCodec(k.shelf), data, true, err
		k.born = cmp.Or(k.born, Now())
		return was, nil
	} else if err != nil {
		return s, err
	}
	// Replaced says that the state which this process had, saved or restored, is not the one in the store.
	replaced := k.stored != nil && (data == nil || !born.Equal(k.born)) || k.revived && data != nil
	if data == nil || replaced || k.stored == nil && k.looked {
		tomb, err := k.shelf.Tombstone().Load(ctx)
		if err != nil {
			return s, unreachable("loading", err)
		}
		t := readTombstone(tomb)
		switch {
		case k.stored != nil && tomb != nil && t.Born.Equal(k.born), k.stored == nil && k.looked && !t.Deleted.Equal(k.tomb):
			k.forget()
			k.deleted, k.ended = data == nil, was.Endings
		case replaced:
			k.Lose(was)
		case data == nil:
			s = was // Whatever is held has yet to be saved.
		}
		if k.tomb, k.looked = t.Deleted, true; data == nil {
			s.Deleted = slices.Concat(k.ended, t.Endings)
			return s, nil
		}
	}
	k.stored, k.born, k.behind, k.damage = data, born, false, nil
	s.Deleted = slices.Concat(k.ended, s.Deleted)
	s.Deleted = s.Deleted[:min(len(s.Deleted), keptEndings)]
	return s, nil
}

// HasRead reports whether the keeper has ever learnt what the store holds.
func (k *Keeper) HasRead() bool { return k.looked || k.stored != nil }

// Saves reports whether the keeper has a store.
func (k *Keeper) Saves() bool { return k.shelf != nil }

// Deleted reports whether another process has deleted the conversation, and no other has begun since.
func (k *Keeper) Deleted() bool { return k.deleted }

// Damage returns what is wrong with the state in the store, until that has been replaced.
func (k *Keeper) Damage() error { return k.damage }

// Notes returns the references of the notes that the saved state names.
func (k *Keeper) Notes() map[string]bool {
	notes := map[string]bool{}
	for _, ref := range notesIn(k.stored) {
		notes[ref] = true
	}
	return notes
}

// Peek returns the committed state. If that has not been loaded yet, it reads the store
// without committing anything.
func (k *Keeper) Peek(ctx context.Context) (State, error) {
	s, loaded := k.Current()
	if loaded {
		return s, nil
	}
	data, err := k.load(ctx)
	if err == nil {
		s, _, err = newCodec(k.shelf).decode(ctx, data)
	}
	s.FailRuns(0)
	return s, err
}

func (k *Keeper) load(ctx context.Context) ([]byte, error) {
	data, err := k.shelf.Load(ctx)
	if err != nil {
		return nil, unreachable("loading", err)
	}
	return data, nil
}

// Gone reports whether the store has lost the state that was last loaded or saved. It may hold a new
// conversation in its place.
func (k *Keeper) Gone(ctx context.Context) bool { return k.Watch()(ctx) }

// Watch returns a function that answers as [Keeper.Gone] would now. That function may be called at any time.
func (k *Keeper) Watch() (gone func(context.Context) bool) {
	stored, born := k.stored, k.born
	return func(ctx context.Context) bool {
		if stored == nil {
			return false
		}
		data, err := k.shelf.Load(ctx)
		return err == nil && !bytes.Equal(data, stored) && (data == nil || !bornAt(data).Equal(born))
	}
}

// Lose sets s aside as the state that the store has lost, and commits that of a new conversation.
func (k *Keeper) Lose(s State) {
	k.forget()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lost = &s
}

// forget commits the state of a new conversation, and keeps nothing of the last.
func (k *Keeper) forget() {
	k.codec, k.stored, k.born, k.behind, k.revived, k.damage = newCodec(k.shelf), nil, time.Time{}, false, false, nil
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state, k.lost = State{}, nil
}

// DropUnsaved forgets a state that is in no store yet, but for what it knows of deleted conversations.
func (k *Keeper) DropUnsaved() {
	if s, _ := k.Current(); k.stored == nil {
		k.forget()
		k.Remember(State{Deleted: s.Deleted})
	}
}

// Lost returns the state that was set aside, or nil. It is for the caller to restore it or not.
func (k *Keeper) Lost() *State {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lost
}

// Settle notes that a conversation is going on, and forgets the state that was set aside.
func (k *Keeper) Settle() {
	k.deleted = false
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lost = nil
}

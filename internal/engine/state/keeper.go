package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/archive"
)

// This file keeps a conversation's state in a store, and owns the format in
// which it is saved.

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
	if k.unread = err != nil; k.unread {
		return err
	}
	s, loaded := k.Current()
	if k.behind && k.unsure != nil && bytes.Equal(data, k.unsure) {
		k.stored, k.revived = data, false // What has been held since then builds on that save.
	}
	k.unsure = nil
	if !loaded || !bytes.Equal(data, k.stored) {
		was := s
		var born time.Time
		if s, born, err = k.codec.decode(ctx, data); err != nil {
			return err
		}
		if k.revived || k.stored != nil && (data == nil || !born.Equal(k.born)) {
			k.Lose(was)
		}
		k.stored, k.born, k.behind = data, born, false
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
	k.codec, k.stored, k.born, k.behind, k.revived = newCodec(k.shelf), nil, time.Time{}, false, false
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state, k.lost = State{}, &s
}

// Lost returns the state that was set aside, or nil. From the store alone, nobody can tell whether it was
// deleted on purpose, so it is for the caller to restore it or not.
func (k *Keeper) Lost() *State {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lost
}

// Settle forgets the state that was set aside.
func (k *Keeper) Settle() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lost = nil
}

// Open makes sure that the store has a state for the conversation, without which it takes no texts. If that
// fails, so will the write that follows.
func (k *Keeper) Open(ctx context.Context) {
	if s, _ := k.Current(); k.shelf != nil && k.stored == nil && k.Lost() == nil {
		_ = k.Save(ctx, s)
	}
}

// Save writes s to the store and commits it, or does neither.
func (k *Keeper) Save(ctx context.Context, s State) error {
	if k.shelf != nil {
		if k.stored == nil && k.born.IsZero() {
			k.born = Now()
		}
		data, err := k.codec.encode(ctx, &s, k.born)
		if err == nil && !bytes.Equal(data, k.stored) {
			err = k.shelf.Swap(ctx, k.stored, data)
		}
		k.notes = slices.Concat(k.notes, notesIn(k.stored), notesIn(data))
		if err != nil {
			// Another writer may remove the notes that no state names, so any that are new must be written again.
			k.codec = newCodec(k.shelf)
			if errors.Is(err, archive.ErrConflict) {
				return err
			}
			if k.unsure == nil {
				k.unsure = data
			}
			return unreachable("saving", err)
		}
		k.stored, k.unsure, k.behind, k.revived = data, nil, false, false
		named := notesIn(data)
		slices.Sort(k.notes)
		k.notes = slices.DeleteFunc(slices.Compact(k.notes), func(ref string) bool { return slices.Contains(named, ref) })
		if k.shelf.Remove(ctx, k.notes) == nil {
			k.notes = nil
		}
	}
	k.Remember(s)
	return nil
}

// SaveOrHold is Save, but it commits s through an outage too. It still reports the outage.
func (k *Keeper) SaveOrHold(ctx context.Context, s State) error {
	err := k.Save(ctx, s)
	if IsOutage(ctx, err) {
		k.Hold(s)
	}
	return err
}

// Hold commits s and leaves it to a later call to save. If another writer saves first,
// that writer's state wins.
func (k *Keeper) Hold(s State) {
	k.Remember(s)
	k.behind = true
}

// Revive is Hold for a state that has been restored from the one that was lost. If another writer saves
// first, s is set aside as lost in its turn, so that it can be restored again.
func (k *Keeper) Revive(s State) {
	k.Hold(s)
	k.revived = true
}

// Remember commits s in memory.
func (k *Keeper) Remember(s State) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state, k.loaded = s, true
}

// unreachableError is a store's failure to answer.
type unreachableError struct{ error }

func unreachable(doing string, cause error) error {
	return unreachableError{fmt.Errorf("winnow: %s state: %w", doing, cause)}
}

func (e unreachableError) Unwrap() error { return e.error }

// IsOutage reports whether err says only that the store is down. A request can outlive that.
func IsOutage(ctx context.Context, err error) bool {
	_, down := errors.AsType[unreachableError](err)
	return down && ctx.Err() == nil && !errors.Is(err, archive.ErrState) && !errors.Is(err, archive.ErrDeleted)
}

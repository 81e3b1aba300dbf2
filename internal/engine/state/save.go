package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/archive"
)

// Open makes sure that the store has a state for the conversation, without which it takes no texts. If that
// fails, so will the write that follows.
func (k *Keeper) Open(ctx context.Context, endings Endings) {
	if s, _ := k.Current(); k.shelf != nil && k.stored == nil && k.Lost() == nil {
		s.Endings = endings
		_ = k.Save(ctx, s)
	}
}

// Save writes s to the store and commits it, or does neither.
func (k *Keeper) Save(ctx context.Context, s State) error {
	if k.shelf != nil {
		err := k.prepare(ctx, s)
		if err == nil {
			err = k.swap(ctx, s)
		}
		if errors.Is(err, archive.ErrConflict) || errors.Is(err, archive.ErrDeleted) {
			return err
		} else if err != nil {
			return unreachable("saving", err)
		}
		k.behind, k.revived, k.damage = false, false, nil
	}
	k.Remember(s)
	return nil
}

var errNotLoaded = errors.New("it has yet to be loaded")

// prepare does what must come before s is saved. A damaged state is set aside. A new one is begun without
// any text, and is removed again if a deletion has come in between.
func (k *Keeper) prepare(ctx context.Context, s State) error {
	switch {
	case k.deleted:
		return archive.ErrDeleted
	case k.damage != nil:
		return k.shelf.Put(ctx, map[string]string{archive.Damaged.Ref(string(k.stored)): string(k.stored)})
	case k.stored != nil:
		return nil
	case !k.looked:
		return errNotLoaded
	}
	// Should the save lose to a deletion, the endings say which history that has ended.
	held, _ := k.Current()
	held.Endings = s.Endings
	k.Remember(held)

	bare := s
	bare.Notes, bare.Unpinned, bare.Instructions, bare.Checkpoints, bare.Attachments, bare.Calls = nil, nil, "", nil, nil, nil
	k.born = cmp.Or(k.born, Now())
	if err := k.swap(ctx, bare); err != nil {
		return err
	}
	tomb, err := k.shelf.Tombstone().Load(ctx)
	if err != nil || readTombstone(tomb).Deleted.Equal(k.tomb) {
		return err
	}
	k.forget()
	k.deleted, k.ended = true, s.Endings
	return cmp.Or(Erase(ctx, k.shelf, s), archive.ErrDeleted)
}

// swap writes s in place of the stored state, and then removes the notes that s does not name.
func (k *Keeper) swap(ctx context.Context, s State) error {
	data, err := k.codec.encode(ctx, &s, k.born)
	if err == nil && !bytes.Equal(data, k.stored) {
		err = k.shelf.Swap(ctx, k.stored, data)
	}
	named := notesIn(data)
	k.notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(k.notes, notesIn(k.stored), named))))
	if err != nil {
		// Another writer may remove the notes that no state names, so any that are new must be written again.
		if k.codec = newCodec(k.shelf); !errors.Is(err, archive.ErrConflict) && k.unsure == nil {
			k.unsure = data
		}
		return err
	}
	k.stored, k.unsure = data, nil
	k.notes = slices.DeleteFunc(k.notes, func(ref string) bool { return slices.Contains(named, ref) })
	k.RemoveNotes(ctx)
	return nil
}

// RemoveNotes removes the notes that this process has written or replaced, and that no state names. The
// caller must know that the store holds no state that this process has seen, or only the one that it saved.
func (k *Keeper) RemoveNotes(ctx context.Context) {
	if k.shelf.Remove(ctx, k.notes) == nil {
		k.notes = nil
	}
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

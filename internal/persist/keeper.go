// Package persist keeps a conversation's state in a store, and owns the format in
// which it is saved.
package persist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/state"
	"github.com/winnow/winnow/internal/storage"
)

// Keeper holds the committed state of one conversation. Callers get copies of that
// state, and a copy counts for nothing until it is handed back to one of three
// methods. They differ in what they promise:
//
//   - Save commits the state only if the store has taken it.
//   - SaveOrHold also commits it while the store is down, and saves it later.
//   - Remember commits it in memory alone, for a change that is not worth a write.
//
// Current and Peek may be called at any time. The other methods must be called one
// at a time.
type Keeper struct {
	// shelf is nil if the state lives in memory only.
	shelf *storage.Shelf
	// lease is how long another process's run may stay open before that process is
	// assumed to have ended.
	lease time.Duration

	// stored is the bytes that were last loaded or saved.
	stored []byte
	// behind says that the store lacks a change which the next call should save.
	behind bool

	mu     sync.Mutex
	state  state.State
	loaded bool
}

// NewKeeper returns a keeper that saves to shelf, or nowhere if that is nil.
func NewKeeper(shelf *storage.Shelf, lease time.Duration) *Keeper {
	return &Keeper{shelf: shelf, lease: lease, loaded: shelf == nil}
}

// Current returns a copy of the committed state, and reports whether it has been loaded.
func (k *Keeper) Current() (s state.State, loaded bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state, k.loaded
}

// Behind reports whether the store lacks a change that should be saved.
func (k *Keeper) Behind() bool { return k.behind }

// Refresh brings the committed state up to what the store holds. Running says that
// this process has a run in progress, which must not be taken for a dead one.
func (k *Keeper) Refresh(ctx context.Context, running bool) error {
	if k.shelf == nil {
		return nil
	}
	data, err := k.load(ctx)
	if err != nil {
		return err
	}
	s, loaded := k.Current()
	if !loaded || !bytes.Equal(data, k.stored) {
		if s, err = decode(data); err != nil {
			return err
		}
		k.stored, k.behind = data, false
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
func (k *Keeper) Peek(ctx context.Context) (state.State, error) {
	s, loaded := k.Current()
	if loaded {
		return s, nil
	}
	data, err := k.load(ctx)
	if err == nil {
		s, err = decode(data)
	}
	s.FailRuns(0)
	return s, err
}

func (k *Keeper) load(ctx context.Context) ([]byte, error) {
	data, err := k.shelf.Load(ctx)
	if err != nil {
		return nil, unreachableError{fmt.Errorf("winnow: loading state: %w", err)}
	}
	return data, nil
}

// Save writes s to the store and commits it, or does neither.
func (k *Keeper) Save(ctx context.Context, s state.State) error {
	if k.shelf != nil {
		data, err := encode(&s)
		if err == nil && !bytes.Equal(data, k.stored) {
			err = k.shelf.Swap(ctx, k.stored, data)
		}
		if errors.Is(err, storage.ErrConflict) {
			return err
		}
		if err != nil {
			return unreachableError{fmt.Errorf("winnow: saving state: %w", err)}
		}
		k.stored, k.behind = data, false
	}
	k.Remember(s)
	return nil
}

// SaveOrHold is Save, but it commits s through an outage too. It still reports the outage.
func (k *Keeper) SaveOrHold(ctx context.Context, s state.State) error {
	err := k.Save(ctx, s)
	if IsOutage(ctx, err) {
		k.Hold(s)
	}
	return err
}

// Hold commits s and leaves it to a later call to save. If another writer saves first,
// that writer's state wins.
func (k *Keeper) Hold(s state.State) {
	k.Remember(s)
	k.behind = true
}

// Remember commits s in memory.
func (k *Keeper) Remember(s state.State) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state, k.loaded = s, true
}

// unreachableError is a store's failure to answer.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

// IsOutage reports whether err says only that the store is down. A request can outlive that.
func IsOutage(ctx context.Context, err error) bool {
	_, down := errors.AsType[unreachableError](err)
	return down && ctx.Err() == nil && !errors.Is(err, storage.ErrState)
}

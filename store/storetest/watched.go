package storetest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
)

// longestCall is far more than a call takes on a busy machine, even if it queues behind a crowd.
const longestCall = 30 * time.Second

var errHung = errors.New("no answer in " + longestCall.String() + "; it may be waiting for a lock or a connection that the store itself holds")

// watched is a store whose calls cannot hang or panic. The first call that takes too long ends the check.
type watched struct {
	store winnow.Store
	check context.Context
	stop  context.CancelCauseFunc
}

func watch[T any](w watched, name string, call func() (T, error)) (value T, err error) {
	if err := w.check.Err(); err != nil {
		return value, err
	}
	// The wait does not end with the call's own context, because what the store then does is being tested.
	value, err = contain.Within(w.check, name, longestCall, errHung, func(context.Context) (T, error) { return call() })
	if errors.Is(err, errHung) {
		w.stop(fmt.Errorf("%s: %w", name, err))
	}
	return value, err
}

func (w watched) write(name string, call func() error) error {
	_, err := watch(w, name, func() (none struct{}, _ error) { return none, call() })
	return err
}

func (w watched) Load(ctx context.Context, id string) ([]byte, error) {
	return watch(w, "Load", func() ([]byte, error) { return w.store.Load(ctx, id) })
}

func (w watched) Swap(ctx context.Context, id string, old, next []byte) error {
	return w.write("Swap", func() error { return w.store.Swap(ctx, id, old, next) })
}

func (w watched) Put(ctx context.Context, id string, texts map[string]string) error {
	return w.write("Put", func() error { return w.store.Put(ctx, id, texts) })
}

func (w watched) Get(ctx context.Context, id, ref string) (string, error) {
	return watch(w, "Get", func() (string, error) { return w.store.Get(ctx, id, ref) })
}

func (w watched) Refs(ctx context.Context, id string) ([]string, error) {
	return watch(w, "Refs", func() ([]string, error) { return w.store.Refs(ctx, id) })
}

func (w watched) Remove(ctx context.Context, id string, refs []string) error {
	return w.write("Remove", func() error { return w.store.Remove(ctx, id, refs) })
}

func (w watched) Delete(ctx context.Context, id string) error {
	return w.write("Delete", func() error { return w.store.Delete(ctx, id) })
}

func (w watched) List(ctx context.Context, prefix string) ([]string, error) {
	return watch(w, "List", func() ([]string, error) { return w.store.List(ctx, prefix) })
}

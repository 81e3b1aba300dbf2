package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/store/storetest"
)

func ExampleCheck() {
	fmt.Println(storetest.Check(context.Background(), store.NewMemory(0)))
	// Output: <nil>
}

func TestCheckNamesTheBrokenRule(t *testing.T) {
	for rule, s := range map[string]winnow.Store{
		"an unknown id is empty":                         &emptyForNil{},
		"Swap compares before it saves":                  &overwrites{},
		"bytes come back unchanged":                      &mendsUTF8{},
		"the archive adds up":                            &unsorted{},
		"an unknown reference is not found":              &ownError{},
		"ids are kept apart":                             &foldsCase{},
		"Delete removes everything":                      &keepsArchive{},
		"the caller's data is not held":                  &sharesState{},
		"concurrent Swaps lose no update":                &losesUpdates{},
		"Remove takes out what it is given":              &hidesOnly{},
		"List finds the ids that have a state":           &listsByPattern{},
		"a Swap to no state deletes":                     &needsAState{},
		"Put needs a state":                              &putBegins{},
		"of concurrent first Swaps, one wins":            &upserts{},
		"a Put that races with Delete leaves nothing":    &checksThenPuts{},
		"a cancelled call tells no lie and does no harm": &absentOnError{},
	} {
		synctest.Test(t, func(t *testing.T) { assert.ErrorContains(t, storetest.Check(t.Context(), s), rule+": ") })
	}
}

func TestCheckReportsAStoreThatHangs(t *testing.T) {
	for _, c := range []struct {
		fault       poolFault
		connections int
		want        string
	}{
		{takesTwo, 1, "Swap compares before it saves: Swap: no answer"},
		{takesTwo, 25, "many conversations are served at once: Swap: no answer"},
		{leaksOnConflict, 1, "Swap compares before it saves: Swap: no answer"},
		{leaksOnCancel, 1, "a cancelled call tells no lie and does no harm: Swap: no answer"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &pooled{fault: c.fault, pool: make(chan struct{}, c.connections), testOver: make(chan struct{})}
			assert.ErrorContains(t, storetest.Check(t.Context(), s), c.want)
			close(s.testOver)
			time.Sleep(time.Second) // The calls that hung come to their end.
		})
	}
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, storetest.Check(t.Context(), &pooled{pool: make(chan struct{}, 1)}), "a sound store with one connection")
	})
}

func TestCheckReportsAPanic(t *testing.T) {
	assert.ErrorContains(t, storetest.Check(t.Context(), struct{ winnow.Store }{}), "Load panicked")
}

type poolFault int

const (
	takesTwo poolFault = iota + 1
	leaksOnConflict
	leaksOnCancel
)

// pooled needs a connection for a Swap, and waits for one whatever becomes of its context.
type pooled struct {
	store.Memory
	fault    poolFault
	pool     chan struct{}
	testOver chan struct{}
}

func (s *pooled) connect() (release func()) {
	select {
	case s.pool <- struct{}{}:
		time.Sleep(time.Millisecond)
		return func() { <-s.pool }
	case <-s.testOver:
		return func() {}
	}
}

func (s *pooled) Swap(ctx context.Context, id string, old, next []byte) error {
	release := s.connect()
	if s.fault == takesTwo {
		s.connect()()
	}
	err := s.Memory.Swap(ctx, id, old, next)
	if leaks := s.fault == leaksOnConflict && err != nil || s.fault == leaksOnCancel && ctx.Err() != nil; !leaks {
		release()
	}
	return err
}

// hidesOnly leaves a removed text out of Refs, and still serves it.
type hidesOnly struct {
	store.Memory
	removed sync.Map
}

func (s *hidesOnly) Remove(ctx context.Context, id string, refs []string) error {
	for _, ref := range refs {
		if text, err := s.Memory.Get(ctx, id, ref); err == nil {
			s.removed.Store(ref, text)
		}
	}
	return s.Memory.Remove(ctx, id, refs)
}

func (s *hidesOnly) Get(ctx context.Context, id, ref string) (string, error) {
	if text, ok := s.removed.Load(ref); ok {
		return text.(string), nil
	}
	return s.Memory.Get(ctx, id, ref)
}

// listsByPattern takes a percent sign for a wildcard, as LIKE does.
type listsByPattern struct{ store.Memory }

func (s *listsByPattern) List(ctx context.Context, prefix string) ([]string, error) {
	return s.Memory.List(ctx, strings.TrimSuffix(prefix, "%"))
}

type putBegins struct{ store.Memory }

func (s *putBegins) Put(ctx context.Context, id string, texts map[string]string) error {
	_ = s.Swap(ctx, id, nil, []byte("placeholder"))
	return s.Memory.Put(ctx, id, texts)
}

// upserts overwrites a state that was saved after it had found none.
type upserts struct{ store.Memory }

func (s *upserts) Swap(ctx context.Context, id string, old, next []byte) error {
	if saved, _ := s.Load(ctx, id); saved == nil && old == nil {
		time.Sleep(time.Millisecond)
		old, _ = s.Load(ctx, id)
	}
	return s.Memory.Swap(ctx, id, old, next)
}

// checksThenPuts looks for the state and writes the texts in two steps.
type checksThenPuts struct {
	store.Memory
	// late has the references that were written after their conversation had been deleted.
	late sync.Map
}

func (s *checksThenPuts) Put(ctx context.Context, id string, texts map[string]string) error {
	if state, _ := s.Load(ctx, id); state == nil {
		return winnow.ErrConflict
	}
	time.Sleep(rand.N(time.Millisecond))
	if s.Memory.Put(ctx, id, texts) != nil {
		s.late.Store(id, slices.Collect(maps.Keys(texts)))
	}
	return nil
}

func (s *checksThenPuts) Refs(ctx context.Context, id string) ([]string, error) {
	if refs, ok := s.late.LoadAndDelete(id); ok {
		return refs.([]string), nil
	}
	return s.Memory.Refs(ctx, id)
}

// absentOnError reports any failure to read as a missing text.
type absentOnError struct{ store.Memory }

func (s *absentOnError) Get(ctx context.Context, id, ref string) (string, error) {
	if ctx.Err() != nil {
		return "", winnow.ErrNotFound
	}
	return s.Memory.Get(ctx, id, ref)
}

type emptyForNil struct{ store.Memory }

func (s *emptyForNil) Load(ctx context.Context, id string) ([]byte, error) {
	state, err := s.Memory.Load(ctx, id)
	return append([]byte{}, state...), err
}

type overwrites struct{ store.Memory }

func (s *overwrites) Swap(ctx context.Context, id string, _, next []byte) error {
	saved, _ := s.Load(ctx, id)
	return s.Memory.Swap(ctx, id, saved, next)
}

type mendsUTF8 struct{ store.Memory }

func (s *mendsUTF8) Get(ctx context.Context, id, ref string) (string, error) {
	text, err := s.Memory.Get(ctx, id, ref)
	return strings.ToValidUTF8(text, "?"), err
}

type unsorted struct{ store.Memory }

func (s *unsorted) Refs(ctx context.Context, id string) ([]string, error) {
	refs, err := s.Memory.Refs(ctx, id)
	slices.Reverse(refs)
	return refs, err
}

type ownError struct{ store.Memory }

func (s *ownError) Get(ctx context.Context, id, ref string) (string, error) {
	text, err := s.Memory.Get(ctx, id, ref)
	if err != nil {
		return "", errors.New("no rows")
	}
	return text, nil
}

type foldsCase struct{ store.Memory }

func (s *foldsCase) Swap(ctx context.Context, id string, old, next []byte) error {
	return s.Memory.Swap(ctx, strings.ToLower(id), old, next)
}

// keepsArchive lists the references of a deleted conversation again, once its id has a new state.
type keepsArchive struct {
	store.Memory
	left sync.Map
}

func (s *keepsArchive) Delete(ctx context.Context, id string) error {
	if refs, _ := s.Memory.Refs(ctx, id); refs != nil {
		s.left.Store(id, refs)
	}
	return s.Memory.Delete(ctx, id)
}

func (s *keepsArchive) Refs(ctx context.Context, id string) ([]string, error) {
	state, _ := s.Load(ctx, id)
	if refs, ok := s.left.Load(id); ok && string(state) == "anew" {
		return refs.([]string), nil
	}
	return s.Memory.Refs(ctx, id)
}

type needsAState struct{ store.Memory }

func (s *needsAState) Swap(ctx context.Context, id string, old, next []byte) error {
	if next == nil {
		return errors.New("the column may not be null")
	}
	return s.Memory.Swap(ctx, id, old, next)
}

// sharesState hands every reader of a state the same slice.
type sharesState struct {
	store.Memory
	slices sync.Map
}

func (s *sharesState) Load(ctx context.Context, id string) ([]byte, error) {
	state, err := s.Memory.Load(ctx, id)
	shared, _ := s.slices.LoadOrStore(string(state), state)
	return shared.([]byte), err
}

// losesUpdates reports success for some saves that it drops, as a store does
// when two writers pass its comparison together.
type losesUpdates struct{ store.Memory }

func (s *losesUpdates) Swap(ctx context.Context, id string, old, next []byte) error {
	if len(old) >= 10<<10 && len(old) < 100<<10 {
		next = old
	}
	return s.Memory.Swap(ctx, id, old, next)
}

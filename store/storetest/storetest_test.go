package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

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
		"an unknown id is empty":            &emptyForNil{},
		"Swap compares before it saves":     &overwrites{},
		"bytes come back unchanged":         &mendsUTF8{},
		"the archive adds up":               &unsorted{},
		"an unknown reference is not found": &ownError{},
		"ids are kept apart":                &foldsCase{},
		"Delete removes everything":         &keepsArchive{},
		"the caller's data is not held":     &sharesState{},
		"concurrent Swaps lose no update":   &losesUpdates{},
	} {
		assert.ErrorContains(t, storetest.Check(t.Context(), s), rule+": ")
	}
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

type keepsArchive struct{ store.Memory }

func (s *keepsArchive) Delete(ctx context.Context, id string) error {
	saved, _ := s.Load(ctx, id)
	return s.Swap(ctx, id, saved, nil)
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

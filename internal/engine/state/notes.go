package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/view"
)

// The state is read at every call and written at most of them, so it must stay small. Anything in it that
// is large and never changes is written once, as a note in the archive, and the state names that note.

// inlineBytes is the size up to which a value is not worth a note of its own.
const inlineBytes = 1 << 10

// noted is a value in its stored form, together with what it decodes to.
type noted[T any] struct {
	value  *T
	stored json.RawMessage
}

// notes remembers the stored forms of the values of one kind that the state holds, so that each is
// encoded and written once, and read and decoded once.
type notes[T any] struct {
	known []noted[T]
}

// storedNote takes the place of a value that has been written as a note.
type storedNote struct {
	Note string `json:"note"`
}

// save returns what the state holds for each of the values, after it has written the notes that are new.
func (n *notes[T]) save(ctx context.Context, shelf *archive.Shelf, values []*T) ([]json.RawMessage, error) {
	all, stored := make([]noted[T], len(values)), []json.RawMessage(nil)
	for i, value := range values {
		if at := slices.IndexFunc(n.known, func(k noted[T]) bool { return k.value == value }); at >= 0 {
			all[i] = n.known[at]
			continue
		}
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if all[i] = (noted[T]{value: value, stored: data}); len(data) <= inlineBytes {
			continue
		}
		// A store whose archive refuses the note may still take it as a part of the state.
		if ref := archive.Checkpoint.Ref(string(data)); shelf.Put(ctx, map[string]string{ref: string(data)}) == nil {
			all[i].stored, _ = json.Marshal(storedNote{ref}) // A string always encodes.
		}
	}
	n.known = all
	for _, k := range all {
		stored = append(stored, k.stored)
	}
	return stored, nil
}

// load is the reverse of save. It leaves out a value whose note the store has lost, which costs no more
// than making that value again.
func (n *notes[T]) load(ctx context.Context, shelf *archive.Shelf, what string, stored []json.RawMessage) (values []*T, _ error) {
	var all []noted[T]
	for i, held := range stored {
		if at := slices.IndexFunc(n.known, func(k noted[T]) bool { return bytes.Equal(k.stored, held) }); at >= 0 {
			all, values = append(all, n.known[at]), append(values, n.known[at].value)
			continue
		}
		var note storedNote
		data := held
		if json.Unmarshal(held, &note) == nil && note.Note != "" {
			if !archive.Checkpoint.Owns(note.Note) {
				return nil, damaged(fmt.Errorf("%s %d: it names no note", what, i))
			}
			text, err := shelf.Get(ctx, note.Note)
			if errors.Is(err, archive.ErrNotFound) || err == nil && archive.Checkpoint.Ref(text) != note.Note {
				continue
			}
			if err != nil {
				return nil, unreachable("loading", err)
			}
			data = []byte(text)
		}
		value := new(T)
		if err := json.Unmarshal(data, value); err != nil {
			return nil, damaged(fmt.Errorf("%s %d: %w", what, i, err))
		}
		all, values = append(all, noted[T]{value, held}), append(values, value)
	}
	n.known = all
	return values, nil
}

// codec converts between a state and its bytes.
type codec struct {
	shelf       *archive.Shelf
	checkpoints notes[view.Checkpoint]
	attachments notes[view.Attachment]
}

func newCodec(shelf *archive.Shelf) *codec { return &codec{shelf: shelf} }

// notesIn returns the references of the notes that a saved state names.
func notesIn(data []byte) (refs []string) {
	for _, list := range gjson.GetManyBytes(data, "state.checkpoints.#.note", "state.attachments.#.note") {
		for _, ref := range list.Array() {
			refs = append(refs, ref.Str)
		}
	}
	return refs
}

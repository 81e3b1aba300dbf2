package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
type notes[T, Stored any] struct {
	encode func(*T) *Stored
	decode func(*Stored) (*T, error)
	known  []noted[T]
}

// storedNote takes the place of a value that has been written as a note.
type storedNote struct {
	Note string `json:"note"`
}

// save returns what the state holds for each of the values, after it has written the notes that are new.
func (n *notes[T, Stored]) save(ctx context.Context, shelf *archive.Shelf, values []*T) ([]json.RawMessage, error) {
	all := make([]noted[T], len(values))
	for i, value := range values {
		if at := slices.IndexFunc(n.known, func(k noted[T]) bool { return k.value == value }); at >= 0 {
			all[i] = n.known[at]
			continue
		}
		data, err := json.Marshal(n.encode(value))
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
	return mapped(all, func(k noted[T]) json.RawMessage { return k.stored }), nil
}

// load is the reverse of save. It leaves out a value whose note the store has lost, which costs no more
// than making that value again.
func (n *notes[T, Stored]) load(ctx context.Context, shelf *archive.Shelf, what string, stored []json.RawMessage) ([]*T, error) {
	var all []noted[T]
	for i, held := range stored {
		if at := slices.IndexFunc(n.known, func(k noted[T]) bool { return bytes.Equal(k.stored, held) }); at >= 0 {
			all = append(all, n.known[at])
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
		value, err := n.decodeJSON(data)
		if err != nil {
			return nil, damaged(fmt.Errorf("%s %d: %w", what, i, err))
		}
		all = append(all, noted[T]{value, held})
	}
	n.known = all
	return mapped(all, func(k noted[T]) *T { return k.value }), nil
}

func (n *notes[T, Stored]) decodeJSON(data []byte) (*T, error) {
	var stored *Stored
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, errors.New("it is null")
	}
	return n.decode(stored)
}

// codec converts between a state and its bytes.
type codec struct {
	shelf       *archive.Shelf
	checkpoints notes[view.Checkpoint, storedCheckpoint]
	attachments notes[view.Attachment, storedAttachment]
}

func newCodec(shelf *archive.Shelf) *codec {
	c := &codec{shelf: shelf}
	c.checkpoints.encode, c.checkpoints.decode = encodeCheckpoint, (*storedCheckpoint).decode
	c.attachments.encode, c.attachments.decode = encodeAttachment, (*storedAttachment).decode
	return c
}

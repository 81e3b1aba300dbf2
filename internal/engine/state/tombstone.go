package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Deleting a conversation leaves a tombstone, so that no other process writes the conversation again. It is
// saved as the state of another id, and holds only times and hashes.
//
// The tombstone is written before the conversation is removed, and a process that begins a state reads the
// tombstone again afterwards. So either that process sees the tombstone, or the deletion removes its state.

// tombstone is part of the stored format.
type tombstone struct {
	Deleted time.Time `json:"deleted"`
	// Born is when the deleted state was first saved.
	Born    time.Time `json:"born,omitzero"`
	Endings Endings   `json:"endings,omitempty"`
}

// Endings recognise a conversation in a later history. They are the endings of a prompt and, if that is
// another, of the request that was made from it, since a harness may go on from either.
type Endings []history.Trace

// CarriedOnBy reports whether the history of a chain goes on from one of the endings.
func (e Endings) CarriedOnBy(chain history.Chain) bool {
	return slices.ContainsFunc(e, func(t history.Trace) bool { return t.CarriedOnBy(chain) })
}

// After returns the endings that still count once a request has been made with messages. If those are only a
// greeting, a new chat has begun, and an ending that has no reply can no longer be told from it.
func (e Endings) After(messages []llm.Message) Endings {
	const greetingBytes = 4 << 10
	size := 0
	for i := history.SystemLen(messages); i < len(messages) && len(e) > 0; i++ {
		if size += history.Bulk(messages[i].Parts...).Bytes; size > greetingBytes || messages[i].Role == llm.RoleAssistant {
			return e
		}
	}
	return slices.DeleteFunc(slices.Clone(e), func(t history.Trace) bool { return t.Replies() == nil })
}

// NoteEnding records how the prompt of a call ends. The chain must be that of its messages.
func (s *State) NoteEnding(messages []llm.Message, chain history.Chain) {
	// So many messages are past any canned turns, which a new conversation under the same id would share. So
	// is a reply that has been added since the last call.
	const young = 24
	ending := history.EndingOf(messages, chain)
	switch {
	case len(s.Early) > 0:
	case len(messages) >= young:
		s.Early = history.EndingOf(messages[:young], chain)
	case len(s.Endings) > 0 && len(s.Endings[0]) < len(ending) && ending[len(s.Endings[0]):].Replies() != nil:
		s.Early = ending[len(s.Endings[0]):]
	}
	s.Endings = Endings{ending}
}

// Erase removes a conversation from a store for good. Known is what this process has of its state.
func Erase(ctx context.Context, shelf *archive.Shelf, known State) error {
	data, err := shelf.Reopened().Load(ctx)
	if err != nil && !errors.Is(err, archive.ErrState) {
		return err
	}
	var saved struct {
		Endings Endings
		Early   history.Trace
	}
	_ = json.Unmarshal([]byte(gjson.GetBytes(data, "state").Raw), &saved) // A state that cannot be read is still deleted.
	var endings Endings
	for _, t := range slices.Concat(saved.Endings, known.Endings, Endings{saved.Early, known.Early}) {
		// So many replies are enough by themselves, and they stay as they are when results are cut.
		if len(t.Replies()) >= 6 {
			t = slices.DeleteFunc(slices.Clone(t), func(m history.Mark) bool { return m.Kind != history.ReplyMark })
		}
		if len(t) > 0 {
			endings = append(endings, t)
		}
	}
	for grave := shelf.Tombstone(); ; {
		old, err := grave.Load(ctx)
		if err != nil {
			return err
		}
		// A second deletion must not forget what the first one knew.
		t := readTombstone(old)
		t.Deleted, t.Born, t.Endings = Now(), cmp.Or(bornAt(data), t.Born), slices.Concat(endings, t.Endings)
		t.Endings = t.Endings[:min(len(t.Endings), keptEndings)]
		next, _ := json.Marshal(t) // Times and traces always encode.
		if err := grave.Swap(ctx, old, next); err == nil {
			return shelf.Delete(ctx)
		} else if !errors.Is(err, archive.ErrConflict) {
			return err
		}
	}
}

// keptEndings bounds a tombstone. It is enough for the last two conversations under an id.
const keptEndings = 12

func readTombstone(data []byte) (t tombstone) {
	_ = json.Unmarshal(data, &t) // One that is damaged recognises nothing.
	return t
}

package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
)

// The methods in this file are for the transport, which holds many conversations within bounds.

// Handle is what a winnow.Conversation is made of, so that each can be converted to the other.
type Handle struct{ engine *Conversation }

// NewHandle returns a handle on c.
func NewHandle(c *Conversation) *Handle { return &Handle{c} }

// Engine returns the conversation, which is nil in the zero Handle.
func (h *Handle) Engine() *Conversation { return h.engine }

// State returns the state as the store has it, and never writes.
func (c *Conversation) State(ctx context.Context) (state.State, error) { return c.snapshot(ctx) }

// Current returns the state as it was last known, and does no I/O.
func (c *Conversation) Current() state.State {
	s, _ := c.keeper.Current()
	return s
}

// Resume starts a conversation from s. Its state then stays in memory, and its store holds only the archive.
// It must come before any other use.
func (c *Conversation) Resume(s state.State) {
	c.keeper = state.NewKeeper(nil, 0)
	s.FailRuns(0) // A run that s records is another conversation's.
	c.keeper.Remember(s)
}

// WrapDelete makes [Conversation.Delete] call wrap, whose argument does the deleting. It must come before any other use.
func (c *Conversation) WrapDelete(wrap func(ctx context.Context, erase func(context.Context) error) error) {
	c.wrapDelete = wrap
}

// DropCaches frees what only makes the next call cheap, unless a call is in progress.
func (c *Conversation) DropCaches() {
	if c.gate.TryAcquire(1) {
		defer c.leave()
		c.viewer = view.NewViewer(c.config.Counter)
		c.unstored.Store(nil)
		c.searcher.Forget()
	}
}

// Evict frees all that can be made again from the history, unless a call is in progress. Only the pinned notes
// and the settings stay, and it reports whether anything does. The store must be in memory, which cannot fail.
func (c *Conversation) Evict() (kept bool) {
	if !c.gate.TryAcquire(1) {
		return true
	}
	defer c.leave()
	ctx := context.Background()
	was, _ := c.refresh(ctx)
	_ = errors.Join(c.shelf.Delete(ctx), c.shelf.Tombstone().Delete(ctx))
	c.keeper.Lose(was)
	c.keeper.Settle()
	return was.HasSettings() && c.keeper.Save(ctx, state.State{
		Policy: was.Policy, Notes: was.Notes, Unpinned: was.Unpinned, Due: was.Due, Instructions: was.Instructions, Label: was.Label, Window: was.Window,
	}) == nil
}

// Inherit adds the pinned notes and the settings of another state. The conversation's own take precedence.
func (c *Conversation) Inherit(ctx context.Context, from *state.State) error {
	return c.update(ctx, func(s *state.State) error {
		s.Restore(from)
		return nil
	})
}

// MoveFrom takes over the conversation that the store holds under another id, if there is one that can be
// read. This conversation's notes and settings take precedence. After an error it may be called again.
func (c *Conversation) MoveFrom(ctx context.Context, id string) error {
	from := archive.NewShelf(c.config.Store, id)
	old, err := state.NewKeeper(from, 0).Peek(ctx)
	if err != nil && !errors.Is(err, archive.ErrState) {
		return err
	}
	if err != nil || old.LastRequest.IsZero() && !old.HasSettings() {
		return nil //nolint:nilerr // A state that cannot be read is left where it is.
	}
	// The state is saved first, since a store takes texts only for an id that has one.
	if err := c.Inherit(ctx, &old); err != nil {
		return err
	}
	if err := copyArchive(ctx, c.shelf, from); err != nil {
		return err
	}
	if err := c.update(ctx, func(s *state.State) error {
		if old.Policy, old.Notes, old.Unpinned = s.Policy, s.Notes, s.Unpinned; s.Due != "" {
			old.Due, old.Instructions = s.Due, s.Instructions
		}
		*s = old
		return nil
	}); err != nil {
		return err
	}
	return from.Delete(ctx)
}

// copyArchive leaves out the checkpoints, which are written with the state that names them.
func copyArchive(ctx context.Context, to, from *archive.Shelf) error {
	const batch = 64
	refs, err := from.Refs(ctx)
	if err != nil {
		return err
	}
	for refs := range slices.Chunk(slices.DeleteFunc(refs, archive.Checkpoint.Owns), batch) {
		texts := map[string]string{}
		for _, ref := range refs {
			if text, err := from.Get(ctx, ref); err == nil {
				texts[ref] = text
			} else if !errors.Is(err, archive.ErrNotFound) {
				return err
			}
		}
		if err := to.Put(ctx, texts); err != nil {
			return err
		}
	}
	return nil
}

// given returns the tokens in the prompt as it came, or 0 if the order does not ask for them.
func (c *Conversation) given(at position) int {
	if !at.order.MeasuresGiven {
		return 0
	}
	removed := c.viewer.GivenTokens(at.prompt.Messages) - at.view.Size.Tokens
	return max(at.size.Tokens+int(float64(removed)*at.calibration().Scale()), 0)
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// A state disappears from a store for one of two reasons. Someone deleted the conversation, which leaves a
// tombstone, and then nothing of it may come back. Or the store lost it, and then the conversation keeps the
// notes and the settings that it has in memory, provided that the next history carries on from the last.

// Delete ends the conversation for good, and removes it from the store.
func (c *Conversation) Delete(ctx context.Context) error {
	c.shelf.Close()
	c.end()
	c.unstored.Store(nil)
	erase := c.shelf.Delete
	if c.keeper.Saves() {
		known, _ := c.keeper.Current()
		erase = func(ctx context.Context) error { return state.Erase(ctx, c.shelf, known) }
	}
	if c.wrapDelete != nil {
		return c.wrapDelete(ctx, erase)
	}
	return erase(ctx)
}

var (
	errRestored = errors.New("winnow: the store no longer had this conversation, so its pinned notes and settings were restored from memory")
	errAfresh   = errors.New("winnow: the store no longer has this conversation and the history is a new one, so it starts without the pinned notes and settings")
	errGone     = errors.New("winnow: the conversation left the store during this call, so nothing was saved")
	errCarryOn  = fmt.Errorf("%w, and this history carries it on", archive.ErrDeleted)
)

// reclaim restores the notes and the settings that the store has lost, if the prompt continues their conversation.
func (c *Conversation) reclaim(s state.State, messages []llm.Message) (_ state.State, warnings []error) {
	lost := c.keeper.Lost()
	if c.keeper.Settle(); lost == nil {
		return s, nil
	}
	// Without a reply, the history may be another chat that starts with the same greeting.
	replied := slices.ContainsFunc(messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
	if !replied || !lost.Endings.CarriedOnBy(c.viewer.Given()) {
		return s, []error{errAfresh}
	}
	s.Restore(lost)
	c.keeper.Revive(s)
	return s, []error{errRestored}
}

// watch readies the store for what a plan will archive. It keeps the plan from archiving anything, should
// another process delete the conversation while the plan is being carried out.
func (c *Conversation) watch(ctx context.Context, at position, p *plan) {
	c.keeper.Open(ctx, at.state.Endings)
	gone := c.keeper.Watch()
	p.pass.Wanted = func(ctx context.Context) error {
		if gone(ctx) {
			return errors.New("winnow: nothing was archived, as the conversation has left the store")
		}
		return nil
	}
}

// unstoredError says why a request must leave no trace in the store: its conversation was deleted, or the
// store holds a state that this release can neither read nor replace.
type unstoredError struct{ error }

// carriesOnDeleted reports whether a prompt belongs to a conversation that was deleted under this id. One that
// is fed back soon has none of the messages that it had then, but its digest is not the new conversation's.
func (c *Conversation) carriesOnDeleted(s state.State, messages []llm.Message) bool {
	return len(s.Deleted) > 0 && (s.Deleted.CarriedOnBy(c.viewer.Given()) || s.Commits == 0 && history.OpeningOf(messages).Digest != "")
}

// fitUnstored answers such a request with a conversation in memory, which has this one's notes and settings.
func (c *Conversation) fitUnstored(ctx context.Context, p llm.Prompt, order Order, why error) (Result, error) {
	config := c.config
	config.Store = nil
	stand := c.unstored.Load()
	if stand == nil {
		stand = New(config)
		c.unstored.Store(stand)
	}
	known, _ := c.keeper.Current()
	if err := stand.update(ctx, func(s *state.State) error { s.Restore(&known); return nil }); err != nil {
		return Result{}, err
	}
	res, err := stand.Fit(ctx, p, order)
	why = fmt.Errorf("%w; its requests are compacted in memory, and nothing is saved", why)
	c.logWarning(ctx, "warning", why)
	res.Report = warned(res.Report, why)
	return res, err
}

// active returns the conversation that made the last request.
func (c *Conversation) active() *Conversation { return cmp.Or(c.unstored.Load(), c) }

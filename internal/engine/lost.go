package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// A state disappears from a store for one of two reasons. Someone deleted the conversation, and then nothing
// of it may come back. Or the store lost it, and then the conversation should keep the notes and the
// settings that it has in memory. The next history tells which it was: only a conversation that is still going on continues the last.

// Delete ends the conversation for good, and removes it from the store.
func (c *Conversation) Delete(ctx context.Context) error {
	c.shelf.Close()
	c.end()
	if c.wrapDelete != nil {
		return c.wrapDelete(ctx, c.shelf.Delete)
	}
	return c.shelf.Delete(ctx)
}

// ending holds the sums of the last few messages of a history.
type ending []history.Hash

const endingLen = 8

func endingOf(chain history.Chain, messages []llm.Message) (e ending) {
	for i := max(chain.Len()-endingLen, 0); i < chain.Len(); i++ {
		if messages[i].Role != llm.RoleSystem {
			e = append(e, chain.Sum(i))
		}
	}
	return e
}

// in reports whether a history holds most of the ending. It need not hold all, as harnesses rewrite the end.
func (e ending) in(chain history.Chain) bool {
	missing := slices.Clone(e)
	for i := range chain.Len() {
		if at := slices.Index(missing, chain.Sum(i)); at >= 0 {
			missing = slices.Delete(missing, at, at+1)
		}
	}
	return 2*len(missing) < len(e)
}

var (
	errRestored = errors.New("winnow: the store no longer had this conversation, so its pinned notes and settings were restored from memory")
	errAfresh   = errors.New("winnow: the store no longer has this conversation and the history is a new one, so it starts without the pinned notes and settings")
	errGone     = errors.New("winnow: the conversation left the store during this call, so nothing was saved")
)

// reclaim restores the notes and the settings that the store has lost, if the prompt continues their conversation.
func (c *Conversation) reclaim(s state.State, messages []llm.Message) (_ state.State, warnings []error) {
	lost, given := c.keeper.Lost(), c.viewer.Given()
	if lost == nil {
		return s, nil
	}
	c.keeper.Settle()
	// Without a reply, the history may be another chat that starts with the same greeting.
	replied := slices.ContainsFunc(messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
	if !replied || !c.lastGiven.in(given) && !c.lastSent.in(given) {
		return s, []error{errAfresh}
	}
	s.Restore(lost)
	c.keeper.Revive(s)
	return s, []error{errRestored}
}

// watch keeps a plan from archiving anything, should another process delete the conversation while the
// plan is being carried out.
func (c *Conversation) watch(ctx context.Context, p *plan) {
	c.keeper.Open(ctx)
	gone := c.keeper.Watch()
	p.pass.Wanted = func(ctx context.Context) error {
		if gone(ctx) {
			return errors.New("winnow: nothing was archived, as the conversation has left the store")
		}
		return nil
	}
}

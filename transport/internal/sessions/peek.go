package sessions

import (
	"context"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/engine/state"
)

// Peek returns the state that a request would start from, and a conversation with that state's archive.
// It leaves every session as it is.
func (t *Table) Peek(ctx context.Context, at Address, r *Decoded) (c *engine.Conversation, s state.State, err error) {
	if at.ID != "" {
		n, err := t.find(at, t.joined)
		if err == nil {
			c = n.engine
			s, err = c.State(archive.Hurry(ctx))
		}
		return c, s, err
	}
	defer t.lock()()
	from, _ := t.index.find(group{scope: at.Scope}, r.history)
	if from == nil {
		c, err = t.config.New("", nil)
		return c, s, err
	}
	c, err = t.config.New(from.archive.id, t.unnamedArchives)
	return c, from.current(), err
}

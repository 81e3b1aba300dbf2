package winnow

import (
	"context"
)

// Status returns where the conversation stands. It does not wait for a call in progress.
func (c *Conversation) Status(ctx context.Context) (Status, error) {
	if c.engine() == nil {
		return Status{}, errNotMade
	}
	return c.engine().Status(ctx)
}

// Ledger returns the latest 200 changes of settings and compactions, oldest first.
func (c *Conversation) Ledger(ctx context.Context) ([]Entry, error) {
	if c.engine() == nil {
		return nil, errNotMade
	}
	return c.engine().Ledger(ctx)
}

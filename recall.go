package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/recall"
)

// RecallTool returns the tool with which a model reads and searches what
// compaction has removed. Offer it with the others, and answer its calls with
// [Conversation.Recall]. Stubs and the digest name it when [Prompt.Tools] holds it.
func RecallTool() Tool {
	return Tool{Name: recall.Name, Description: recall.Description, Schema: recall.Schema}
}

// Recall answers a call of [RecallTool], given its JSON arguments, with one page
// from this conversation's archive. A mistake in the arguments gets a reply that
// explains it; only a failure of the store is an error.
func (c *Conversation) Recall(ctx context.Context, arguments string) (string, error) {
	if c.turn == nil {
		return "", errNotMade
	}
	return recall.Handle(ctx, ownArchive{c.opts.Store, c.opts.ID}, arguments)
}

// ownArchive confines a store to one conversation.
type ownArchive struct {
	store Store
	id    string
}

func (a ownArchive) Get(ctx context.Context, ref string) (string, error) {
	return a.store.Get(ctx, a.id, ref)
}

func (a ownArchive) Refs(ctx context.Context) ([]string, error) { return a.store.Refs(ctx, a.id) }

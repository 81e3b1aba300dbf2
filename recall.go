package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/recall"
)

// RecallTool returns the tool with which a model reads and searches what compactions have
// removed. Offer it with the other tools, and answer its calls with [Conversation.Recall].
// Stubs and the digest name the tool when the prompt's Tools hold it.
func RecallTool() Tool {
	return Tool{Name: recall.Name, Description: recall.Description, Schema: recall.Schema}
}

// Recall answers a call of [RecallTool], given its JSON arguments, with one page from this
// conversation's archive. A mistake in the arguments gets a reply that explains it to the
// model. Only a failure of the store is an error.
func (c *Conversation) Recall(ctx context.Context, arguments string) (string, error) {
	if c.engine == nil {
		return "", errNotMade
	}
	return c.engine.Recall(ctx, arguments)
}

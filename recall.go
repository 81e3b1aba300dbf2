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
	if c.engine() == nil {
		return "", errNotMade
	}
	return c.engine().Recall(ctx, arguments)
}

// AutoRecall holds the settings of automatic recall. It needs no model and no tool call.
//
// What it finds is added to the user's message as one more part, framed as a record. That part stays with
// its message in later requests, counts against the window, and is the first thing that a compaction drops.
type AutoRecall struct {
	// Tokens is the most that is attached to one message. Zero means a tenth of the window, up to 1,500.
	Tokens int
	// SkipToolOutput leaves out what tools returned, so that no text from outside the conversation is put
	// beside the user's words.
	SkipToolOutput bool
}

// Ranker scores passages against a query, for example by their embeddings. It is called concurrently. If it
// fails or takes too long, the built-in ranking is used in its place.
type Ranker interface {
	// Rank returns one score for each passage, in their order. A higher score is a better match.
	Rank(ctx context.Context, query string, passages []string) ([]float64, error)
}

package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/recall"
)

// RecallTool returns the tool with which a model reads and searches what compactions have removed. Offer it
// with the other tools, and give its calls any result, even an error. [Conversation.Fit] puts the true
// answer in its place, which is the same in every later request.
//
// Stubs and the digest cite what they stand for only if the prompt's Tools hold it.
func RecallTool() Tool {
	return Tool{Name: recall.Name, Description: recall.Description, Schema: recall.Schema}
}

// Recall answers a call of [RecallTool], given its JSON arguments, for a harness that wants the answer
// itself. It searches the history of the last prompt, or the archive if this value has not seen that prompt.
// A mistake in the arguments gets a reply that explains it to the model. Only a failure of the store is an error.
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
	// Off turns it off.
	Off bool
	// Tokens is the most that is attached to one message. Zero means a sixth of the window, up to 2,500.
	Tokens int
	// SkipToolOutput leaves out what tools returned, so that no text from outside the conversation is put
	// beside the user's words.
	SkipToolOutput bool
}

// with returns the engine's settings for a strategy, or nil if automatic recall is off.
func (a *AutoRecall) with(strategy Compactor) *engine.AutoRecall {
	if s, ok := strategy.(interface{ AutoRecall() *AutoRecall }); ok && a == nil {
		a = s.AutoRecall()
	}
	if a == nil || a.Off {
		return nil
	}
	return &engine.AutoRecall{Tokens: a.Tokens, SkipToolOutput: a.SkipToolOutput}
}

// Ranker scores passages against a query, for example by their embeddings. It is called concurrently. If it
// fails or takes too long, the built-in ranking is used in its place.
type Ranker interface {
	// Rank returns one score for each passage, in their order. A higher score is a better match.
	Rank(ctx context.Context, query string, passages []string) ([]float64, error)
}

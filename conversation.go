package winnow

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/policy"
)

// Conversation keeps one history within its window. It is safe for concurrent use, and runs
// one call at a time. Make one with [New].
type Conversation engine.Handle

func (c *Conversation) engine() *engine.Conversation { return (*engine.Handle)(c).Engine() }

var errNotMade = errors.New("winnow: the Conversation was not made by New")

// New returns a conversation for a model's window, which is given in tokens. Zero means the window of
// each prompt's model. If that is not known, nothing is compacted until [Conversation.Recover] learns it.
// The options may be nil. New does no I/O: a saved state is loaded at the first use.
func New(window int, strategy Compactor, opts *Options) (*Conversation, error) {
	if opts == nil {
		opts = &Options{}
	}
	if err := errors.Join(policy.Validate(policy.Default(window)), opts.validate()); err != nil {
		return nil, err
	}
	if strategy == nil || contain.IsNil(strategy) {
		return nil, errors.New("winnow: no strategy")
	}
	config := opts.config(window, strategy)
	from, err := contain.Get("the strategy's Threshold", func() (float64, error) { return config.Threshold(), nil })
	if err != nil {
		return nil, err
	}
	if !(from >= 0 && from <= 1) && !math.IsInf(from, 1) {
		return nil, fmt.Errorf("winnow: the strategy's threshold is %v; it must be a ratio from 0 to 1", from)
	}
	if err := policy.Validate(config.Policy); err != nil {
		return nil, err
	}
	return (*Conversation)(engine.NewHandle(engine.New(config))), nil
}

// Fit returns the messages to send for p. Call it before every model call.
//
// The result fits the window less the reserve, is well formed, and holds the opening and
// all that is pinned word for word. It extends the last result unless its report says
// [Compacted]. Nothing in p is modified.
//
// If no request can fit, or if the policy forbids the compaction that would make one fit,
// the error is a [*TooLargeError] and the result is the smallest request that is allowed.
// With any other error there is no result, and only the ledger may have changed.
func (c *Conversation) Fit(ctx context.Context, p Prompt) (Result, error) {
	return c.fit(ctx, p, engine.Order{})
}

// Compact is [Conversation.Fit] with a compaction now. It works in any mode, and whatever
// the usage, the cooldown or the cache. The instructions, if there are any, steer the summary.
func (c *Conversation) Compact(ctx context.Context, p Prompt, instructions string) (Result, error) {
	return c.fit(ctx, p, engine.Order{Origin: compaction.FromManual, Instructions: instructions})
}

func (c *Conversation) fit(ctx context.Context, p Prompt, order engine.Order) (Result, error) {
	if c.engine() == nil {
		return Result{}, errNotMade
	}
	res, err := c.engine().Fit(ctx, p, order)
	return Result{Messages: res.Messages, Report: res.Report, receipt: res.Receipt}, err
}

// Pin puts a note in the digest, word for word, from the next request until
// [Conversation.Unpin] is called. That next request loses the prompt cache. To pin something
// that is in the history, see [Message.Pinned] and [Options.PinnedTools].
func (c *Conversation) Pin(ctx context.Context, note string) error {
	if c.engine() == nil {
		return errNotMade
	}
	return c.engine().Pin(ctx, note)
}

// Unpin takes a note out of the digest again. It is no error if the note is not pinned.
func (c *Conversation) Unpin(ctx context.Context, note string) error {
	if c.engine() == nil {
		return errNotMade
	}
	return c.engine().Unpin(ctx, note)
}

// TurnEnd says how a turn of the agent ended. The zero value is an ordinary end.
type TurnEnd struct {
	// Aborted says that the user or an error stopped the turn.
	Aborted bool
	// Subagent says that the turn was a sub-agent's, inside another turn that goes on.
	Subagent bool
	// Queued says that messages are waiting to start the next turn.
	Queued bool
}

// StartTurn tells the conversation that the agent has begun to work. No compaction starts
// in the background until [Conversation.EndTurn] is called.
func (c *Conversation) StartTurn() {
	if c.engine() != nil {
		c.engine().StartTurn()
	}
}

// EndTurn tells the conversation that the agent has finished. The prompt should hold the
// agent's last reply. If a compaction is due, it is [Started] in the background, so that the
// next Fit need not wait for a model. That Fit applies the compaction to the messages that
// it was made from, and keeps the messages that have come since.
//
// The run outlives ctx, but keeps its values. [Conversation.Close] stops it.
func (c *Conversation) EndTurn(ctx context.Context, p Prompt, end TurnEnd) (Report, error) {
	if c.engine() == nil {
		return Report{}, errNotMade
	}
	return c.engine().EndTurn(ctx, p, engine.TurnEnd(end))
}

// Close cancels any run in the background and waits for it to end. No other run starts
// afterwards, but everything else goes on working. Close is needed only if
// [Conversation.EndTurn] is used.
func (c *Conversation) Close() error {
	if c.engine() != nil {
		c.engine().Close()
	}
	return nil
}

// Delete ends the conversation, and removes its state and its archive from the store. From then on, the
// other methods return [ErrDeleted]. If the store fails, Delete can be called again.
//
// Once it has returned nil, no text of the conversation is written again, by this process or another. For that,
// it leaves a small record of times and hashes under an id that starts with "winnow-deleted:". Another value
// that is given a history which carries on the deleted one compacts it in memory. Any other history begins a
// new conversation under the same id.
func (c *Conversation) Delete(ctx context.Context) error {
	if c.engine() == nil {
		return errNotMade
	}
	return c.engine().Delete(ctx)
}

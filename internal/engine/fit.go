package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/llm"
)

// Order is what a call asks for beyond the policy. The zero value is an ordinary Fit.
type Order struct {
	// Origin is FromManual or FromRecovery if the caller demands a compaction.
	Origin compaction.Origin
	// Instructions steer the summary of a manual compaction.
	Instructions string
	// Rejection is what a recovery answers.
	Rejection llm.Rejection
	// Models, unless it is nil, takes the place of the conversation's summarizers.
	Models *llm.Summarizers
	// Label, unless it is empty, becomes the state's.
	Label string
	// Fleeting says that the client is known to shorten old outputs itself.
	Fleeting bool
	// MeasuresGiven asks for [Result.Given].
	MeasuresGiven bool
	// ReadOnly promises that the prompt's messages and their parts will never be edited. The next call is then faster.
	ReadOnly bool
}

// Result is the request that a call made.
type Result struct {
	Messages []llm.Message
	Report   compaction.Report
	Receipt  Receipt
	// Given is the tokens that the request would have had with no compaction at all.
	Given int
	// Removed says that something has been removed from this history, or from an earlier one of the conversation.
	Removed bool
}

// Fit returns the request to send for p.
func (c *Conversation) Fit(ctx context.Context, p llm.Prompt, order Order) (Result, error) {
	work := c.fit
	if order.Origin == compaction.FromRecovery {
		work = c.recover
	}
	res, err := c.do(ctx, p, order, work)
	if why, ok := errors.AsType[unstoredError](err); ok {
		return c.fitUnstored(ctx, p, order, why.error)
	}
	if res.Report.Decision == compaction.Compacted && c.config.AfterCompact != nil {
		c.faults.Do("Options.AfterCompact", func() { c.config.AfterCompact(ctx, res.Report) })
	}
	if res.Report.Decision != "" {
		res.Report = warned(res.Report, c.faults.Take()...)
	}
	return res, err
}

// A step takes a position, and returns the next one with a report of what it did. The conversation sees
// none of its changes until the call commits. After an error other than [compaction.TooLargeError], the
// position serves only to find a run that was announced.
type step func(context.Context, position) (position, compaction.Report, error)

// do is the frame of every call that has a prompt. If another writer saves first, it starts again from there.
func (c *Conversation) do(ctx context.Context, p llm.Prompt, order Order, work step) (Result, error) {
	started := time.Now()
	if err := c.enterSoon(ctx); err != nil {
		return Result{}, err
	}
	defer c.leave()
	for attempt := 1; ; attempt++ {
		res, err := c.attempt(archive.Hurry(ctx), &call{prompt: p, order: order, now: state.Now(), last: attempt == mostAttempts}, work)
		if errors.Is(err, archive.ErrConflict) && attempt < mostAttempts {
			continue
		}
		if res.Report.Decision == compaction.Compacted {
			res.Report.Duration = time.Since(started)
		}
		return res, err
	}
}

// attempt loads the state, finds the view, lets work change both, and commits.
func (c *Conversation) attempt(ctx context.Context, k *call, work step) (Result, error) {
	from, warnings, err := c.begin(ctx, k)
	if err != nil {
		return Result{}, err
	}
	to, done, outcome := work(ctx, from)
	// A request that is too large is an outcome like any other, and is committed.
	var unsaved []error
	if tooLarge, ok := errors.AsType[*compaction.TooLargeError](outcome); outcome != nil && !ok {
		err = outcome
	} else if unsaved, err = c.commit(ctx, to); ok {
		tooLarge.What += to.learntLimits()
	}
	if c.shelf.Deleted() {
		return Result{}, archive.ErrDeleted
	}
	if err != nil {
		if to.announced.ID > 0 {
			c.abandon(ctx, to.announced, err)
		}
		return Result{}, err
	}
	c.lastCommits = to.state.Commits
	r := join(compaction.Report{Before: from.size.Tokens, After: to.size.Tokens, Window: to.room.Known(), Repairs: from.view.Repairs, Warnings: warnings}, done)
	r = warned(r, append(unsaved, c.faults.Take()...)...)
	c.logReport(ctx, r)
	return Result{Messages: slices.Clip(to.view.Messages), Report: r, Receipt: to.receipt(), Removed: to.state.Commits > 0 || to.page() != "", Given: c.given(to)}, outcome
}

const serverHoldsHistory = "the server holds the history"

// fit is the work of Fit and Compact.
func (c *Conversation) fit(ctx context.Context, at position) (position, compaction.Report, error) {
	switch {
	case at.prompt.Remote && at.order.Origin != "":
		return at, compaction.Report{}, errors.New("winnow: the server holds this history, so it cannot be compacted")
	case at.prompt.Remote:
		return at, refusal(compaction.Skipped, serverHoldsHistory), nil
	case at.prompt.Continues && at.order.Origin == "":
		return c.look(at, at.state.Sent()), refusal(compaction.Skipped, "the request continues the last one"), nil
	}
	at, amended, err := c.amend(ctx, at)
	if err != nil {
		return at, amended, err
	}
	at, compacted, err := c.compact(ctx, at)
	if err != nil {
		return at, join(amended, compacted), err
	}
	if compacted.Decision != compaction.Compacted {
		c.prepare(ctx, at)
	}
	at, attached, err := c.attach(ctx, at)
	if now := state.Now(); now.Sub(at.state.LastRequest) >= c.cache(at).Grain() {
		at.state.LastRequest = now
	}
	return at, join(join(amended, compacted), attached), err
}

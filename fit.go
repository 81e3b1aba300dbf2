package winnow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
)

// Fit returns the messages to send for p. Call it before every model call.
//
// The result fits the window less the reserve, is well formed, and holds the
// opening and all that is pinned word for word. It extends the last result
// unless its report says [Compacted]. Nothing in p is modified.
//
// If no request can fit, or the policy forbids the compaction that would make
// one, the error is a [*TooLargeError] and the result is the smallest allowed.
// With any other error there is no result, and only the ledger may have changed.
func (c *Conversation) Fit(ctx context.Context, p Prompt) (Result, error) {
	return c.fit(ctx, p, order{})
}

// Compact is [Conversation.Fit] with a compaction now, in any mode and whatever
// the usage, the cooldown or the cache. The instructions, if any, steer the summary.
func (c *Conversation) Compact(ctx context.Context, p Prompt, instructions string) (Result, error) {
	return c.fit(ctx, p, order{origin: FromManual, instructions: instructions})
}

// order is what a call asks for beyond the policy.
type order struct {
	origin       Origin
	instructions string
	rejection    Rejection
}

// fitting is one call's work. It changes only its own copy of the state, which
// is saved at the end or not at all.
type fitting struct {
	*Conversation
	order
	prompt Prompt
	now    time.Time

	state state
	dirty bool
	// policy has its defaults filled in.
	policy Policy

	view view
	// used is the view's tokens, calibrated.
	used   int
	limit  size
	report Report

	// renoted says that the pinned notes changed in this call, which lost the cache.
	renoted bool
	// announced is the ledger's entry for a run that this call saved as running.
	announced Entry
}

func (c *Conversation) fit(ctx context.Context, p Prompt, o order) (Result, error) {
	res, err := c.withPrompt(ctx, p, o, func(f *fitting) error { return f.fit(ctx) })
	if res.Report.Decision == Compacted && c.opts.AfterCompact != nil {
		c.opts.AfterCompact(ctx, res.Report)
	}
	return res, err
}

// withPrompt takes the turn, reconciles p, lets work decide, and saves the outcome.
func (c *Conversation) withPrompt(ctx context.Context, p Prompt, o order, work func(*fitting) error) (Result, error) {
	if err := c.acquire(ctx); err != nil {
		return Result{}, err
	}
	defer c.release()
	f := &fitting{Conversation: c, order: o, prompt: p, now: clock()}
	if err := f.begin(ctx); err != nil {
		return Result{}, err
	}
	// A request that is too large is an outcome like any other, and is saved.
	verdict := work(f)
	err := verdict
	if _, tooLarge := errors.AsType[*TooLargeError](err); err == nil || tooLarge {
		err = f.commit(ctx)
	}
	if err != nil {
		if f.announced.ID > 0 {
			c.abandon(ctx, f.announced, err)
		}
		return Result{}, err
	}
	f.report.Window = f.limit.tokens
	if f.report.Decision != WouldCompact {
		f.report.After = f.used
	}
	c.log(ctx, f.report)
	return Result{Messages: slices.Clip(f.view.messages), Report: f.report, sent: f.measurement()}, verdict
}

// begin loads the state and finds the view.
func (f *fitting) begin(ctx context.Context) error {
	// With no state to go by, a request might undo a compaction.
	if err := f.refresh(ctx); err != nil && (!f.loaded || f.survive(ctx, err) != nil) {
		return err
	}
	f.state = f.Conversation.state
	f.policy = f.state.Policy.over(f.opts.Policy)
	if err := f.prompt.validate(f.policy.Window); err != nil {
		return err
	}
	f.prepareMeter(&f.prompt)
	f.trackers.input.update(f.prompt.Messages)
	f.look()
	f.report.Before, f.report.Repairs = f.used, f.view.repairs
	return nil
}

func (p *Prompt) validate(window int) error {
	switch {
	case len(p.Messages) > MaxMessages:
		return fmt.Errorf("winnow: %d messages; the limit is %d", len(p.Messages), MaxMessages)
	case p.Reserve < 0:
		return fmt.Errorf("winnow: reserve is %d tokens; it must not be negative", p.Reserve)
	case p.Reserve >= window:
		return fmt.Errorf("winnow: a reserve of %d tokens leaves no room in a window of %d", p.Reserve, window)
	case !slices.Contains([]Provider{"", OpenAIChat, OpenAIResponses, Anthropic, Gemini}, p.Provider):
		return fmt.Errorf("winnow: unknown provider %q", p.Provider)
	}
	for i := range p.Messages {
		if p.Messages[i].Role == "" {
			return fmt.Errorf("winnow: message %d has no role", i)
		}
	}
	return nil
}

// survive turns a store's outage into a warning.
func (f *fitting) survive(ctx context.Context, err error) error {
	if !outage(ctx, err) {
		return err
	}
	f.report.Warnings = append(f.report.Warnings, err)
	return nil
}

// usageSteps is how finely the saved state follows the usage, in parts of the
// window. Following it exactly would mean a write to the store at every call.
const usageSteps = 20

// commit makes the call's state the conversation's, and saves it if it matters.
func (f *fitting) commit(ctx context.Context) error {
	was, step := f.Conversation.state, f.limit.tokens/usageSteps+1
	f.state.Used, f.state.Reserve = f.used, f.prompt.Reserve
	if !f.dirty && !f.unsaved {
		if was.Used/step != f.used/step || was.Reserve != f.state.Reserve {
			_ = f.save(ctx, f.state) // only the status depends on it, so it fails no request
		}
		f.publish(f.state)
		return nil
	}
	if err := f.survive(ctx, f.keep(ctx, f.state)); err != nil {
		return err
	}
	if f.state.Commits != was.Commits {
		f.cancelBackground() // what it is working on is no longer the view
	}
	return nil
}

func (f *fitting) fit(ctx context.Context) error {
	switch {
	case f.prompt.Remote && f.origin != "":
		return errors.New("winnow: the server holds this history, so it cannot be compacted")
	case f.prompt.Remote:
		f.decide(Skipped, "the server holds the history")
		return nil
	case f.origin == FromRecovery:
		return f.recover(ctx)
	}
	return f.shrink(ctx)
}

// shrink makes the edits that are due, and notes the time of the request.
func (f *fitting) shrink(ctx context.Context) error {
	if err := f.amend(ctx); err != nil {
		return err
	}
	if err := f.compact(ctx); err != nil {
		return err
	}
	if now := clock(); now.Sub(f.state.LastRequest) >= f.opts.Cache.grain() {
		f.state.LastRequest, f.dirty = now, true
	}
	return nil
}

// decide records why there is no new compaction, unless this call has applied one already.
func (f *fitting) decide(d Decision, reason string) {
	if f.report.Decision != Compacted {
		f.report.Decision, f.report.Reason = d, reason
	}
}

// clock returns the time as it will be saved. That leaves out the monotonic
// reading, which other replicas lack and which stops while a machine sleeps.
func clock() time.Time { return time.Now().UTC() }

func (c *Conversation) log(ctx context.Context, r Report) {
	level, logger := slog.LevelInfo, c.opts.Logger
	if r.Decision == Wait || r.Decision == Off || r.Decision == Skipped {
		level = slog.LevelDebug
	}
	if logger.Enabled(ctx, level) {
		logger.Log(ctx, level, "winnow: "+string(r.Decision), "id", c.opts.ID, "reason", r.Reason,
			"before", r.Before, "after", r.After, "window", r.Window, "stages", r.Stages, "repairs", len(r.Repairs))
	}
	for _, w := range r.Warnings {
		logger.WarnContext(ctx, "winnow: warning", "id", c.opts.ID, "error", w)
	}
}

package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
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
// With any other error there is no result, and the conversation is unchanged.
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
}

func (c *Conversation) fit(ctx context.Context, p Prompt, o order) (Result, error) {
	res, err := c.withPrompt(ctx, p, o, func(f *fitting) error { return f.fit(ctx) })
	if err == nil && res.Report.Decision == Compacted && c.opts.AfterCompact != nil {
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
	f := &fitting{Conversation: c, order: o, prompt: p, now: time.Now()}
	if err := f.survive(ctx, c.refresh(ctx)); err != nil {
		return Result{}, err
	}
	f.state = c.state
	f.policy = f.state.Policy.over(c.opts.Policy)
	if err := p.validate(f.policy.Window); err != nil {
		return Result{}, err
	}
	c.prepareMeter(&p)
	c.trackers.input.update(p.Messages)
	f.look()
	f.report.Before, f.report.Repairs = f.used, f.view.repairs

	err := work(f)
	if err == nil {
		err = f.commit(ctx)
	}
	if _, tooLarge := errors.AsType[*TooLargeError](err); err != nil && !tooLarge {
		return Result{}, err
	}
	f.report.Window = f.limit.tokens
	if f.report.Decision != WouldCompact {
		f.report.After = f.used
	}
	c.log(ctx, f.report)
	return Result{Messages: slices.Clip(f.view.messages), Report: f.report, sent: f.measurement()}, err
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

// survive turns a store's failure into a warning where a request can be made without it.
func (f *fitting) survive(ctx context.Context, err error) error {
	if down, ok := errors.AsType[*unreachableError](err); ok && down.survivable && ctx.Err() == nil {
		f.report.Warnings = append(f.report.Warnings, down.error)
		return nil
	}
	return err
}

// commit saves the state. If the store is down it is kept in memory, and saved
// by a later call.
func (f *fitting) commit(ctx context.Context) error {
	f.state.Used, f.state.Reserve = f.used, f.prompt.Reserve
	if f.dirty || f.unsaved {
		err := f.save(ctx, f.state)
		if f.survive(ctx, err) != nil {
			return err
		}
		f.unsaved = err != nil
	}
	f.publish(f.state)
	return nil
}

// prepareMeter makes the meter right for p, counting again only what has changed.
func (c *Conversation) prepareMeter(p *Prompt) {
	was := &c.head
	switch {
	case c.meter == nil || was.Provider != p.Provider || was.Model != p.Model:
		c.meter, c.trackers = NewMeter(*p, c.opts.Counter), trackers{}
	case was.System != p.System || was.Extra != p.Extra || !slices.Equal(was.Tools, p.Tools):
		c.meter.overhead = c.meter.head(*p)
	default:
		return
	}
	c.head = Prompt{System: p.System, Extra: p.Extra, Tools: slices.Clone(p.Tools), Provider: p.Provider, Model: p.Model}
}

// look brings the view, its usage and its limits up to the state.
func (f *fitting) look() {
	checkpoints := f.state.Checkpoints
	if f.prompt.Remote {
		checkpoints = nil
	}
	f.view = f.trackers.look(&f.prompt, checkpoints, f.meter)
	learnt := f.state.Learnt.of(f.prompt.Model)
	f.used = learnt.used(f.view)

	usual := size{bytes: math.MaxInt, images: math.MaxInt}
	if f.prompt.provider() == Anthropic {
		usual = size{bytes: 30e6, images: 100} // its limit is 32 MB, and our bytes are an estimate
	}
	f.limit = size{
		tokens: max(min(f.policy.Window, cmp.Or(learnt.Window, math.MaxInt))-f.prompt.Reserve, 0),
		bytes:  min(cmp.Or(f.opts.MaxBytes, usual.bytes), cmp.Or(learnt.Bytes, math.MaxInt)),
		images: min(cmp.Or(f.opts.MaxImages, usual.images), cmp.Or(learnt.Images, math.MaxInt)),
	}
}

func (f *fitting) measurement() measurement {
	n := len(f.view.messages)
	return measurement{Model: f.prompt.Model, Len: n, Hash: f.view.tracker.chain(n), Estimate: f.view.size.tokens}
}

// tooLarge returns why the view cannot be sent as it is, or nil.
func (f *fitting) tooLarge(what string) error {
	if err := tooLarge(size{f.used, f.view.size.bytes, f.view.size.images}, f.limit, what); err != nil {
		return err
	}
	return nil
}

func (f *fitting) fit(ctx context.Context) error {
	if f.prompt.Remote {
		if f.origin != "" {
			return errors.New("winnow: the server holds this history, so it cannot be compacted")
		}
		return f.decide(Skipped, "the server holds the history")
	}
	if f.origin == FromRecovery {
		if err := f.learn(f.rejection); err != nil {
			return err
		}
		f.report.Before = f.used
	}
	if err := f.amend(ctx); err != nil {
		return err
	}
	if err := f.compact(ctx); err != nil {
		return err
	}
	if f.now.Sub(f.state.LastRequest) >= f.opts.Cache.grain() {
		f.state.LastRequest, f.dirty = f.now, true
	}
	return nil
}

// decide records why there is no new compaction, unless this call has applied one already.
func (f *fitting) decide(d Decision, reason string) error {
	if f.report.Decision != Compacted {
		f.report.Decision, f.report.Reason = d, reason
	}
	return nil
}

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

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/policy"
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
}

// Result is the request that a call made.
type Result struct {
	Messages []llm.Message
	Report   compaction.Report
	Receipt  Receipt
}

// call is the work of one Fit, Compact, Recover or EndTurn.
type call struct {
	conv   *Conversation
	order  Order
	prompt llm.Prompt
	rules  provider.Rules
	// policy has its defaults filled in.
	policy compaction.Policy
	now    time.Time

	// pending is the call's own copy of the state. The conversation sees none of its
	// changes until commit. mustSave says that they are worth a write to the store.
	pending  state.State
	mustSave bool
	// outage says that the store has failed during this call.
	outage bool

	// view is the request as it stands, and size is its size with calibrated tokens.
	view        view.View
	size, limit history.Size
	// resumed says that the view has a compaction block, and block is the newest one.
	resumed bool
	block   history.Block
	// window is the limit on tokens before the reserve is taken off.
	window int
	report report

	// notesChanged says that this call changed the pinned notes, and so lost the cache.
	notesChanged bool
	// announced is the ledger's entry for a run that this call has saved as running.
	announced compaction.Entry
}

// Fit returns the request to send for p.
func (c *Conversation) Fit(ctx context.Context, p llm.Prompt, order Order) (Result, error) {
	res, err := c.do(ctx, p, order, (*call).fit)
	if res.Report.Decision == compaction.Compacted && c.config.AfterCompact != nil {
		c.faults.Do("Options.AfterCompact", func() { c.config.AfterCompact(ctx, res.Report) })
	}
	if res.Report.Decision != "" {
		res.Report = report{res.Report}.with(c.faults.Take())
	}
	return res, err
}

// do is the frame of every call that has a prompt. It loads the state and finds the view,
// lets work change the call's copy of the state, and then commits that copy or drops it.
func (c *Conversation) do(ctx context.Context, p llm.Prompt, order Order, work func(*call, context.Context) error) (Result, error) {
	started := time.Now()
	if err := c.enterSoon(ctx); err != nil {
		return Result{}, err
	}
	defer c.leave()
	ctx = archive.Hurry(ctx)
	k := &call{conv: c, order: order, prompt: p, now: state.Now()}
	if err := k.begin(ctx); err != nil {
		return Result{}, err
	}
	// A request that is too large is an outcome like any other, and is committed.
	outcome := work(k, ctx)
	err := outcome
	tooLarge, isTooLarge := errors.AsType[*compaction.TooLargeError](err)
	if limits := k.calibration().Limits.Public().String(); isTooLarge && limits != "" {
		tooLarge.What += ", under the " + limits
	}
	if err == nil || isTooLarge {
		err = k.commit(ctx)
	}
	if c.shelf.Deleted() {
		return Result{}, archive.ErrDeleted
	}
	if err != nil {
		if k.announced.ID > 0 {
			c.abandon(ctx, k.announced, err)
		}
		return Result{}, err
	}
	if k.report.Window = k.limit.Tokens; k.report.Decision == compaction.Compacted {
		k.report.Duration = time.Since(started)
	}
	if k.report.Decision != compaction.WouldCompact {
		k.report.After = k.size.Tokens
	}
	if c.config.Store != nil {
		c.lastGiven, c.lastSent = endingOf(c.viewer.Given(), p.Messages), endingOf(k.view.Chain, k.view.Messages)
	}
	k.report.Warn(c.faults.Take()...)
	c.logReport(ctx, &k.report.Report)
	return Result{Messages: slices.Clip(k.view.Messages), Report: k.report.with(nil), Receipt: k.receipt()}, outcome
}

// begin loads the state, checks the prompt and finds the view.
func (k *call) begin(ctx context.Context) (err error) {
	if err := k.load(ctx); err != nil {
		return err
	}
	if k.rules, err = validate(&k.prompt); err != nil {
		return err
	}
	k.conv.viewer.Begin(&k.prompt)
	k.reclaim()
	k.policy = policy.Over(k.pending.Policy, k.conv.config.Policy)
	if k.prompt.Reserve >= k.policy.Window {
		return fmt.Errorf("winnow: a reserve of %d tokens leaves no room in a window of %d", k.prompt.Reserve, k.policy.Window)
	}
	k.look(k.pending.Checkpoints)
	k.report.Before, k.report.Repairs = k.size.Tokens, k.view.Repairs
	return nil
}

// load takes the call's copy of the state. If the store is down, that is the state as it was last known.
func (k *call) load(ctx context.Context) (err error) {
	k.pending, err = k.conv.refresh(ctx)
	switch _, known := k.conv.keeper.Current(); {
	case err == nil:
		k.conv.catchUp(ctx)
		return nil
	case known:
		return k.survive(ctx, err)
	case errors.Is(err, archive.ErrSlow):
		return k.survive(ctx, fmt.Errorf("%w; any pinned notes and settings in it are missing from this request", err))
	}
	return err // A store that refuses the very first call is likely to be set up wrongly.
}

// validate checks a prompt, and returns the rules of its provider.
func validate(p *llm.Prompt) (provider.Rules, error) {
	rules, known := provider.RulesOf(p)
	switch {
	case len(p.Messages) > history.MaxMessages:
		return rules, fmt.Errorf("winnow: %d messages; the limit is %d", len(p.Messages), history.MaxMessages)
	case p.Reserve < 0:
		return rules, fmt.Errorf("winnow: reserve is %d tokens; it must not be negative", p.Reserve)
	case !p.Cache.Valid():
		return rules, errors.New("winnow: Prompt.Cache has a value that is negative or not a number")
	case !known:
		return rules, fmt.Errorf("winnow: unknown provider %q", p.Provider)
	}
	for i := range p.Messages {
		if p.Messages[i].Role == "" {
			return rules, fmt.Errorf("winnow: message %d has no role", i)
		}
	}
	return rules, nil
}

// look finds the view through the given checkpoints, and its size and limits.
func (k *call) look(checkpoints []*view.Checkpoint) {
	config := &k.conv.config
	k.limit = k.calibration().Limits.Within(history.Size{
		Tokens: k.policy.Window, Bytes: cmp.Or(config.MaxBytes, k.rules.MaxBytes), Images: cmp.Or(config.MaxImages, k.rules.MaxImages),
	})
	k.window, k.limit.Tokens = k.limit.Tokens, max(k.limit.Tokens-k.prompt.Reserve, 0)
	// A compaction that a smaller window forced is passed over while the history fits without it.
	if wide := k.conv.viewer.Unforced(&k.prompt, checkpoints, k.window); len(wide) < len(checkpoints) {
		if k.lookThrough(wide); !k.over() {
			return
		}
	}
	k.lookThrough(checkpoints)
}

func (k *call) lookThrough(checkpoints []*view.Checkpoint) {
	k.view = k.conv.viewer.Look(&k.prompt, k.rules, checkpoints, k.pending.Attachments)
	k.size = k.view.Size
	k.size.Tokens = k.calibration().Used(k.view.Chain, k.size.Tokens)
	k.discountDead()
}

func (k *call) calibration() state.Calibration {
	return k.pending.Calibration.For(k.prompt.Model, k.policy.Window, k.now)
}

func (k *call) cache() policy.Cache { return policy.CacheOf(k.conv.config.Cache, k.prompt.Cache) }

// over reports whether the view is past one of its limits.
func (k *call) over() bool { return k.size.Exceeds(k.limit, "") != nil }

// fit is the work of Fit, Compact and Recover.
func (k *call) fit(ctx context.Context) error {
	switch {
	case k.prompt.Remote && k.order.Origin != "":
		return errors.New("winnow: the server holds this history, so it cannot be compacted")
	case k.prompt.Remote:
		k.report.Decide(compaction.Skipped, serverHoldsHistory)
		return nil
	case k.order.Origin == compaction.FromRecovery:
		return k.recover(ctx)
	}
	return k.edit(ctx)
}

const serverHoldsHistory = "the server holds the history"

// edit makes the edits that are due, and notes the time of the request.
func (k *call) edit(ctx context.Context) error {
	if err := k.amend(ctx); err != nil {
		return err
	}
	if err := k.compact(ctx); err != nil {
		return err
	}
	if k.order.Origin != compaction.FromRecovery {
		if err := k.attach(ctx); err != nil {
			return err
		}
	}
	if now := state.Now(); now.Sub(k.pending.LastRequest) >= k.cache().Grain() {
		k.pending.LastRequest, k.mustSave = now, true
	}
	return nil
}

// usageSteps is how finely the saved state follows the usage, in parts of the window.
// Following it exactly would mean a write to the store at every call.
const usageSteps = 20

// commit makes the call's state the conversation's, and saves it if that matters.
func (k *call) commit(ctx context.Context) error {
	keeper := k.conv.keeper
	committed, _ := keeper.Current()
	k.pending.Used, k.pending.Reserve = k.size.Tokens, k.prompt.Reserve
	if !k.mustSave && !keeper.Behind() && keeper.Lost() == nil {
		step := k.limit.Tokens/usageSteps + 1
		if committed.Used/step != k.pending.Used/step || committed.Reserve != k.pending.Reserve {
			_ = keeper.Save(ctx, k.pending) // Only the status depends on this, so it fails no request.
		}
		keeper.Remember(k.pending)
		return nil
	}
	if err := k.save(ctx, k.pending); err != nil {
		return err
	}
	if k.pending.Commits != committed.Commits {
		k.conv.background.stop() // What the run is working on is no longer the view.
	}
	return nil
}

// save commits a state, and writes it to the store if that can be done. If the conversation has left the
// store during this call, someone may have deleted it, and so the call writes nothing more.
func (k *call) save(ctx context.Context, s state.State) error {
	keeper := k.conv.keeper
	if keeper.Lost() == nil {
		// A compaction takes time, and its notes are written before a conflict could show.
		committed, _ := keeper.Current()
		if compacted := k.announced.ID > 0 || s.Commits != committed.Commits; !compacted || !keeper.Gone(ctx) {
			switch err := keeper.SaveOrHold(ctx, s); {
			case !errors.Is(err, archive.ErrConflict):
				return k.survive(ctx, err)
			case keeper.Gone(ctx):
			case k.outage:
				// The call could not know what the store held, and it may be a save of its own whose answer
				// was lost. The next call finds out which state stands.
				keeper.Hold(s)
				return nil
			default:
				return err
			}
		}
		k.report.Warn(errGone)
	}
	keeper.Lose(s)
	return nil
}

// survive turns an outage of the store into a warning, and returns any other error.
func (k *call) survive(ctx context.Context, err error) error {
	if !state.IsOutage(ctx, err) {
		return err
	}
	k.report.Warn(err)
	k.outage = true
	return nil
}

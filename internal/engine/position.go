package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// call is what stays the same throughout one Fit, Compact, Recover or EndTurn.
type call struct {
	prompt llm.Prompt
	order  Order
	rules  provider.Rules
	now    time.Time
	// calls are those of the state's that the prompt still holds.
	calls []recall.Call
	// last says that the call will not start again, and so must answer even if it cannot save.
	last bool
}

// position is where a call stands: a state, and the request that the prompt comes to under that state.
type position struct {
	*call
	state state.State
	// policy has its defaults filled in.
	policy compaction.Policy

	// view is the request, and size is its size with calibrated tokens.
	view        view.View
	size, limit history.Size
	room        state.Room
	// resumed says that the view has a compaction block, and block is the newest one.
	resumed bool
	block   history.Block

	// edited says that the call has changed the pinned notes, and so has lost the cache.
	edited bool
	// announced is the ledger's entry for a run that the call has saved as running.
	announced compaction.Entry
}

// begin loads the state, checks the prompt, and returns the position from which the call starts.
func (c *Conversation) begin(ctx context.Context, k *call) (at position, warnings []error, err error) {
	at.call = k
	p := &k.prompt
	if at.state, warnings, err = c.load(ctx); errors.Is(err, archive.ErrState) {
		return at, nil, unstoredError{err}
	} else if err != nil {
		return at, nil, err
	}
	if at.rules, err = validate(p); err != nil {
		return at, nil, err
	}
	// Few histories call the recall tool, and the viewer can tell so without reading them again.
	answers := !p.Remote && (len(at.state.Calls) > 0 || c.searcher.HasAnswered())
	if !answers {
		if c.viewer.Begin(p); k.order.ReadOnly {
			c.viewer.Freeze(p)
		}
	}
	if answers || !p.Remote && c.viewer.HasCall(p, recall.HasCall) {
		var unanswered []error
		p.Messages, at.calls = recall.Restore(p.Messages, at.state.Calls)
		p.Messages, unanswered = c.answer(ctx, *p, at.rules, at.state.Checkpoints)
		warnings = append(warnings, unanswered...)
		c.viewer.Begin(p)
	}
	if at.state.Deleted = at.state.Deleted.After(p.Messages); c.carriesOnDeleted(at.state, p.Messages) {
		c.keeper.DropUnsaved()
		return at, nil, unstoredError{errCarryOn}
	}
	c.unstored.Store(nil)
	var lost []error
	at.state, lost = c.reclaim(at.state, p.Messages)
	at.state.Window = p.Window
	at.state.NoteEnding(p.Messages, c.viewer.Given())
	at.state.Reserve, at.state.Model = p.Reserve, c.limitsOf(p)
	at.policy = at.state.PolicyOver(c.config.Policy)
	return c.look(at, at.state.Checkpoints), append(warnings, lost...), nil
}

// validate checks a prompt, and returns the rules of its provider.
func validate(p *llm.Prompt) (provider.Rules, error) {
	rules, known := provider.RulesOf(p)
	switch {
	case len(p.Messages) > history.MaxMessages:
		return rules, fmt.Errorf("winnow: %d messages; the limit is %d", len(p.Messages), history.MaxMessages)
	case p.Reserve < 0:
		return rules, fmt.Errorf("winnow: reserve is %d tokens; it must not be negative", p.Reserve)
	case p.Window < 0 || p.Limits != nil && min(p.Limits.Window, p.Limits.Input) < 0:
		return rules, errors.New("winnow: Prompt.Window or a field of Prompt.Limits is negative")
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

// limitsOf returns the limits of a prompt's model.
func (c *Conversation) limitsOf(p *llm.Prompt) llm.ModelLimits {
	if p.Limits != nil {
		return *p.Limits
	}
	return c.listedFor(p).limits
}

func (c *Conversation) listedFor(p *llm.Prompt) *listedModel {
	if c.listed.provider != p.Provider || c.listed.name != p.Model {
		m, _ := provider.ModelAt(p.Provider, "", p.Model)
		c.listed = listedModel{p.Provider, strings.Clone(p.Model), llm.ModelLimits{Window: m.Window, Input: m.Input}, provider.Cache(p.Provider, p.Model, 0)}
	}
	return &c.listed
}

// listedModel is what the table says of a model.
type listedModel struct {
	provider llm.Provider
	name     string
	limits   llm.ModelLimits
	cache    llm.Cache
}

// forcingWindow returns the window that a checkpoint records. It does not follow the output limit, so that
// no compaction is undone when only that changes.
func (at *position) forcingWindow() int {
	return min(at.room.Window, cmp.Or(at.calibration().Limits.Input, math.MaxInt))
}

// look matches the prompt with some checkpoints, repairs the result and measures it.
func (c *Conversation) look(at position, checkpoints []*view.Checkpoint) position {
	learnt := at.calibration().Limits
	lower := func(set, usual, learnt int) int {
		return min(cmp.Or(set, usual, math.MaxInt), cmp.Or(learnt, math.MaxInt))
	}
	at.room = at.state.Room(c.config.Policy.Window, learnt)
	at.state.Ceiling, at.limit = at.room.Ceiling, history.Size{
		Tokens: at.room.Tokens, Bytes: lower(c.config.MaxBytes, at.rules.MaxBytes, learnt.Bytes), Images: lower(c.config.MaxImages, at.rules.MaxImages, learnt.Images),
	}
	through := func(checkpoints []*view.Checkpoint) position {
		at.view = c.viewer.Look(&at.prompt, at.rules, checkpoints, at.state.Attachments)
		at.size = at.view.Size
		at.size.Tokens = at.calibration().Used(at.view.Chain, at.size.Tokens)
		return at.withoutDead(c.viewer.Meter())
	}
	// A compaction that a smaller window forced is passed over while the history fits without it. If that
	// window was much smaller, it is passed over in any case, and made again for this one.
	window := at.forcingWindow()
	if wide := c.viewer.Unforced(&at.prompt, checkpoints, window); len(wide) < len(checkpoints) {
		if unforced := through(wide); !unforced.over() {
			return unforced
		}
		return through(c.viewer.Unforced(&at.prompt, checkpoints, window/5*4))
	}
	return through(checkpoints)
}

func (at *position) calibration() state.Calibration {
	return at.state.Calibration.For(at.prompt.Model, at.policy.Window, at.now)
}

// learntLimits returns the words to add to a complaint about size, if the provider has lowered the limits.
func (at *position) learntLimits() string {
	if limits := at.calibration().Limits.Public(at.prompt.Reserve).String(); limits != "" {
		return ", under the " + limits
	}
	return ""
}

// headroom returns the tokens to leave for the reply of a prompt that reserves none. It is what lies above
// the ladder's top rung, where a compaction is due anyway. It is no more than a long answer needs, and never
// takes much of what the opening leaves for the history.
func (at *position) headroom(meter *history.Meter) int {
	const longAnswer, shareOfRest = 4096, 10
	top := policy.PercentOf(at.limit.Tokens, compaction.AutoCompact.Percent())
	if at.prompt.Reserve > 0 || at.room.Tokens < at.room.Window {
		return 0
	}
	o := history.OpeningAt(at.view.Messages, at.block, at.resumed)
	fixed := meter.Request(at.view.Messages[:o.Opening]) - meter.Text(o.Digest)
	return max(min(at.limit.Tokens-top, longAnswer, (at.limit.Tokens-fixed)/shareOfRest), 0)
}

// over reports whether the view is past one of its limits.
func (at *position) over() bool { return at.size.Exceeds(at.limit, "") != nil }

func (c *Conversation) cache(at position) policy.Cache {
	return policy.CacheOf(c.config.Cache, cmp.Or(at.prompt.Cache, c.listedFor(&at.prompt).cache))
}

// page returns the reference of the newest catalog page of the view, or "" if nothing has been removed from it.
func (at *position) page() string {
	if c := at.view.Match.At; c.Page != "" || len(c.View) > 0 {
		return c.Page
	}
	return pageOfDigest(history.OpeningAt(at.view.Messages, at.block, at.resumed).Digest, at.state.Checkpoints)
}

// pageOfDigest returns the catalog page that a digest stands for, or "" if the text is empty. It
// serves a caller that has fed back a request and changed it.
func pageOfDigest(text string, checkpoints []*view.Checkpoint) string {
	if text == "" {
		return ""
	}
	for _, c := range slices.Backward(checkpoints) {
		if c.Digest() == text {
			return c.Page
		}
	}
	return archive.Unknown
}

// recallTool returns the name of the recall tool if the prompt offers it, and otherwise "".
func (at *position) recallTool() string {
	if slices.ContainsFunc(at.prompt.Tools, func(t llm.Tool) bool { return t.Name == recall.Name }) {
		return recall.Name
	}
	return ""
}

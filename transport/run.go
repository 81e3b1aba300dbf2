package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/transport/internal/sessions"
)

// fittingKey marks the context that summarizers and hooks get. If one of them sent a request through
// the transport and that were fitted, it would wait for the very call that is waiting for it.
type fittingKey struct{}

// run fits the request, or recovers from a rejection of it. It sets the body, unless there is an
// error other than a [*winnow.TooLargeError].
func (c *Call) run(ctx context.Context, order engine.Order) error {
	res, err := c.inSession(ctx, order)
	if c.place.Warning != nil && len(res.Report.Warnings)+len(c.warnings) == 0 {
		c.warnings = append(c.warnings, c.place.Warning) // A store that is down has been reported already.
	}
	if errors.Is(err, winnow.ErrDeleted) {
		res, err = c.alone(ctx, order)
	}
	if err != nil && !isTooLarge(err) {
		return err
	}
	body, encodeErr := c.encode(c.spare, res.Messages, res.Removed)
	if c.spare = nil; encodeErr != nil {
		return encodeErr
	}
	res.Report.Warnings = slices.Concat(res.Report.Warnings, c.warnings)
	for _, err := range c.warnings {
		res.Report.WarningTexts = append(res.Report.WarningTexts, err.Error())
	}
	c.Body, c.sent, c.warnings = body, res, nil
	return err
}

// inSession does the work of run in the request's conversation.
func (c *Call) inSession(ctx context.Context, order engine.Order) (res engine.Result, err error) {
	lease, err := c.transport.table.Acquire(ctx, c.place, c.request)
	if err != nil {
		return res, err
	}
	defer func() { lease.Release(compacted(res.Report)) }()
	c.lease = lease
	return c.fitIn(ctx, lease.Conversation, order)
}

// alone does the work of run for a request whose conversation was deleted while it was in progress.
// It calls no model, and nothing is kept of it beyond the call.
func (c *Call) alone(ctx context.Context, order engine.Order) (engine.Result, error) {
	c.place, c.warnings, order.Models = c.place.Aside(), append(c.warnings, winnow.ErrDeleted), &winnow.Summarizers{}
	if c.standIn == nil {
		conversation, err := c.transport.newConversation("", nil)
		if err != nil {
			return engine.Result{}, err
		}
		c.standIn = sessions.Alone(conversation)
		if order.Origin == winnow.FromRecovery {
			// It was the fitted request that was refused, and the stand-in has to make that one first.
			_, _ = c.fitIn(ctx, conversation, engine.Order{Models: order.Models})
		}
	}
	c.lease = c.standIn
	return c.fitIn(ctx, c.standIn.Conversation, order)
}

// fitIn gives the request to a conversation.
func (c *Call) fitIn(ctx context.Context, conversation *engine.Conversation, order engine.Order) (res engine.Result, err error) {
	ctx = context.WithValue(ctx, fittingKey{}, true)
	prompt := c.prompt()
	order.Label, order.ReadOnly, order.Fleeting = c.place.Label, true, c.shortens
	if res, err = conversation.Fit(ctx, prompt, order); err == nil && res.Report.Window == 0 && history.Same(res.Messages, prompt.Messages) {
		return res, c.noWindow()
	}
	return res, err
}

var errNoWindow = errors.New("transport: no window is known")

func (c *Call) noWindow() error {
	return fmt.Errorf("%w for the model %.80q", errNoWindow, c.Event.Model)
}

// prompt returns the request as its conversation is to see it. A recall tool that is to be offered is
// in it from the start, so that the first compaction allows for it and names it.
func (c *Call) prompt() winnow.Prompt {
	p := c.request.Body.Prompt
	p.Window, p.Limits, p.ServerCompacts = c.window, &c.limits, p.ServerCompacts || c.compacts
	if c.offers {
		p.Tools = append(slices.Clip(p.Tools), winnow.RecallTool())
	}
	return p
}

// compacted reports whether a call changed the view, even if not by enough to fit.
func compacted(r winnow.Report) bool {
	return r.Decision == winnow.Compacted || r.Decision == winnow.Blocked && r.After < r.Before
}

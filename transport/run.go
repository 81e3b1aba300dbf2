package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/transport/internal/sessions"
)

// fittingKey marks the context that summarizers and hooks get. If one of them sent a request through
// the transport and that were fitted, it would wait for the very call that is waiting for it.
type fittingKey struct{}

// run fits the request, or recovers from a rejection of it. It sets the body, unless there is an
// error other than a [*winnow.TooLargeError].
func (c *Call) run(ctx context.Context, rejection *winnow.Rejection) error {
	res, err := c.inSession(ctx, rejection)
	if state.IsOutage(ctx, err) && c.place.Named() {
		// The state has never been read. Without it the request lacks its pins, but it can still be made to fit.
		c.warnings = append(c.warnings, fmt.Errorf("%w; any pinned notes and settings in it are missing from this request", err))
		c.place = c.place.Aside()
		res, err = c.inSession(ctx, rejection)
	}
	if errors.Is(err, winnow.ErrDeleted) {
		res, err = c.alone(ctx, rejection)
	}
	if err != nil && !isTooLarge(err) {
		return err
	}
	body, encodeErr := c.request.Body.Encode(res.Messages)
	if encodeErr != nil {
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
func (c *Call) inSession(ctx context.Context, rejection *winnow.Rejection) (res winnow.Result, err error) {
	lease, err := c.transport.table.Acquire(ctx, c.place, c.request, c.settings)
	if err != nil {
		return res, err
	}
	defer func() { lease.Release(compacted(res.Report)) }()
	c.lease = lease
	if res, err = c.fitIn(ctx, lease.Conversation, rejection); errors.Is(err, winnow.ErrDeleted) {
		lease.Discard() // A deletion that was cancelled early has closed the conversation and left its session.
	}
	return res, err
}

// alone does the work of run for a request whose conversation was deleted while it was in progress.
// It calls no model, and nothing is kept of it beyond the call.
func (c *Call) alone(ctx context.Context, rejection *winnow.Rejection) (winnow.Result, error) {
	c.place, c.warnings = c.place.Aside(), append(c.warnings, winnow.ErrDeleted)
	if c.standIn == nil {
		opts := c.transport.opts.Conversation
		opts.Store, opts.Summarizers, opts.AfterCompact = nil, winnow.Summarizers{}, nil
		conversation, err := winnow.New(c.settings.Window, c.transport.opts.Strategy, &opts)
		if err != nil {
			return winnow.Result{}, err
		}
		c.standIn = sessions.Alone(conversation)
		if rejection != nil {
			// It was the fitted request that was refused, and the stand-in has to make that one first.
			_, _ = c.fitIn(ctx, conversation, nil)
		}
	}
	c.lease = c.standIn
	return c.fitIn(ctx, c.standIn.Conversation, rejection)
}

// conflictTries is how often a call is made when another writer keeps saving first.
const conflictTries = 3

// fitIn gives the request to a conversation.
func (c *Call) fitIn(ctx context.Context, conversation *winnow.Conversation, rejection *winnow.Rejection) (res winnow.Result, err error) {
	ctx = context.WithValue(ctx, fittingKey{}, true)
	needsWindow := c.settings.Window == unbounded && rejection == nil
	if needsWindow {
		// If the store is down, it is left to Fit to go by the state as it was last known.
		switch status, err := conversation.Status(archive.Hurry(ctx)); {
		case err != nil:
		case status.Learnt.Bytes > 0 || status.Learnt.Images > 0:
			needsWindow = false
		case status.Learnt.Window == 0 && status.Policy.Window == unbounded:
			return res, c.noWindow()
		}
	}
	prompt := c.prompt()
	for range conflictTries {
		if rejection == nil {
			res, err = conversation.Fit(ctx, prompt)
		} else {
			res, err = conversation.Recover(ctx, prompt, *rejection)
		}
		if !errors.Is(err, winnow.ErrConflict) {
			break
		}
	}
	if needsWindow && res.Report.Window+prompt.Reserve == unbounded {
		return res, c.noWindow() // Any window that has been learnt is another model's.
	}
	return res, err
}

var errNoWindow = errors.New("transport: no window is known")

func (c *Call) noWindow() error {
	return fmt.Errorf("%w for the model %.80q", errNoWindow, c.Event.Model)
}

// prompt returns the request as its conversation is to see it. A conversation with no id cannot be
// reached to answer the recall tool, so its stubs must not name that. The tool's name moves into its
// description, where it still counts as tokens. The body's own list of tools is not affected.
func (c *Call) prompt() winnow.Prompt {
	p := c.request.Body.Prompt
	if at := slices.IndexFunc(p.Tools, func(t winnow.Tool) bool { return t.Name == recall.Name }); at >= 0 && !c.place.Named() {
		p.Tools = slices.Clone(p.Tools)
		p.Tools[at].Name, p.Tools[at].Description = "", recall.Name+" "+p.Tools[at].Description
	}
	return p
}

// compacted reports whether a call changed the view, even if not by enough to fit.
func compacted(r winnow.Report) bool {
	return r.Decision == winnow.Compacted || r.Decision == winnow.Blocked && r.After < r.Before
}

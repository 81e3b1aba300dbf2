package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Request is a request body for [Transport.Fit].
type Request struct {
	// Body must not change until the [Call] is done with.
	Body []byte
	// Format is the body's. If empty, it is detected.
	Format winnow.Provider
	// Model stands in when the body names none, as Gemini's do not.
	Model string
	// Caller names who sends it. Different callers share nothing.
	Caller string
}

// Call is one model request, fitted. It is not safe for concurrent use.
type Call struct {
	// Body is the body to send. If nothing had to change, it is the request's.
	Body []byte
	// Event says how Body came about.
	Event Event

	at      address
	history *history // nil if the body is passed unchanged
	samples []sample
	retries int

	session      *session
	conversation *winnow.Conversation
	sent         winnow.Result
}

// Fit is the transport without HTTP: it returns the body to send in place of
// req's. A body that cannot be read or fitted comes back unchanged, and
// [Call.Event] says why; the only errors are the context's and [ErrClosed].
// [Options.SummaryModel] does not apply, as there is no endpoint.
func (t *Transport) Fit(ctx context.Context, req Request) (*Call, error) {
	if t.table == nil {
		return nil, errNotMade
	}
	at := address{transport: t, scope: scopeOf("body", req.Caller)}
	return t.fit(ctx, at, route{req.Format, req.Model}, req.Body)
}

func (t *Transport) fit(ctx context.Context, at address, r route, body []byte) (*Call, error) {
	name := nameIn(ctx)
	at.id = name.id
	c := &Call{Body: body, Event: Event{ID: at.id, Format: r.format, Model: r.model}, at: at}
	err := c.read(r)
	if err == nil {
		name.last.Store(new(c.at))
		err = c.run(ctx, nil)
	}
	_, tooLarge := errors.AsType[*winnow.TooLargeError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrClosed):
		return nil, err
	case err == nil:
		c.Event.Kind = Fitted
	case tooLarge:
		c.Event.Kind = TooLarge
	default:
		c.Event.Kind, c.history = Passed, nil
	}
	c.Event.Report, c.Event.Err = c.sent.Report, err
	e := c.Event
	e.Context = ctx
	t.emit(e)
	return c, nil
}

// read decodes the body and finds its window.
func (c *Call) read(r route) (err error) {
	t := c.at.transport
	c.samples = samplesOf(c.at.scope, c.Body)
	if c.history, err = readHistory(c.Body, r, t.opts.Classify, t.table.previous(c.at, c.samples)); err != nil {
		return err
	}
	p := &c.history.body.Prompt
	c.Event.Format, c.Event.Model = p.Provider, p.Model
	if p.Remote {
		return ErrRemote
	}
	if c.at.window = c.history.body.Window; c.at.window > 0 {
		return nil // The server will use the window that the request asks for.
	}
	if c.at.window, err = t.opts.window(p.Model); err == nil && c.at.window == 0 {
		return fmt.Errorf("transport: no window is known for the model %.80q", p.Model)
	}
	return err
}

// fittingKey marks the context that summarizers and hooks get. A request of theirs
// through the transport would wait for the very call that is waiting for them.
type fittingKey struct{}

// conflictTries is how often a call is made when another writer keeps saving first.
const conflictTries = 3

// run fits the history, or recovers from a rejection of it. It sets the body
// unless there is an error other than a [*winnow.TooLargeError].
func (c *Call) run(ctx context.Context, rejection *winnow.Rejection) error {
	table := c.at.transport.table
	s, conversation, err := table.acquire(c.at, c.history, c.samples)
	if err != nil {
		return err
	}
	var res winnow.Result
	defer func() { table.release(s, c.history, compacted(res.Report)) }()
	if r := s.unsettled.Swap(nil); r != nil {
		r.observe(ctx)
	}
	ctx = context.WithValue(ctx, fittingKey{}, true)
	for range conflictTries {
		if rejection == nil {
			res, err = conversation.Fit(ctx, c.history.body.Prompt)
		} else {
			res, err = conversation.Recover(ctx, c.history.body.Prompt, *rejection)
		}
		if !errors.Is(err, winnow.ErrConflict) {
			break
		}
	}
	if _, tooLarge := errors.AsType[*winnow.TooLargeError](err); err != nil && !tooLarge {
		return err
	}
	body, encodeErr := c.history.body.Encode(res.Messages)
	if encodeErr != nil {
		return encodeErr
	}
	c.Body, c.session, c.conversation, c.sent = body, s, conversation, res
	return err
}

// compacted reports whether a call changed the view, even if not by enough to fit.
func compacted(r winnow.Report) bool {
	return r.Decision == winnow.Compacted || r.Decision == winnow.Blocked && r.After < r.Before
}

// Observe corrects the conversation's estimate with the usage in the provider's
// whole reply, streamed or not. Call it before the conversation's next Fit.
func (c *Call) Observe(ctx context.Context, reply []byte) {
	if usage, ok := wire.ParseUsage(c.Event.Format, reply); ok && c.history != nil {
		c.at.transport.emit(c.observe(ctx, usage))
	}
}

func (c *Call) observe(ctx context.Context, usage winnow.Usage) Event {
	e := c.event(Observed)
	e.Context = ctx
	e.Usage, e.Err = usage, c.conversation.Observe(ctx, c.sent, usage)
	return e
}

// Recover reports whether a reply refuses the request for a cause that could be
// mended, in which case Body is now the one to send. It does so at most
// [Options.Retries] times. The status and the reply are as for [wire.ParseRejection].
func (c *Call) Recover(ctx context.Context, status int, reply []byte) bool {
	rejection, ok := wire.ParseRejection(status, reply)
	if !ok || c.history == nil {
		return false
	}
	e := c.event(Recovered)
	e.Rejection = rejection
	if e.Err = c.mend(ctx, rejection); e.Err != nil {
		e.Kind = Refused
	} else {
		e.Report = c.sent.Report
		c.Event = e
	}
	e.Context = ctx
	c.at.transport.emit(e)
	return e.Err == nil
}

func (c *Call) mend(ctx context.Context, rejection winnow.Rejection) error {
	if c.retries >= c.at.transport.opts.Retries {
		return fmt.Errorf("transport: still refused after %d retries", c.retries)
	}
	c.retries++
	refused := c.Body
	err := c.run(ctx, &rejection)
	switch {
	case !bytes.Equal(c.Body, refused):
		return nil // even if it is too large by our count, the provider's may differ
	case err == nil:
		return errors.New("transport: nothing in the request could be changed")
	}
	return err
}

func (c *Call) event(kind Kind) Event {
	return Event{Kind: kind, ID: c.Event.ID, Format: c.Event.Format, Model: c.Event.Model}
}

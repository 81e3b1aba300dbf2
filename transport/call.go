package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/transport/internal/sessions"
	"github.com/winnow/winnow/wire"
)

// Request is a request body for [Transport.Fit].
type Request struct {
	// Body must not change for as long as the [Call] is in use.
	Body []byte
	// Format is the body's format. If it is empty, the format is detected.
	Format winnow.Provider
	// Model is used if the body names no model. Gemini and Bedrock name it only in the URL.
	Model string
	// Caller names who sends the request, as [Options.Caller] does. Different callers share nothing.
	Caller string
}

// Call is one model request that has been fitted. It is not safe for concurrent use.
type Call struct {
	// Body is the body to send. If nothing had to change, it is the request's own.
	Body []byte
	// Event says how Body came about.
	Event Event

	transport *Transport
	// request is nil if the body goes out unchanged and a refusal of it cannot be mended.
	request *sessions.Decoded
	place   sessions.Place
	// window is the one that the user has set for the request's model, or 0. limits are the model's own.
	window  int
	limits  winnow.ModelLimits
	retries int
	// spare is memory for the first body that is encoded.
	spare []byte
	// question is zero unless the server is to be asked for the window.
	question question
	// compacts is as in the request's route.
	compacts bool
	// These are set by noteClient.
	offers, notesCalls, shortens bool

	// lease has been released. It names the conversation that made sent.
	lease *sessions.Lease
	sent  engine.Result
	// standIn is nil unless the conversation was deleted during the call. It then takes its place.
	standIn *sessions.Lease
	// warnings are the transport's own, for the next report.
	warnings []error
}

// Fit is the transport without HTTP: it returns the body to send in place of req's. A body that
// cannot be read or fitted comes back unchanged, and [Call.Event] says why. The only errors are the
// context's and [ErrClosed]. [Options.SummaryModel] does not apply, because there is no endpoint.
func (t *Transport) Fit(ctx context.Context, req Request) (*Call, error) {
	if t.table == nil {
		return nil, errNotMade
	}
	return t.fit(ctx, sessions.ByName(req.Caller, nameIn(ctx).id), route{format: req.Format, model: req.Model}, req.Body, nil, nil)
}

// fit makes the call for a body. The origin is nil if the body did not come over HTTP.
func (t *Transport) fit(ctx context.Context, at sessions.Address, r route, body []byte, from *origin, spare []byte) (*Call, error) {
	c := &Call{Body: body, Event: Event{Caller: at.Name(), ID: at.ID, Format: r.format, Model: r.model}, transport: t, spare: spare}
	err := c.read(at, r, from)
	if name := nameIn(ctx); err == nil {
		name.last.Store(&visit{t, at})
		c.place, err = t.table.Place(ctx, at, c.request, name.turn)
	}
	if err == nil {
		err = c.run(ctx, engine.Order{Models: c.summarizers(from), MeasuresGiven: true})
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrClosed):
		return nil, err
	case err == nil:
		c.Event.Kind = Fitted
	case isTooLarge(err):
		c.Event.Kind = TooLarge
	case errors.Is(err, errNoWindow):
		c.Event.Kind = Passed
	default:
		c.Event.Kind, c.request = Passed, nil
	}
	c.Event.Report, c.Event.Err = c.sent.Report, err
	e := c.Event
	e.Context = ctx
	if e.Kind != Passed {
		t.countTokens(&c.sent)
	}
	t.emit(e)
	return c, nil
}

func isTooLarge(err error) bool {
	_, ok := errors.AsType[*winnow.TooLargeError](err)
	return ok
}

// read decodes the body and finds its window.
func (c *Call) read(at sessions.Address, r route, from *origin) (err error) {
	t := c.transport
	switch {
	case len(c.Body) > wire.MaxBytes:
		return errOversize
	case len(c.Body) > nearSize:
		c.warnings = append(c.warnings, errNearSize)
	}
	if c.request, err = t.table.Read(at, c.Body, &wire.Options{Format: r.format, Model: r.model, Classify: t.opts.Classify, ReadOnly: true}); err != nil {
		return err
	}
	body := c.request.Body
	c.Event.Format, c.Event.Model, c.compacts = body.Prompt.Provider, body.Prompt.Model, r.compacts
	if body.Prompt.Remote {
		return ErrRemote
	}
	c.noteClient(from)
	return c.findWindow(at.Scope, from)
}

// Observe corrects the conversation's estimate with the usage in the provider's whole reply,
// streamed or not. Call it before the conversation's next Fit.
func (c *Call) Observe(ctx context.Context, reply []byte) {
	if usage, ok := wire.ParseUsage(c.Event.Format, reply); ok {
		if e, ok := c.observe(ctx, usage); ok {
			c.transport.emit(e)
		}
	}
}

// measured reports whether a conversation has measured the body, and so can learn from its usage.
func (c *Call) measured() bool { return c.sent.Report.Decision != "" }

// observe gives the usage to the conversation, and returns the event for that if there is one.
func (c *Call) observe(ctx context.Context, usage winnow.Usage) (Event, bool) {
	if !c.measured() {
		return Event{}, false
	}
	e := c.event(Observed)
	e.Context, e.Usage, e.Err = ctx, usage, c.lease.Conversation.Observe(ctx, c.sent.Receipt, usage.Input+usage.Cleared)
	return e, true
}

// Recover reports whether a reply refuses the request for a cause that could be mended. If so, Body
// is now the one to send. A call is mended at most three times. The status and the reply
// are as for [wire.ParseRejection].
func (c *Call) Recover(ctx context.Context, status int, reply []byte) bool {
	rejection, ok := wire.ParseRejection(status, reply)
	if !ok || c.request == nil {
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
	c.transport.emit(e)
	return e.Err == nil
}

// mostRetries is how often a refused request is mended and sent again.
const mostRetries = 3

func (c *Call) mend(ctx context.Context, rejection winnow.Rejection) error {
	if c.retries >= mostRetries {
		return fmt.Errorf("transport: still refused after %d retries", c.retries)
	}
	if !c.measured() && rejection.Cause == winnow.StaleReasoning {
		return c.noWindow() // The next request would go out unchanged again, with the same reasoning.
	}
	c.retries++
	refused := c.Body
	err := c.run(ctx, engine.Order{Origin: winnow.FromRecovery, Rejection: rejection})
	switch {
	case !bytes.Equal(c.Body, refused):
		return nil // It may still be too large by Winnow's count, but the provider's count may differ.
	case err == nil:
		return errors.New("transport: nothing in the request could be changed")
	}
	return err
}

func (c *Call) event(kind Kind) Event {
	return Event{Kind: kind, Caller: c.Event.Caller, ID: c.Event.ID, Format: c.Event.Format, Model: c.Event.Model}
}

package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/transport/internal/sessions"
	"github.com/winnow/winnow/wire"
)

// Transport is an [http.RoundTripper] that keeps model requests within their windows. One Transport
// serves any number of conversations, and is safe for concurrent use. Make it with [New].
type Transport struct {
	opts  Options
	table *sessions.Table
	// summaryWindow is the window of SummaryModel, or 0 if that is not known.
	summaryWindow int
	answers       answers
	listed        atomic.Pointer[listedModel]
	// alive ends when the transport is closed, which end does.
	alive context.Context
	end   context.CancelFunc

	mu     sync.Mutex
	totals Totals
}

var errNotMade = errors.New("transport: the Transport was not made by New")

// New returns a transport. It starts no goroutine and does no I/O.
func New(opts Options) (*Transport, error) {
	opts.setDefaults()
	if err := opts.validate(); err != nil {
		return nil, err
	}
	t := &Transport{opts: opts}
	t.alive, t.end = context.WithCancel(context.Background())
	t.table = sessions.NewTable(sessions.Config{
		MaxConversations: opts.MaxConversations, MaxBytes: opts.MaxBytes, IdleTimeout: opts.IdleTimeout,
		Store: opts.Conversation.Store, NamesCallers: opts.Caller != nil, New: t.newConversation,
	})
	if opts.SummaryModel != "" {
		var err error
		if t.summaryWindow, err = opts.window(opts.SummaryModel); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// newConversation makes one of the table's conversations. Each request brings its own window and summarizers.
func (t *Transport) newConversation(id string, store winnow.Store) (*engine.Conversation, error) {
	opts := t.opts.Conversation
	if opts.ID, opts.Store = id, store; t.opts.SummaryModel != "" {
		opts.Summarizers.Cheap = winnow.SummarizerFunc(noEndpoint)
	}
	c, err := winnow.New(t.opts.Window, t.opts.Strategy, &opts)
	if err != nil {
		return nil, err
	}
	return (*engine.Handle)(c).Engine(), nil
}

// Client returns a client that uses the transport, to hand to an SDK.
func (t *Transport) Client() *http.Client { return &http.Client{Transport: t} }

// Close lets go of all that is in memory. From then on, model requests fail with [ErrClosed], while
// those that are in progress finish. Close leaves Base and any Store alone.
func (t *Transport) Close() error {
	if t.table != nil {
		t.end()
		t.table.Close()
	}
	return nil
}

// RoundTrip implements [http.RoundTripper]. If the provider's refusal cannot be mended, the caller
// gets the provider's last response, intact. The transport has to read the reply, so it removes
// every compression but gzip from those that a model request accepts.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.roundTrip(req, t.opts.Base)
}

// roundTrip fits req, and sends it and any summaries through base.
func (t *Transport) roundTrip(req *http.Request, base http.RoundTripper) (*http.Response, error) {
	if t.table == nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, errNotMade
	}
	r, ok := routeOf(req)
	if !ok {
		return base.RoundTrip(req)
	}
	ctx := req.Context()
	at, err := contain.Get("Options.Caller", func() (sessions.Address, error) { return t.addressOf(req), nil })
	pass := func(out *http.Request, why error) (*http.Response, error) {
		if !r.counts {
			t.emit(Event{Kind: Passed, Context: ctx, Caller: at.Name(), ID: nameIn(ctx).id, Format: r.format, Model: r.model, Err: why})
		}
		return base.RoundTrip(out)
	}
	coding, unknown := codingOf(req.Header)
	if why := cmp.Or(r.unsupported(req), unreadable(req), unknown, err); why != nil {
		return pass(req, why)
	}
	buffer := newBuffer(req.ContentLength)
	body, err := readBody(req, buffer.in)
	if err == nil && len(body) > wire.MaxBytes {
		out := req.Clone(ctx)
		out.Body = rejoin(body, nil, req.Body)
		return pass(out, errOversize)
	}
	if err != nil {
		return nil, err
	}
	packing, err := unpack(coding, body)
	if err != nil {
		return pass(withBody(req, body), err)
	}

	from := &origin{req, base}
	if r.counts {
		return base.RoundTrip(withBody(req, packing.pack(t.preview(ctx, at, r, packing.plain, from))))
	}
	c, err := t.fit(ctx, at, r, packing.plain, from, buffer.out)
	if err != nil {
		return nil, err
	}
	return t.send(base, req, c, packing, buffer)
}

// send sends a call's body in place of req's, until the provider accepts it or it cannot be mended.
func (t *Transport) send(base http.RoundTripper, req *http.Request, c *Call, packing packing, buffer *buffer) (*http.Response, error) {
	ctx := req.Context()
	for {
		out := buffer.lend(req, packing.pack(c.Body))
		if c.request == nil {
			return base.RoundTrip(out)
		}
		narrowEncodings(out.Header)
		if key := out.Header.Get("Idempotency-Key"); key != "" && c.retries > 0 {
			// With the same key, a server may repeat its refusal.
			out.Header.Set("Idempotency-Key", key+"-"+strconv.Itoa(c.retries))
		}
		resp, err := base.RoundTrip(out)
		switch {
		case err != nil:
			return nil, err
		case resp.Body == nil:
			return resp, nil
		case resp.StatusCode/100 == 2:
			t.ask(c, origin{req, base}, true)
			resp.Body = watch(ctx, c, resp, buffer.release)
			return resp, nil
		case resp.StatusCode < http.StatusBadRequest || !c.Recover(ctx, resp.StatusCode, peek(resp)):
			t.ask(c, origin{req, base}, false)
			return resp, nil
		}
		_ = resp.Body.Close() // The refusal has been read, and the caller will not see it.
	}
}

var (
	errOversize = fmt.Errorf("transport: the body is over the limit of %d MiB, so it cannot be compacted; drop old media from the history", wire.MaxBytes>>20)
	errNearSize = fmt.Errorf("transport: the body is nearing the limit of %d MiB, past which it cannot be compacted; drop old media from the history", wire.MaxBytes>>20)
)

// nearSize is the size of a body from which each report warns of the limit.
const nearSize = wire.MaxBytes / 4 * 3

// unreadable returns why req's body must be left alone, as far as its header tells.
func unreadable(req *http.Request) error {
	h := req.Header
	switch {
	case req.Context().Value(fittingKey{}) != nil:
		return errors.New("transport: the request comes from a summarizer or a hook")
	case req.Body == nil || req.Body == http.NoBody:
		return errors.New("transport: the request has no body")
	case req.ContentLength > wire.MaxBytes:
		return errOversize
	case strings.HasPrefix(h.Get("Authorization"), "AWS4-") || h.Get("Content-Digest") != "" || h.Get("Content-Md5") != "":
		return errors.New("transport: the body is signed; sign it after Transport.Middleware, or in Options.Base")
	}
	return nil
}

// readBody reads and closes req's body. If that is over [wire.MaxBytes], it stops
// one byte past the limit and leaves it open.
func readBody(req *http.Request, into []byte) ([]byte, error) {
	ctx := req.Context()
	// Closing is the only way to end a read that is waiting.
	stop := context.AfterFunc(ctx, func() { _ = req.Body.Close() })
	b := bytes.NewBuffer(into)
	_, err := b.ReadFrom(io.LimitReader(req.Body, wire.MaxBytes+1))
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil || b.Len() <= wire.MaxBytes {
		_ = req.Body.Close() // As in net/http, only an error in reading fails the request.
	}
	if err != nil {
		return nil, fmt.Errorf("transport: reading the request's body: %w", err)
	}
	return b.Bytes(), nil
}

// withBody returns a copy of a request, with a body that can be sent again.
func withBody(req *http.Request, body []byte) *http.Request {
	req = req.Clone(req.Context())
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	req.Header.Del("Content-Length")
	return req
}

// emit counts an event and passes it to OnEvent. If that panics, the panic is reported to the logger.
func (t *Transport) emit(e Event) {
	if t.count(&e); t.opts.OnEvent == nil {
		return
	}
	var faults contain.Faults
	if logger := t.opts.Conversation.Logger; !faults.Do("Options.OnEvent", func() { t.opts.OnEvent(e) }) && logger != nil {
		faults.Do("the logger", func() { logger.Warn("winnow: warning", "id", e.ID, "error", faults.Take()[0]) })
	}
}

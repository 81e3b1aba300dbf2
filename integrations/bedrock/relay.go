package bedrock

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"sync"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The transport wants a function that sends a request and returns the raw response. The rest of
// the SDK's stack does more than that, since it also decodes the response as the operation's
// output. So each request runs through the stack as a coroutine, which pauses when the response
// arrives. The transport may send several requests: summaries, and retries after a refusal. Only
// the one whose response it returns is resumed, to be decoded. The others end with errTaken.

var errTaken = errors.New("bedrock: the response was used by Winnow")

// relay sends the transport's requests for one attempt of an operation.
type relay struct {
	next middleware.FinalizeHandler

	// mu guards the fields below. It is also held while the stack runs, except while a request is
	// on the network, because summaries are sent in parallel and no middleware expects that.
	mu     sync.Mutex
	paused map[*http.Response]*exchange
	closed bool
}

// exchange is one request on its way through the stack.
type exchange struct {
	relay *relay
	// yield pauses the stack, and reports whether the response is to be decoded.
	yield  func(*http.Response) bool
	resume func() (*http.Response, bool)
	stop   func()

	// These are what the stack returned, once it has.
	out      middleware.FinalizeOutput
	metadata middleware.Metadata
	err      error
}

type exchangeKey struct{}

// send runs the stack until the response has arrived.
func (r *relay) send(req *http.Request) (*http.Response, error) {
	in, err := smithyRequest(req)
	if err != nil {
		return nil, err
	}
	e := &exchange{relay: r}
	e.resume, e.stop = iter.Pull(func(yield func(*http.Response) bool) {
		e.yield = yield
		ctx := context.WithValue(req.Context(), exchangeKey{}, e)
		e.out, e.metadata, e.err = r.next.HandleFinalize(ctx, middleware.FinalizeInput{Request: in})
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	resp, arrived := e.resume()
	switch {
	case !arrived && e.err != nil:
		return nil, e.err
	case !arrived:
		// Another middleware has answered in the server's place, and its output stands.
		resp = &http.Response{StatusCode: http.StatusOK, Header: http.Header{}}
	case r.closed:
		e.stop() // This is a summary that has outlived its operation.
		return resp, nil
	}
	if r.paused == nil {
		r.paused = map[*http.Response]*exchange{}
	}
	r.paused[resp] = e
	return resp, nil
}

// smithyRequest returns req in the SDK's form, with a body that can be read once to hash it and
// again to send it.
func smithyRequest(req *http.Request) (*smithyhttp.Request, error) {
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	bare := req.Clone(req.Context())
	bare.Body, bare.GetBody = nil, nil
	// The section hides the reader's WriteTo. The SDK closes the body when the response starts, and
	// makes WriteTo fail from then on. If net/http is still checking the body's length at that moment,
	// it drops the connection in the middle of the reply.
	stream := io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body)))
	return (&smithyhttp.Request{Request: bare}).SetStream(stream)
}

// pause is the innermost middleware. It sends the request, and hands the response to the relay.
func pause(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	e, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return next.HandleDeserialize(ctx, in)
	}
	out, metadata, err := func() (middleware.DeserializeOutput, middleware.Metadata, error) {
		e.relay.mu.Unlock()
		defer e.relay.mu.Lock()
		return next.HandleDeserialize(ctx, in)
	}()
	if resp, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && !e.yield(resp.Response) {
		// The output is left empty, so that no middleware closes a body that the transport owns.
		return middleware.DeserializeOutput{}, metadata, errTaken
	}
	return out, metadata, err
}

// deliver resumes the exchange that got resp, and returns what the stack makes of it.
func (r *relay) deliver(resp *http.Response) (middleware.FinalizeOutput, middleware.Metadata, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.paused[resp]
	if !ok {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, errors.New("bedrock: the transport returned a response that the SDK did not get")
	}
	// A middleware that sends the request again makes the stack pause again.
	for again := true; again; {
		_, again = e.resume() //nolint:bodyclose // The stack closes it.
	}
	return e.out, e.metadata, e.err
}

// close ends the exchanges that were not delivered.
func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, e := range r.paused {
		e.stop()
	}
}

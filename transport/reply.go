package transport

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/transport/internal/sessions"
	"github.com/winnow/winnow/wire"
)

const (
	// maxRefusal is how many bytes of a reply are searched for a refusal.
	maxRefusal = 256 << 10
	// To find the usage in a compressed reply, at most maxZipped bytes of it are kept, and at
	// most maxUnzipped bytes are decompressed from those.
	maxZipped, maxUnzipped = 4 << 20, 64 << 20
	// settleWait is how long the end of a reply is held up for its usage to be saved. The saving then goes on by itself.
	settleWait = time.Second
)

// errNoUsage tells a user of streamed Chat Completions why the estimate is never corrected.
var errNoUsage = errors.New("transport: the stream gave no usage; set stream_options.include_usage, so that the estimate can be corrected")

// reply learns from a successful response as the caller reads it. It holds neither the response
// nor the request's context, because the credentials can be reached from both.
type reply struct {
	call   *Call
	zipped bool
	// usageUnasked says that the reply is a stream whose request could have asked for usage.
	usageUnasked bool
	// settled tells the conversation's next request that it need not wait for this reply.
	settled func()
	// ending says that the caller has finished with the reply, and ended is closed once that has been dealt with.
	ending atomic.Bool
	ended  chan struct{}

	mu sync.Mutex
	// usage is nil once there is nothing more to learn.
	usage *wire.UsageReader
	// head is the start of the reply, as it came. whole is all of it, if the call notes the recall tool's calls.
	head, whole []byte
}

// watch returns a replacement for resp's body, which reports to c as it is read. It calls done once c is finished with.
func watch(ctx context.Context, c *Call, resp *http.Response, done func()) io.ReadCloser {
	r := &reply{call: c, ended: make(chan struct{}), zipped: isZipped(resp), usage: wire.NewUsageReader(c.Event.Format)}
	r.usageUnasked = c.Event.Format == winnow.OpenAIChat && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") &&
		!bytes.Contains(c.Body, []byte(`"include_usage"`)) && c.measured()
	// An SDK may stop reading at the last event, and close the body late or never.
	r.settled = c.lease.Await(&sessions.Reply{Observe: r.catchUp})
	return &watchedBody{resp.Body, r, sync.OnceFunc(func() {
		ctx := context.WithoutCancel(ctx) // The request's context has often been cancelled by now.
		r.mu.Lock()
		whole := r.whole
		r.mu.Unlock()
		c.noteCalls(ctx, plain(whole, r.zipped, maxUnzipped))
		r.ending.Store(true)
		go func() {
			defer close(r.ended)
			defer done()
			r.settle(ctx)
		}()
		r.await(context.Background(), settleWait)
	})}
}

// catchUp makes sure that the conversation has the usage, as far as its next request can wait for that.
func (r *reply) catchUp(ctx context.Context) {
	if r.ending.Load() {
		r.await(ctx, archive.Patience(ctx))
	} else {
		r.observe(ctx)
	}
}

func (r *reply) await(ctx context.Context, longest time.Duration) {
	select {
	case <-r.ended:
	case <-ctx.Done():
	case <-time.After(longest):
	}
}

type watchedBody struct {
	io.ReadCloser
	reply *reply
	end   func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.reply.write(p[:n])
	if err != nil {
		b.end()
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

func (r *reply) write(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.call.notesCalls && len(r.whole) < maxUnzipped {
		r.whole = append(r.whole, p...)
	}
	if r.usage == nil {
		return
	}
	room := maxZipped
	if !r.zipped {
		_, _ = r.usage.Write(p) // This never fails.
		room = maxRefusal
	}
	r.head = append(r.head, p[:min(len(p), room-len(r.head))]...)
}

// observe reports the usage in what has been read so far, unless there is none.
func (r *reply) observe(ctx context.Context) {
	if e, ok := r.record(ctx); ok {
		r.call.transport.emit(e)
	}
}

// record gives the usage to the conversation. It holds the lock throughout, so that the next
// request waits until that is done.
func (r *reply) record(ctx context.Context) (Event, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.usage == nil {
		return Event{}, false
	}
	if r.zipped {
		r.usage = wire.NewUsageReader(r.call.Event.Format)
		unzip(r.usage, r.head, maxUnzipped)
	}
	usage, ok := r.usage.Usage()
	if !ok {
		return Event{}, false
	}
	r.usage, r.head = nil, nil
	return r.call.observe(ctx, usage)
}

// settle ends the reply. A reply with no usage may be a refusal, because a server that streams
// can send its status before it has counted the prompt.
func (r *reply) settle(ctx context.Context) {
	r.observe(ctx)
	r.mu.Lock()
	head := r.head
	r.usage, r.head = nil, nil
	r.mu.Unlock()
	r.settled()
	if len(head) == 0 {
		return
	}
	text := plain(head, r.zipped, maxRefusal)
	if _, refused := wire.ParseRejection(http.StatusOK, text); refused {
		r.call.Recover(ctx, http.StatusOK, text)
	} else if r.usageUnasked {
		e := r.call.event(Observed)
		e.Context, e.Err = ctx, errNoUsage
		r.call.transport.emit(e)
	}
}

// peek returns the start of resp's body, decompressed. The caller can still read the whole body,
// and then gets any error that peek met.
func peek(resp *http.Response) []byte {
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxRefusal))
	resp.Body = rejoin(head, err, resp.Body)
	return plain(head, isZipped(resp), maxRefusal)
}

// rejoin undoes the reading of head from body. If that reading ended in an error, err is that
// error, and the new body returns it after head.
func rejoin(head []byte, err error, body io.ReadCloser) io.ReadCloser {
	var rest io.Reader = body
	if err != nil {
		rest = failed{err}
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), rest), body}
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

func isZipped(resp *http.Response) bool {
	return strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip")
}

func plain(head []byte, zipped bool, limit int64) []byte {
	if !zipped {
		return head
	}
	var b bytes.Buffer
	unzip(&b, head, limit)
	return b.Bytes()
}

// unzip writes as much as can be had from the start of a gzip stream, up to limit bytes.
func unzip(w io.Writer, data []byte, limit int64) {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		_, _ = io.CopyN(w, r, limit)
	}
}

// narrowEncodings leaves gzip as the only compression that a request accepts, so that the reply
// can be read. If no choice is left, net/http asks for gzip and decompresses the reply itself.
func narrowEncodings(header http.Header) {
	accepted := strings.Join(header.Values("Accept-Encoding"), ",")
	header.Del("Accept-Encoding")
	var kept []string
	for choice := range strings.SplitSeq(accepted, ",") {
		coding, _, _ := strings.Cut(strings.ToLower(choice), ";")
		if coding = strings.TrimSpace(coding); coding == "gzip" || coding == "identity" {
			kept = append(kept, strings.TrimSpace(choice))
		}
	}
	if len(kept) > 0 {
		header.Set("Accept-Encoding", strings.Join(kept, ", "))
	}
}

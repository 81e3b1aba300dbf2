package transport

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow/wire"
)

const (
	// maxRefusal is how many bytes of a reply are searched for a refusal.
	maxRefusal = 256 << 10
	// maxZipped is how many bytes of a compressed reply are kept to find its usage
	// in, and maxUnzipped how many are read out of them.
	maxZipped, maxUnzipped = 4 << 20, 64 << 20
	// settleTimeout bounds the store's work at the end of a reply. The request's
	// context is often cancelled by then.
	settleTimeout = 5 * time.Second
)

// reply learns from a successful response as the caller reads it. It holds
// neither the response nor the request's context, which lead to the credentials.
type reply struct {
	call   *Call
	zipped bool

	mu sync.Mutex
	// usage is nil once there is nothing more to learn.
	usage *wire.UsageReader
	// head is the start of the reply, as it came.
	head []byte
}

// watch returns resp's body, made to report to c.
func watch(ctx context.Context, c *Call, resp *http.Response) io.ReadCloser {
	r := &reply{call: c, zipped: isZipped(resp), usage: wire.NewUsageReader(c.Event.Format)}
	// An SDK may stop reading at the last event, and close the body late or never.
	c.session.unsettled.Store(r)
	return &watchedBody{resp.Body, r, sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
		defer cancel()
		r.settle(ctx)
	})}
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
	if r.usage == nil {
		return
	}
	room := maxZipped
	if !r.zipped {
		_, _ = r.usage.Write(p) // never fails
		room = maxRefusal
	}
	r.head = append(r.head, p[:min(len(p), room-len(r.head))]...)
}

// observe reports the usage in what has been read so far, unless there is none.
func (r *reply) observe(ctx context.Context) {
	if e, ok := r.record(ctx); ok {
		r.call.at.transport.emit(e)
	}
}

// record holds the lock throughout, so that a request waits for one in progress.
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
	return r.call.observe(ctx, usage), true
}

// settle ends the reply. One with no usage may be a refusal: the Responses API
// sends its status before it has counted the prompt.
func (r *reply) settle(ctx context.Context) {
	r.observe(ctx)
	r.mu.Lock()
	head := r.head
	r.usage, r.head = nil, nil
	r.mu.Unlock()
	r.call.session.unsettled.CompareAndSwap(r, nil)
	if len(head) > 0 {
		r.call.Recover(ctx, http.StatusOK, plain(head, r.zipped))
	}
}

// peek returns the start of resp's body, decompressed, and leaves all of it to be
// read again, with any error at its end.
func peek(resp *http.Response) []byte {
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxRefusal))
	resp.Body = rejoin(head, err, resp.Body)
	return plain(head, isZipped(resp))
}

// rejoin returns body as it was before head was read from it, which ended in err.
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

func plain(head []byte, zipped bool) []byte {
	if !zipped {
		return head
	}
	var b bytes.Buffer
	unzip(&b, head, maxRefusal)
	return b.Bytes()
}

// unzip writes as much as can be had from the start of a gzip stream, up to limit bytes.
func unzip(w io.Writer, data []byte, limit int64) {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		_, _ = io.CopyN(w, r, limit)
	}
}

// narrowEncodings leaves gzip as the only compression that a request accepts, so
// that the reply can be read. With none, net/http asks for it and undoes it.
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

package transport

import (
	"bytes"
	"io"
	"math"
	"net/http"
	"sync"
)

// A buffer is the memory for one request's body, as it comes and as it goes out. Getting that afresh would cost
// a large request more than all its other work, so it serves a later request once the reply and every reader
// of the body have ended. After any other outcome it is left to the garbage collector.
type buffer struct {
	// memory is nil unless it goes back to the pool. The body is read into in, and encoded into out.
	memory  *[]byte
	in, out []byte

	mu sync.Mutex
	// users counts the call and the readers that are open.
	users int
}

// A body from leastPooled to mostPooled bytes gets memory from the pool. The length in a header may be false,
// so no more than mostPooled is allocated on the strength of it.
const leastPooled, mostPooled = 64 << 10, 16 << 20

var pool sync.Pool

// newBuffer returns a buffer for a body of that length.
func newBuffer(length int64) *buffer {
	b, size := &buffer{users: 1}, int(min(max(length, 0), mostPooled))+bytes.MinRead
	if length < leastPooled || length > mostPooled {
		b.in = make([]byte, 0, size)
		return b
	}
	// A session keeps its last body's memory alive, so that must not be far larger than the body.
	if b.memory, _ = pool.Get().(*[]byte); b.memory == nil || len(*b.memory) < 2*size || len(*b.memory) > 3*size {
		b.memory = new(make([]byte, 2*size+size/4)) // The conversation's next requests are a little longer.
	}
	b.in, b.out = (*b.memory)[:0:size], (*b.memory)[size:size]
	return b
}

// release ends one use.
func (b *buffer) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.users--; b.users == 0 && b.memory != nil {
		pool.Put(b.memory)
	}
}

// lend is [withBody] for a body that may be in the buffer.
func (b *buffer) lend(req *http.Request, body []byte) *http.Request {
	if req = withBody(req, body); b.memory == nil {
		return req
	}
	req.GetBody = func() (io.ReadCloser, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.users == 0 {
			return nil, http.ErrBodyReadAfterClose
		}
		b.users++
		return &bufferReader{buffer: b, rest: body}, nil
	}
	req.Body, _ = req.GetBody() // The call is still a user.
	return req
}

// bufferReader reads nothing once it is closed, when the memory may hold another caller's request.
// Its buffer's lock guards it.
type bufferReader struct {
	*buffer
	rest   []byte
	closed bool
}

// take passes the next bytes, up to most, to use. That may block, so it counts as a user and holds no lock.
func (r *bufferReader) take(most int, use func([]byte) (int, error)) (int, error) {
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return 0, http.ErrBodyReadAfterClose
	}
	next := r.rest[:min(most, len(r.rest))]
	r.rest = r.rest[len(next):]
	r.users++
	r.mu.Unlock()
	defer r.release()
	return use(next)
}

func (r *bufferReader) Read(p []byte) (int, error) {
	return r.take(len(p), func(next []byte) (int, error) {
		if len(next) == 0 && len(p) > 0 {
			return 0, io.EOF
		}
		return copy(p, next), nil
	})
}

// WriteTo sends the rest in one write, with no copy.
func (r *bufferReader) WriteTo(w io.Writer) (int64, error) {
	n, err := r.take(math.MaxInt, w.Write)
	return int64(n), err
}

func (r *bufferReader) Close() error {
	r.mu.Lock()
	was := r.closed
	r.closed = true
	if r.mu.Unlock(); !was {
		r.release()
	}
	return nil
}

package proxy

import (
	"context"
	"io"
	"net"
	"sync"
)

const copyBytes = 32 << 10

// copyBuffers is the memory through which replies are copied.
type copyBuffers struct{ pool sync.Pool }

func (c *copyBuffers) Get() []byte {
	if b, ok := c.pool.Get().(*[copyBytes]byte); ok {
		return b[:]
	}
	return make([]byte, copyBytes)
}

func (c *copyBuffers) Put(b []byte) { c.pool.Put((*[copyBytes]byte)(b)) }

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// writingWhole makes a dialer's connections send a body that is in memory in one write. Left to itself,
// net/http copies it 32 kB at a time.
func writingWhole(dial dialer) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if tcp, ok := c.(*net.TCPConn); ok {
			return wholeConn{tcp}, nil
		}
		return c, err
	}
}

type wholeConn struct{ *net.TCPConn }

// ReadFrom looks through the limit that net/http puts on a body, which hides its WriteTo. The only
// bodies here that have one are the transport's, and those end at the limit.
func (c wholeConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(io.WriterTo); ok {
			return body.WriteTo(c.TCPConn)
		}
	}
	return c.TCPConn.ReadFrom(r)
}

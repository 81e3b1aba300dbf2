package archive

import (
	"context"
	"sync"
	"time"
)

// calls holds the calls to a store that someone is waiting for.
type calls struct {
	mu   sync.Mutex
	open map[*openCall]struct{}
}

type openCall struct {
	started time.Time
	cancel  context.CancelCauseFunc
}

// add returns the context for a call, and a function to run once nobody waits for that call.
func (c *calls) add(ctx context.Context) (_ context.Context, done func()) {
	call := &openCall{started: time.Now()}
	ctx, call.cancel = context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*openCall]struct{}{}
	}
	c.open[call] = struct{}{}
	return ctx, func() {
		call.cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, call)
	}
}

// Patience returns how long a model request with that context may be held up by someone else's call to
// the store. It is never so short that a healthy store would be given up on.
func Patience(ctx context.Context) time.Duration { return max(share(ctx, 0), costlyFailure) }

// Interrupt makes the calls that have waited at least so long for the store fail with [ErrSlow].
func (s *Shelf) Interrupt(waited time.Duration) {
	s.calls.mu.Lock()
	defer s.calls.mu.Unlock()
	for call := range s.calls.open {
		if time.Since(call.started) >= waited {
			call.cancel(ErrSlow)
		}
	}
}

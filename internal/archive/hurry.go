package archive

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/contain"
)

// ErrSlow says that the store did not answer in the time that a model request could spare.
var ErrSlow = errors.New("the store did not answer in time")

type hurryKey struct{}

// Hurry marks ctx as that of work for which a model request is waiting. With such a context, a shelf
// gives the store only a share of the time that is left, and does not try a store that has been failing.
func Hurry(ctx context.Context) context.Context { return context.WithValue(ctx, hurryKey{}, true) }

// Afterwards marks ctx as that of work which follows a model request. Nothing else needs the time that is
// left, so the store gets all of it, and a store that is merely busy is not taken for one that has failed.
func Afterwards(ctx context.Context) context.Context {
	return context.WithValue(ctx, hurryKey{}, false)
}

const (
	// A call in a hurry gets one part in deadlineShare of the time that is left. It never gets more than
	// longestWait, and a second for each megabyte that it writes.
	deadlineShare = 4
	longestWait   = 10 * time.Second
)

// share returns how long work in a hurry can wait for a call that writes size bytes.
func share(ctx context.Context, size int) time.Duration {
	wait := longestWait + time.Duration(size>>20)*time.Second
	if deadline, ok := ctx.Deadline(); ok && ctx.Value(hurryKey{}) != false {
		wait = min(wait, time.Until(deadline)/deadlineShare)
	}
	return wait
}

// ask makes one call to the store, which writes size bytes.
func ask[T any](ctx context.Context, s *Shelf, size int, call func(context.Context) (T, error)) (value T, err error) {
	if s.Deleted() {
		return value, ErrDeleted
	}
	started, wait := time.Now(), time.Duration(math.MaxInt64)
	if ctx.Value(hurryKey{}) != nil {
		if err = s.health.paused(); err != nil {
			return value, err
		}
		wait = share(ctx, size)
	}
	if s.private {
		value, err = call(ctx)
	} else {
		asking, done := s.calls.add(ctx)
		if value, err = contain.Within(asking, "the store", wait, ErrSlow, call); err != nil && errors.Is(context.Cause(asking), ErrSlow) {
			err = ErrSlow
		}
		done()
	}
	if ctx.Err() == nil {
		s.health.note(err, time.Since(started))
	}
	return value, err
}

const (
	// A store is left alone after one failure that cost a request some time, or after many that cost none.
	costlyFailure = time.Second
	errorsInARow  = 30
	// The pause doubles with each further failure.
	firstPause, longestPause = time.Second, time.Minute
)

// health remembers how a store has been failing.
type health struct {
	mu       sync.Mutex
	failures int
	last     error
	pause    time.Duration
	until    time.Time
}

// paused returns the store's last error if it is too soon to try it again.
func (h *health) paused() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pause == 0 || !time.Now().Before(h.until) {
		return nil
	}
	return fmt.Errorf("not tried, after a recent failure: %w", h.last)
}

// note records the outcome of a call, and how long it took.
func (h *health) note(err error, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil || errors.Is(err, ErrConflict) || errors.Is(err, ErrNotFound) || errors.Is(err, ErrState) {
		h.failures, h.pause = 0, 0
		return
	}
	h.failures, h.last = h.failures+1, err
	if h.failures >= errorsInARow || took >= costlyFailure || errors.Is(err, ErrSlow) {
		h.pause = min(max(2*h.pause, firstPause), longestPause)
		h.until = time.Now().Add(h.pause)
	}
}

package contain

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Within is [Get] for a function that may hang. It gives f a context that ends after wait, and from
// then on stops waiting for it, whether or not f heeds that. The error is then late, unless ctx itself
// has ended.
func Within[T any](ctx context.Context, what string, wait time.Duration, late error, f func(context.Context) (T, error)) (T, error) {
	timed, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		out := outcome{err: fmt.Errorf("winnow: %s ended its goroutine", what)}
		defer func() { done <- out }()
		out.value, out.err = Get(what, func() (T, error) { return f(timed) })
	}()
	select {
	case out := <-done:
		if out.err == nil || timed.Err() == nil {
			return out.value, out.err
		}
	case <-timed.Done():
	}
	var none T
	return none, cmp.Or(ctx.Err(), late)
}

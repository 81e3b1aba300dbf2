package winnow

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Recover answers a provider's rejection of the request that Fit made from p. It
// learns the limit or the true count for later calls, and returns a strictly
// smaller request without calling a model, or else an error. For
// [StaleReasoning] it strips all reasoning so far, for good.
func (c *Conversation) Recover(ctx context.Context, p Prompt, r Rejection) (Result, error) {
	return c.fit(ctx, p, order{origin: FromRecovery, rejection: r})
}

func (f *fitting) recover(ctx context.Context) error {
	// A compaction that has since been prepared in the background is no part of
	// the request that was rejected.
	f.lookThrough(f.state.sent())
	rejected := f.measurement()
	if err := f.learn(f.rejection); err != nil {
		return err
	}
	f.dirty = true
	f.look()
	f.report.Before = f.used
	if err := f.shrink(ctx); err != nil {
		return err
	}
	if f.measurement().Hash == rejected.Hash {
		return errors.New("winnow: the rejected request has nothing of that kind left to remove")
	}
	return nil
}

// learn lowers a limit, or raises the count, so that the rejected view no longer fits.
func (f *fitting) learn(r Rejection) error {
	l := &f.state.Learnt
	*l = l.of(f.prompt.Model)
	// below is the limit that the provider named, or else a guess at it.
	below := func(now, percent int) int {
		if r.Limit > 0 && r.Limit < now {
			return r.Limit
		}
		return max(percentOf(now, percent), 1)
	}
	switch r.Cause {
	case StaleReasoning:
		// No limit is at fault. amend strips the reasoning.
	case TooManyBytes:
		l.Bytes = below(f.view.size.bytes, 75)
	case TooManyImages:
		if f.view.size.images < 2 {
			return errors.New("winnow: the rejected request has no images to spare")
		}
		l.Images = below(f.view.size.images, 75)
	case TooManyTokens, "":
		if r.Size > f.used {
			l.count(f.measurement(), min(r.Size, math.MaxInt32), mostRejectedScale)
		}
		if r.Limit > 0 && r.Limit < f.limit.tokens+f.prompt.Reserve {
			l.Window = r.Limit
		}
		if f.lookThrough(f.state.sent()); f.used <= f.limit.tokens {
			l.Window = percentOf(f.used, 90) + f.prompt.Reserve
		}
	default:
		return fmt.Errorf("winnow: unknown cause of rejection %q", r.Cause)
	}
	return nil
}

package winnow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

// unreachableError is a store's failure to answer.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

// outage reports whether err says only that the store is down, which a request
// can outlive.
func outage(ctx context.Context, err error) bool {
	_, down := errors.AsType[unreachableError](err)
	return down && ctx.Err() == nil && !errors.Is(err, ErrState)
}

func (c *Conversation) load(ctx context.Context) ([]byte, error) {
	data, err := c.opts.Store.Load(ctx, c.opts.ID)
	if err != nil {
		return nil, unreachableError{fmt.Errorf("winnow: loading state: %w", err)}
	}
	return data, nil
}

// refresh brings the state up to what the store holds. The caller has the turn.
func (c *Conversation) refresh(ctx context.Context) error {
	if !c.durable {
		return nil
	}
	data, err := c.load(ctx)
	if err != nil {
		return err
	}
	s := c.state
	if !c.loaded || !bytes.Equal(data, c.stored) {
		if s, err = decodeState(data); err != nil {
			return err
		}
		c.stored, c.unsaved = data, false
	}
	// A run that is found at the first load is taken for this process's forerunner's.
	// A later one is another replica's, and is given the time that it may need.
	var lease time.Duration
	if c.loaded {
		lease = c.opts.Summarizers.lease()
	}
	if !c.inFlight() && s.failRunning(lease) {
		c.unsaved = true
	}
	c.publish(s)
	return nil
}

// save writes s to the store and makes it the conversation's state, or does neither.
func (c *Conversation) save(ctx context.Context, s state) error {
	if c.durable {
		data, err := s.encode()
		if err == nil && !bytes.Equal(data, c.stored) {
			err = c.opts.Store.Swap(ctx, c.opts.ID, c.stored, data)
		}
		if errors.Is(err, ErrConflict) {
			return err
		}
		if err != nil {
			return unreachableError{fmt.Errorf("winnow: saving state: %w", err)}
		}
		c.stored, c.unsaved = data, false
	}
	c.publish(s)
	return nil
}

// keep is save, but holds s through an outage, which it still reports.
func (c *Conversation) keep(ctx context.Context, s state) error {
	err := c.save(ctx, s)
	if outage(ctx, err) {
		c.hold(s)
	}
	return err
}

// hold makes s the conversation's state until a later call can save it. If
// another writer saves first, its state wins.
func (c *Conversation) hold(s state) {
	c.publish(s)
	c.unsaved = true
}

func (c *Conversation) publish(s state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state, c.loaded = s, true
}

// update edits the current state and saves it, or changes nothing.
func (c *Conversation) update(ctx context.Context, edit func(*state) error) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	defer c.release()
	if err := c.refresh(ctx); err != nil {
		return err
	}
	s := c.state
	if err := edit(&s); err != nil {
		return err
	}
	return c.save(ctx, s)
}

// snapshot returns the state without waiting for a call in progress, which has
// just loaded it anyway. It never writes.
func (c *Conversation) snapshot(ctx context.Context) (state, error) {
	if c.turn == nil {
		return state{}, errNotMade
	}
	select {
	case c.turn <- struct{}{}:
		defer c.release()
		if err := c.refresh(ctx); err != nil {
			return state{}, err
		}
	default:
	}
	c.mu.Lock()
	s, known := c.state, c.loaded || !c.durable
	c.mu.Unlock()
	if known {
		return s, nil
	}
	// The call in progress is the first, and is still loading.
	data, err := c.load(ctx)
	if err == nil {
		s, err = decodeState(data)
	}
	s.failRunning(0)
	return s, err
}

package winnow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/memstore"
	"github.com/winnow/winnow/tokens"
)

// Options are a conversation's optional settings. The zero value works.
type Options struct {
	// ID names the conversation in the Store and in logs.
	ID string
	// Store keeps the state and the archive, so that the conversation can resume
	// or be served by several processes. It needs an ID. By default they are kept
	// in memory, with the latest 64 MiB of the archive.
	Store Store
	// Policy holds defaults that conversations share. [Conversation.Configure]
	// sets one conversation's own.
	Policy Policy

	// Counter counts text in place of the estimate for the model's family.
	Counter     tokens.Counter
	Summarizers Summarizers
	// PinnedTools names tools whose results are kept word for word.
	PinnedTools []string
	// Files recognises file access, in place of the usual tools and shell commands.
	Files func(call Part) []FileAccess

	Cache Cache
	// MinGain, if set, replaces the reckoning from Cache: a compaction that could
	// wait is made only if it frees this share of the window, from 0 to 1.
	// With new(0.0), every one is made.
	MinGain *float64
	// MaxBytes and MaxImages limit a request, beside its tokens. The defaults are
	// 30 MB and 100 images for Anthropic, and no limit for the others.
	MaxBytes, MaxImages int

	// BeforeCompact is told what a compaction would do, before any model is called,
	// and vetoes it by returning an error. Of the conversation's methods it may
	// call only Status and Ledger.
	BeforeCompact func(context.Context, Report) error
	// AfterCompact gets the report of each compaction, from the call that first
	// returns its result.
	AfterCompact func(context.Context, Report)
	// Logger gets decisions and warnings, and never message text. Nil is silent.
	Logger *slog.Logger
}

// Conversation keeps one history within its window. It is safe for concurrent
// use, and runs one call at a time. Make one with [New].
type Conversation struct {
	strategy Compactor
	opts     Options
	// durable says that the state is saved in a store of the caller's.
	durable bool

	// turn is held through each call. It is a channel so that waiting can be cancelled.
	turn     chan struct{}
	trackers trackers
	meter    *Meter
	head     Prompt // what meter was made for
	// stored is the state's bytes as last loaded or saved.
	stored          []byte
	loaded, unsaved bool

	// mu guards what is read without the turn. Writing state takes both.
	mu         sync.Mutex
	state      state
	background background
}

// New returns a conversation for a model's window, in tokens. opts may be nil. It
// does no I/O: saved state is loaded at first use.
func New(window int, strategy Compactor, opts *Options) (*Conversation, error) {
	c := &Conversation{strategy: strategy, turn: make(chan struct{}, 1)}
	if opts != nil {
		c.opts = *opts
	}
	o := &c.opts
	if err := errors.Join(defaultPolicy(window).validate(), o.validate()); err != nil {
		return nil, err
	}
	if strategy == nil {
		return nil, errors.New("winnow: no strategy")
	}
	o.Policy, o.Cache, o.PinnedTools = o.Policy.over(defaultPolicy(window)), o.Cache.withDefaults(), slices.Clone(o.PinnedTools)
	if err := o.Policy.validate(); err != nil {
		return nil, err
	}
	if o.MinGain != nil {
		o.MinGain = new(*o.MinGain)
	}
	if c.durable = o.Store != nil; !c.durable {
		o.Store = memstore.New(0)
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	return c, nil
}

func (o *Options) validate() error {
	s := o.Summarizers
	switch {
	case o.Store != nil && o.ID == "":
		return errors.New("winnow: Options.Store needs Options.ID")
	case o.MinGain != nil && !(*o.MinGain >= 0 && *o.MinGain <= 1):
		return fmt.Errorf("winnow: Options.MinGain is %v; it must be from 0 to 1", *o.MinGain)
	case o.Cache.ReadPrice < 0 || o.Cache.WritePrice < 0 || o.Cache.Lifetime < 0:
		return errors.New("winnow: Options.Cache has a negative value")
	case o.MaxBytes < 0 || o.MaxImages < 0:
		return errors.New("winnow: Options.MaxBytes or MaxImages is negative")
	case s.Window < 0 || s.Parallel < 0 || s.Timeout < 0:
		return errors.New("winnow: Options.Summarizers has a negative value")
	}
	return nil
}

var errNotMade = errors.New("winnow: the Conversation was not made by New")

// acquire waits for the turn. The caller must release it if there is no error.
func (c *Conversation) acquire(ctx context.Context) error {
	if c.turn == nil {
		return errNotMade
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Conversation) release() { <-c.turn }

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
// just loaded it anyway.
func (c *Conversation) snapshot(ctx context.Context) (state, error) {
	select {
	case c.turn <- struct{}{}:
		defer c.release()
		if err := c.refresh(ctx); err != nil {
			return state{}, err
		}
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, nil
}

// Configure changes this conversation's own policy, from the next call on. edit
// gets only what was set for it: a field set back to zero follows the defaults
// again. A trigger that the usage has already passed compacts at the first chance.
func (c *Conversation) Configure(ctx context.Context, edit func(*Policy)) error {
	return c.update(ctx, func(s *state) error {
		was := s.Policy.over(c.opts.Policy)
		edit(&s.Policy)
		is := s.Policy.over(c.opts.Policy)
		if err := is.validate(); err != nil {
			return err
		}
		if is.Window != was.Window {
			s.Learnt.Window = 0
		}
		if (is.Trigger != was.Trigger || is.Mode != was.Mode) && s.Due != FromManual {
			if s.Due = ""; c.status(s).passed() {
				s.Due = FromThreshold
			}
		}
		s.Skipped = 0
		now := time.Now()
		s.record(Entry{Reason: FromSettings, Status: Completed, Started: now, Ended: now, Policy: s.Policy})
		return nil
	})
}

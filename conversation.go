package winnow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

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
	// MinGain, if set, replaces the reckoning from Cache's prices: while the cache
	// is warm, a compaction that could wait is made only if it frees this share of
	// the window, from 0 to 1. With new(0.0), every one is made.
	MinGain *float64
	// MaxBytes and MaxImages limit a request, beside its tokens. The defaults are
	// 30 MB and 100 images for Anthropic, and no limit for the others.
	MaxBytes, MaxImages int

	// BeforeCompact is told what a compaction would do, before any model is called,
	// and vetoes it by returning an error. Of the conversation's methods it may
	// call only Status and Ledger.
	BeforeCompact func(context.Context, Report) error
	// AfterCompact gets each report that says [Compacted], just before its call
	// returns. It may call any of the conversation's methods.
	AfterCompact func(context.Context, Report)
	// Logger gets decisions and warnings, and no message text but what an error
	// of the caller's own quotes. Nil is silent.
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
	// stored is the state's bytes as last loaded or saved. unsaved says that the
	// state has moved on from them in a way that the next call should save.
	stored  []byte
	unsaved bool

	// mu guards what is read without the turn. Writing state or loaded takes both.
	mu         sync.Mutex
	state      state
	loaded     bool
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
	if from := c.threshold(); !(from >= 0 && from <= 1) && !c.never() {
		return nil, fmt.Errorf("winnow: the strategy's threshold is %v; it must be a ratio from 0 to 1", from)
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
	case !(o.Cache.ReadPrice >= 0 && o.Cache.WritePrice >= 0 && o.Cache.Lifetime >= 0):
		return errors.New("winnow: Options.Cache has a value that is negative or not a number")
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

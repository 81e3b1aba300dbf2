// Package engine runs a conversation: one call from start to end, and the compactions
// that are prepared in the background. It joins the other internal packages together,
// and holds no rule about messages or policy of its own.
//
// Start with fit.go, which shows the order of the work.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// Config is a conversation's settings, checked and with their defaults filled in.
// winnow.Options documents most of them.
type Config struct {
	ID string
	// Store is nil if the conversation is kept in memory only.
	Store archive.Store
	// Policy holds the defaults for the conversation's own settings.
	Policy compaction.Policy
	// UsualSpan says that the MinSpan in Policy is the default rather than the caller's.
	UsualSpan bool

	Strategy compact.Strategy
	// Threshold returns the lowest ratio at which the strategy acts.
	Threshold   func() float64
	Counter     tokens.Counter
	Models      llm.Summarizers
	PinnedTools []string
	Files       func(call llm.Part) []compaction.FileAccess
	// Reduce returns "" for an output that the caller has no reducer for.
	Reduce func(call llm.Part, output string, n int) string

	// AutoRecall is nil if it is off, and Ranker is nil if the caller has none.
	AutoRecall *AutoRecall
	Ranker     recall.Ranker

	Cache               llm.Cache
	MinGain             *float64
	MaxBytes, MaxImages int

	BeforeCompact func(context.Context, compaction.Report) error
	AfterCompact  func(context.Context, compaction.Report)
	Logger        *slog.Logger
}

// Conversation keeps one history within its window. It is safe for concurrent use.
type Conversation struct {
	config   Config
	shelf    *archive.Shelf
	searcher *recall.Searcher
	// lastCommits is the number of compactions that there had been when the last prompt was done with.
	lastCommits int
	// alive ends when the conversation is deleted, which end does.
	alive context.Context
	end   context.CancelFunc

	// gate admits one call at a time.
	// Only its holder may use the viewer, or change the keeper's state.
	gate   *semaphore.Weighted
	viewer *view.Viewer
	keeper *state.Keeper
	// listed is the model that was last looked up.
	listed listedModel
	// unstored is the conversation in memory that made the last request, if that could not be stored.
	unstored atomic.Pointer[Conversation]

	background background
	// wrapDelete is nil unless [Conversation.WrapDelete] has been called.
	wrapDelete func(ctx context.Context, erase func(context.Context) error) error
	// faults holds the panics of callbacks until the next report takes them.
	faults contain.Faults
}

// New returns a conversation. It does no I/O.
func New(config Config) *Conversation {
	c := &Conversation{gate: semaphore.NewWeighted(1)}
	c.config = config.contained(&c.faults)
	c.viewer = view.NewViewer(c.config.Counter)
	if config.Store == nil {
		c.shelf, c.keeper = archive.NewShelf(archive.Private{Memory: archive.NewMemory(0)}, config.ID), state.NewKeeper(nil, 0)
	} else {
		c.shelf = archive.NewShelf(config.Store, config.ID)
		c.keeper = state.NewKeeper(c.shelf, compact.Lease(config.Models))
	}
	c.searcher = recall.New(c.shelf, config.Ranker)
	c.alive, c.end = context.WithCancel(context.Background())
	return c
}

// enter waits for the gate. If it returns no error, the caller must leave again.
func (c *Conversation) enter(ctx context.Context) error {
	if c.shelf.Deleted() {
		return archive.ErrDeleted
	}
	return c.gate.Acquire(ctx, 1)
}

// enterSoon is enter for a model request. If the gate's holder is waiting for a store that hangs, it is
// made to give up.
func (c *Conversation) enterSoon(ctx context.Context) error {
	if c.config.Store == nil {
		return c.enter(ctx)
	}
	for patience := archive.Patience(ctx); ; c.shelf.Interrupt(patience) {
		waiting, cancel := context.WithTimeout(ctx, patience)
		err := c.enter(waiting)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func (c *Conversation) leave() { c.gate.Release(1) }

// refresh brings the committed state up to what the store holds, and returns a copy of
// it. With an error, the copy is the state as it was last known. The caller holds the gate.
func (c *Conversation) refresh(ctx context.Context) (state.State, error) {
	err := c.keeper.Refresh(ctx, c.background.running())
	if c.keeper.Lost() != nil || c.keeper.Deleted() {
		c.shelf.DropBacklog() // If the conversation goes on, its history is archived again.
	}
	s, _ := c.keeper.Current()
	return s, err
}

// update edits the state and saves it, or changes nothing.
func (c *Conversation) update(ctx context.Context, edit func(*state.State) error) error {
	if err := c.enter(ctx); err != nil {
		return err
	}
	defer c.leave()
	for attempt := 1; ; attempt++ {
		s, err := c.refresh(ctx)
		if err != nil {
			return err
		}
		if err := edit(&s); err != nil {
			return err
		}
		if err := c.keeper.Save(ctx, s); !errors.Is(err, archive.ErrConflict) || attempt == mostAttempts {
			return err
		}
	}
}

// mostAttempts is how often a call starts again because another writer saved first.
const mostAttempts = 4

// snapshot returns the state, and never writes. It does not wait for a call in progress,
// which has just loaded the state anyway.
func (c *Conversation) snapshot(ctx context.Context) (s state.State, err error) {
	if c.shelf.Deleted() {
		return s, archive.ErrDeleted
	}
	if c.gate.TryAcquire(1) {
		defer c.leave()
		s, err = c.refresh(ctx)
	} else {
		s, err = c.keeper.Peek(ctx)
	}
	if lost := c.keeper.Lost(); lost != nil {
		s.Restore(lost)
	}
	return s, err
}

// neverCompacts reports whether the strategy turns compaction off.
func (c *Conversation) neverCompacts() bool { return math.IsInf(c.config.Threshold(), 1) }

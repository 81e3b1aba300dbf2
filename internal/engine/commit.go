package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
)

// load returns the state for a call to work on. If the store is down, that is the state as it was last known.
func (c *Conversation) load(ctx context.Context) (_ state.State, warnings []error, _ error) {
	s, err := c.refresh(ctx)
	switch _, known := c.keeper.Current(); {
	case err == nil:
		c.shelf.CatchUp(ctx)
		return s, nil, nil
	case !state.IsOutage(ctx, err):
	case known:
		return s, []error{err}, nil
	case errors.Is(err, archive.ErrSlow):
		return s, []error{fmt.Errorf("%w; any pinned notes and settings in it are missing from this request", err)}, nil
	}
	return s, nil, err // A store that refuses the very first call is likely to be set up wrongly.
}

// usageSteps is how finely the saved state follows the usage, in parts of the window.
// Following it exactly would mean a write to the store at every call.
const usageSteps = 20

// commit makes a position's state the conversation's, and saves it if that matters.
func (c *Conversation) commit(ctx context.Context, at position) (warnings []error, err error) {
	s := at.state
	s.Used, s.Reserve = at.size.Tokens, at.prompt.Reserve
	s.Label = cmp.Or(at.order.Label, s.Label)
	committed, _ := c.keeper.Current()
	if s.DecidesLike(&committed) && !c.keeper.Behind() && c.keeper.Lost() == nil {
		if step := at.limit.Tokens/usageSteps + 1; committed.Used/step != s.Used/step || committed.Reserve != s.Reserve || committed.Window != s.Window {
			_ = c.keeper.Save(ctx, s) // Only the status depends on this, so it fails no request.
		}
		c.keeper.Remember(s)
		return nil, nil
	}
	compacted := s.Commits != committed.Commits
	if warnings, err = c.save(ctx, s, compacted || at.announced.ID > 0); err == nil && compacted {
		c.background.stop() // What the run is working on is no longer the view.
	}
	return warnings, err
}

// save commits a state, and writes it to the store if that can be done. If the conversation has left the
// store during this call, someone may have deleted it, and so the call writes nothing more. A compaction
// takes time, and its notes are written before a conflict could show, so the store is asked first.
func (c *Conversation) save(ctx context.Context, s state.State, compacted bool) (warnings []error, _ error) {
	if c.keeper.Lost() == nil {
		if !compacted || !c.keeper.Gone(ctx) {
			switch err := c.keeper.SaveOrHold(ctx, s); {
			case state.IsOutage(ctx, err):
				return []error{err}, nil
			case !errors.Is(err, archive.ErrConflict):
				return nil, err
			case c.keeper.Gone(ctx):
			case c.keeper.Unsure():
				// The conflict may be with a save of this process whose answer was lost. The next call finds
				// out which state stands.
				c.keeper.Hold(s)
				return nil, nil
			default:
				return nil, err
			}
		}
		warnings = []error{errGone}
	}
	c.keeper.Lose(s)
	return warnings, nil
}

// announce saves the fact that a run has started, and nothing else of the call's. Other replicas then leave
// the work to it, and a process that ends during it leaves a trace.
func (c *Conversation) announce(ctx context.Context, at position, e compaction.Entry) (_ position, warnings []error, err error) {
	s, _ := c.keeper.Current()
	s.Ledger = at.state.Ledger
	e = s.Record(e)
	if warnings, err = c.save(ctx, s, false); err == nil {
		at.state.Ledger, at.announced = s.Ledger, e
	}
	return at, warnings, err
}

// abandonTimeout bounds the recording of a run that has stopped. It needs a deadline of
// its own, because the run may have stopped when its context ended.
const abandonTimeout = time.Second

// abandon records that a run stopped, and nothing else. The caller holds the gate.
func (c *Conversation) abandon(ctx context.Context, e compaction.Entry, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	s, err := c.refresh(ctx)
	if errors.Is(err, archive.ErrState) || c.keeper.Lost() != nil {
		return
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		s.LastSummary = state.Now() // Otherwise the next call would wait for the same model again.
	}
	s.Record(state.Stopped(e, cause, state.Now()))
	if c.keeper.Save(ctx, s) != nil {
		c.keeper.Hold(s)
	}
}

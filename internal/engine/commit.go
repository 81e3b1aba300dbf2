package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history"
)

// load returns the state for a call to work on. If the store is down, that is the state as it was last known.
func (c *Conversation) load(ctx context.Context) (_ state.State, warnings []error, _ error) {
	s, err := c.refresh(ctx)
	switch damage := c.keeper.Damage(); {
	case err == nil && damage == nil:
		c.shelf.CatchUp(ctx)
		return s, nil, nil
	case err == nil:
		return s, []error{fmt.Errorf("%w; it is set aside in the archive, and pinned notes and settings may be missing", damage)}, nil
	case !state.IsOutage(ctx, err):
		return s, nil, err
	case !c.keeper.HasRead():
		err = fmt.Errorf("%w; any pinned notes and settings in it are missing from this request", err)
	}
	return s, []error{err}, nil
}

// usageSteps is how finely the saved state follows the usage, in parts of the window.
// Following it exactly would mean a write to the store at every call.
const usageSteps = 20

// commit makes a position's state the conversation's, and saves it if that matters.
func (c *Conversation) commit(ctx context.Context, at position) (warnings []error, err error) {
	s := at.state
	s.Used = at.size.Tokens
	s.Label = cmp.Or(at.order.Label, s.Label)
	if s.Page = at.page(); at.view.Match.Gone {
		s.Page = ""
	}
	if at.view.Chain.Whole() != c.viewer.Given().Whole() {
		s.Endings = append(slices.Clip(s.Endings), history.EndingOf(at.view.Messages, at.view.Chain))
	}
	committed, _ := c.keeper.Current()
	if s.DecidesLike(&committed) && !c.keeper.Behind() && c.keeper.Lost() == nil {
		step := at.limit.Tokens/usageSteps + 1
		// A short history is soon outgrown, and its ending would then no longer recognise the conversation.
		outgrown := len(committed.Endings) == 0 || len(committed.Endings[0]) < len(s.Endings[0])
		switch {
		case !outgrown && committed.Used/step == s.Used/step && committed.Reserve == s.Reserve && committed.Window == s.Window && committed.Model == s.Model && committed.LastRequest.Equal(s.LastRequest):
			c.keeper.Remember(s)
		case s.Calibration.Tokens > 0:
			c.keeper.Hold(s) // This conversation is told its usage, and one write then serves for both.
		default:
			err := c.keeper.SaveOrHold(ctx, s)
			if state.IsOutage(ctx, err) {
				warnings = []error{err}
			} else if err != nil && !c.keeper.Deleted() {
				c.keeper.Remember(s) // No decision of this call was lost.
			}
		}
		return warnings, nil
	}
	compacted := s.Commits != committed.Commits
	if warnings, err = c.save(ctx, at, s); err != nil || !compacted {
		return warnings, err
	}
	c.background.stop() // What the run is working on is no longer the view.
	if shared := !c.keeper.Saves() && c.config.Store != nil; s.Stale && len(warnings) == 0 && !c.keeper.Behind() && !shared {
		if err := c.sweep(ctx, at); err != nil {
			return []error{fmt.Errorf("winnow: text that has left the history stays in the store until the next compaction: %w", err)}, nil
		}
		s.Stale = false
		_ = c.keeper.Save(ctx, s) // If this fails, the next compaction sweeps again.
	}
	return warnings, nil
}

// save commits a state, and writes it to the store if that can be done. If the conversation has left the
// store during this call, someone may have deleted it, and so the call writes nothing more.
func (c *Conversation) save(ctx context.Context, at position, s state.State) (warnings []error, _ error) {
	if c.keeper.Lost() != nil {
		return nil, nil
	}
	switch err := c.keeper.SaveOrHold(ctx, s); {
	case state.IsOutage(ctx, err):
		return []error{err}, nil
	case c.keeper.Deleted():
		return []error{errGone}, nil
	case !errors.Is(err, archive.ErrConflict):
		return nil, err
	case c.keeper.Gone(ctx):
		c.keeper.RemoveNotes(ctx)
		c.keeper.Remember(s)
		_, _ = c.refresh(ctx) // This finds out whether it was deleted or lost. If it cannot, the next call does.
		return []error{errGone}, nil
	case c.keeper.Unsure() || at.last:
		// The conflict may be with a save of this process whose answer was lost. The next call finds out
		// which state stands.
		c.keeper.Hold(s)
		return nil, nil
	default:
		return nil, err
	}
}

// announce saves the fact that a run has started, and nothing else of the call's. Other replicas then leave
// the work to it, and a process that ends during it leaves a trace.
func (c *Conversation) announce(ctx context.Context, at position, e compaction.Entry) (_ position, warnings []error, err error) {
	s, _ := c.keeper.Current()
	s.Ledger, s.Endings = at.state.Ledger, at.state.Endings
	e = s.Record(e)
	if warnings, err = c.save(ctx, at, s); err == nil {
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
	if errors.Is(err, archive.ErrState) || c.keeper.Lost() != nil || c.keeper.Deleted() {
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

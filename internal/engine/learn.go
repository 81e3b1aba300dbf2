package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
)

// Receipt identifies a request that a call returned, so that the provider's count can be
// matched with it later. The zero value identifies none.
type Receipt struct {
	request state.Accepted
	// commits is the state's count of checkpoints at the time.
	commits int
	// remote says that the server held the earlier history.
	remote bool
}

func (at *position) receipt() Receipt {
	request := state.Sent{Model: at.prompt.Model, Len: len(at.view.Messages), Hash: at.view.Chain.Whole(), Estimate: at.view.Size.Tokens}
	accepted := state.Accepted{Sent: request, Reasoning: at.view.Reasoning, Window: at.policy.Window}
	return Receipt{request: accepted, commits: at.state.Commits, remote: at.prompt.Remote}
}

// Observe learns from the tokens that the provider counted in a request.
func (c *Conversation) Observe(ctx context.Context, sent Receipt, tokens int) error {
	switch {
	case sent.request.Estimate == 0:
		return errors.New("winnow: Observe needs a Result from Fit")
	case sent.remote:
		return nil // The count covers a history that was not measured.
	}
	c, ctx = c.active(), archive.Afterwards(ctx)
	var implausible error
	learn := func(s *state.State) error {
		if c.keeper.Lost() != nil {
			return errGone
		}
		s.Calibration, implausible = s.Calibration.Observed(sent.request, tokens, state.Now())
		if implausible == nil && s.Commits == sent.commits {
			s.Used = tokens
		}
		return nil
	}
	// The call that made the request has just loaded the state, so it is loaded again only if it has changed.
	if err := c.enter(ctx); err != nil {
		return err
	}
	s, _ := c.keeper.Current()
	err := learn(&s)
	if err == nil {
		err = c.keeper.SaveOrHold(ctx, s)
	}
	if c.leave(); errors.Is(err, archive.ErrConflict) {
		err = c.update(ctx, learn)
	}
	return cmp.Or(implausible, err)
}

// ResetLimits forgets all that was learnt from the provider. A refusal teaches a count as well as a limit,
// and either may be wrong.
func (c *Conversation) ResetLimits(ctx context.Context) error {
	return c.active().update(ctx, func(s *state.State) error {
		s.Calibration = state.Calibration{}
		return nil
	})
}

// recover learns from a rejection, and then fits the prompt again.
func (c *Conversation) recover(ctx context.Context, at position) (_ position, r compaction.Report, err error) {
	if at.prompt.Remote {
		return c.fit(ctx, at)
	}
	// A compaction that has since been prepared in the background is no part of the request that was rejected.
	sent := c.look(at, at.state.Sent())
	refused := state.Refused{Sent: sent.receipt().request.Sent, Size: sent.size, Window: at.policy.Window, Reserve: at.prompt.Reserve}
	refused.Room = func(learnt state.Limits) state.Room { return sent.state.Room(c.config.Policy.Window, learnt) }
	if at.state.Calibration, err = at.state.Calibration.Rejected(refused, at.order.Rejection, at.now); err != nil {
		return at, r, err
	}
	at = c.look(at, at.state.Checkpoints)
	before := at.size.Tokens
	if at, r, err = c.fit(ctx, at); err == nil && at.view.Chain.Whole() == refused.Hash && at.view.Size.Tokens == refused.Estimate {
		err = errors.New("winnow: the rejected request has nothing of that kind left to remove")
	}
	return at, join(compaction.Report{Before: before}, r), err
}

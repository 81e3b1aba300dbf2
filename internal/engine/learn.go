package engine

import (
	"cmp"
	"context"
	"errors"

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

func (k *call) receipt() Receipt {
	request := state.Sent{Model: k.prompt.Model, Len: len(k.view.Messages), Hash: k.view.Chain.Whole(), Estimate: k.view.Size.Tokens}
	accepted := state.Accepted{Sent: request, Reasoning: k.view.Reasoning, Window: k.policy.Window, Reserve: k.prompt.Reserve}
	return Receipt{request: accepted, commits: k.pending.Commits, remote: k.prompt.Remote}
}

// Observe learns from the tokens that the provider counted in a request.
func (c *Conversation) Observe(ctx context.Context, sent Receipt, tokens int) error {
	switch {
	case sent.request.Estimate == 0:
		return errors.New("winnow: Observe needs a Result from Fit")
	case sent.remote:
		return nil // The count covers a history that was not measured.
	}
	var doubt error
	err := c.update(archive.Hurry(ctx), func(s *state.State) error {
		if c.keeper.Lost() != nil {
			return errGone
		}
		s.Calibration, doubt = s.Calibration.Observed(sent.request, tokens, state.Now())
		if doubt == nil && s.Commits == sent.commits {
			s.Used = tokens
		}
		return nil
	})
	return cmp.Or(doubt, err)
}

// ResetLimits forgets all that was learnt from the provider. A refusal teaches a count as well as a limit,
// and either may be wrong.
func (c *Conversation) ResetLimits(ctx context.Context) error {
	return c.update(ctx, func(s *state.State) error {
		s.Calibration = state.Calibration{}
		return nil
	})
}

// recover learns from a rejection, and then fits the prompt again.
func (k *call) recover(ctx context.Context) error {
	// A compaction that has since been prepared in the background is no part of the
	// request that was rejected.
	k.look(k.pending.Sent())
	refused := state.Refused{Sent: k.receipt().request.Sent, Size: k.size, Window: k.policy.Window, Reserve: k.prompt.Reserve}
	learnt, err := k.pending.Calibration.Rejected(refused, k.order.Rejection, k.now)
	if err != nil {
		return err
	}
	k.pending.Calibration, k.mustSave = learnt, true
	k.look(k.pending.Checkpoints)
	k.report.Before = k.size.Tokens
	if err := k.edit(ctx); err != nil {
		return err
	}
	if k.view.Chain.Whole() == refused.Hash && k.view.Size.Tokens == refused.Estimate {
		return errors.New("winnow: the rejected request has nothing of that kind left to remove")
	}
	return nil
}

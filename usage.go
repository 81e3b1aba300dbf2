package winnow

import (
	"context"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/engine"
)

// Observe corrects the estimate with the usage that the provider reported for sent, which
// must be a result of this conversation. The provider's count stands for as long as requests
// extend sent. Usage that is too far from the estimate to be that of one call is ignored,
// and is an error.
//
// Usage that stays flat while requests grow shows a server that cuts long prompts without saying so.
// Observe then returns an error that names the limit, and later requests are held to it.
func (c *Conversation) Observe(ctx context.Context, sent Result, u Usage) error {
	if c.engine() == nil {
		return errNotMade
	}
	return c.engine().Observe(ctx, sent.receipt, u.Input+u.Cleared)
}

// Recover answers a provider's rejection of the request that Fit made from p. It learns the
// limit or the true count for later calls. Then it returns a strictly smaller request without
// calling a model, or else an error. For [StaleReasoning], it strips all the reasoning so far
// for good.
func (c *Conversation) Recover(ctx context.Context, p Prompt, r Rejection) (Result, error) {
	return c.fit(ctx, p, engine.Order{Origin: compaction.FromRecovery, Rejection: r})
}

// ResetLimits forgets the [Limits] that were learnt from the provider. If the conversation is given
// its full history, what those limits forced out returns as far as it fits.
func (c *Conversation) ResetLimits(ctx context.Context) error {
	if c.engine() == nil {
		return errNotMade
	}
	return c.engine().ResetLimits(ctx)
}

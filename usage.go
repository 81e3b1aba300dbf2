package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/calibration"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/report"
)

// Usage is what a provider reported for one model call, in tokens.
type Usage struct {
	// Input is the whole prompt, whether it was cached or not.
	Input int
	// CacheRead and CacheWrite are parts of Input.
	CacheRead, CacheWrite int
	Output                int
}

// Observe corrects the estimate with the usage that the provider reported for sent, which
// must be a result of this conversation. The provider's count stands for as long as requests
// extend sent. Usage that is too far from the estimate to be that of one call is ignored,
// and is an error.
//
// Usage that stays flat while requests grow shows a server that cuts long prompts without saying so.
// Observe then returns an error that names the limit, and later requests are held to it.
func (c *Conversation) Observe(ctx context.Context, sent Result, u Usage) error {
	if c.engine == nil {
		return errNotMade
	}
	return c.engine.Observe(ctx, sent.receipt, u.Input)
}

// Cause is why a provider refused a request.
type Cause string

// The causes that [Conversation.Recover] can mend.
const (
	// TooManyTokens means that the request is larger than the model's window.
	TooManyTokens = Cause(calibration.TooManyTokens)
	// TooManyBytes means that the body is larger than the server accepts.
	TooManyBytes = Cause(calibration.TooManyBytes)
	// TooManyImages means that the request holds more images than the model accepts.
	TooManyImages = Cause(calibration.TooManyImages)
	// StaleReasoning means that the request holds reasoning which is bound to other messages,
	// or which the provider can no longer verify.
	StaleReasoning = Cause(calibration.StaleReasoning)
)

// Rejection is a provider's refusal of a request. Its zero value means that there were too
// many tokens, and that the provider gave no figures.
type Rejection struct {
	Cause Cause
	// Size is what the provider counted in the prompt, without the output that was asked for.
	// Limit is the most that it accepts. Both are in tokens, bytes or images, according to the
	// cause, and either is zero if the provider did not say.
	Size, Limit int
}

// Recover answers a provider's rejection of the request that Fit made from p. It learns the
// limit or the true count for later calls. Then it returns a strictly smaller request without
// calling a model, or else an error. For [StaleReasoning], it strips all the reasoning so far
// for good.
func (c *Conversation) Recover(ctx context.Context, p Prompt, r Rejection) (Result, error) {
	rejection := calibration.Rejection{Cause: calibration.Cause(r.Cause), Size: r.Size, Limit: r.Limit}
	return c.fit(ctx, p, engine.Order{Origin: report.FromRecovery, Rejection: rejection})
}

// ResetLimits forgets the [Limits] that were learnt from the provider. If the conversation is given
// its full history, what those limits forced out returns as far as it fits.
func (c *Conversation) ResetLimits(ctx context.Context) error {
	if c.engine == nil {
		return errNotMade
	}
	return c.engine.ResetLimits(ctx)
}

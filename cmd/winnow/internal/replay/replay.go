// Package replay plays a recorded conversation through strategies, one model call
// at a time. [Emit] produces the requests that one strategy would have sent, and
// [Compare] measures those of several.
package replay

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Strategy is a compactor with the name to report it under.
type Strategy struct {
	Name      string
	Compactor winnow.Compactor
}

// Settings are what every strategy in a replay is given.
type Settings struct {
	// Window is the model's context window, in tokens.
	Window int
	// Reserve, if it is not nil, replaces the body's own output limit.
	Reserve *int
	Options winnow.Options
}

// Prompt returns a body's prompt with the reserve that the settings choose.
func (s Settings) Prompt(body *wire.Body) winnow.Prompt {
	p := body.Prompt
	if s.Reserve != nil {
		p.Reserve = *s.Reserve
	}
	return p
}

// conversation returns a conversation on which the clock has no effect. A recording
// holds no times, and the speed of a replay must not decide anything.
func (s Settings) conversation(strategy winnow.Compactor) (*winnow.Conversation, error) {
	s.Options.Policy.Cooldown = -1
	s.Options.Cache.Lifetime = time.Duration(math.MaxInt64 / 2)
	return winnow.New(s.Window, strategy, &s.Options)
}

// callPoints returns the length of the history at each model call. There is one
// call before every run of the model's messages, and one at the end.
func callPoints(messages []winnow.Message) []int {
	var points []int
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == winnow.RoleAssistant && messages[i-1].Role != winnow.RoleAssistant {
			points = append(points, i)
		}
	}
	return append(points, len(messages))
}

// fit calls Fit. A replay goes on past a request that is too large, so fit returns
// that error apart from the others.
func fit(ctx context.Context, conv *winnow.Conversation, p winnow.Prompt) (winnow.Result, *winnow.TooLargeError, error) {
	res, err := conv.Fit(ctx, p)
	if tooLarge, ok := errors.AsType[*winnow.TooLargeError](err); ok {
		return res, tooLarge, nil
	}
	return res, nil, err
}

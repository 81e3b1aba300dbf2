// Package replay plays a recorded conversation through strategies, one model call
// at a time, and measures what each would have sent.
package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Settings are what every strategy in a replay is given.
type Settings struct {
	Window int
	// Reserve, if set, replaces the body's own output limit.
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

// conversation returns one on which the clock has no effect. A recording holds no
// times, and a replay's own speed must not decide anything.
func (s Settings) conversation(strategy winnow.Compactor) (*winnow.Conversation, error) {
	s.Options.Policy.Cooldown = -1
	s.Options.Cache.Lifetime = time.Duration(math.MaxInt64 / 2)
	return winnow.New(s.Window, strategy, &s.Options)
}

// Points returns the length of the history at each model call: before every run
// of the model's messages, and at the end.
func Points(messages []winnow.Message) []int {
	var points []int
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == winnow.RoleAssistant && messages[i-1].Role != winnow.RoleAssistant {
			points = append(points, i)
		}
	}
	return append(points, len(messages))
}

// play calls visit with the body of each model call, counted from 1, in compact
// JSON. Each is decoded from its own bytes, as it would be on its way to a
// provider, so that nothing which the decoder infers can come from later messages.
func play(recorded *wire.Body, visit func(call int, body *wire.Body) error) error {
	raw, err := recorded.Encode(recorded.Prompt.Messages)
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return err
	}
	whole, err := wire.Decode(compact.Bytes(), &wire.Options{Format: recorded.Prompt.Provider})
	if err != nil {
		return err
	}
	body := whole
	for i, n := range Points(whole.Prompt.Messages) {
		if raw, err = whole.Encode(whole.Prompt.Messages[:n]); err == nil {
			body, err = body.Next(raw)
		}
		if err == nil {
			err = visit(i+1, body)
		}
		if err != nil {
			return fmt.Errorf("call %d: %w", i+1, err)
		}
	}
	return nil
}

// Request is what a strategy would send at one model call.
type Request struct {
	// Call counts from 1.
	Call int
	// JSON is the body, on one line.
	JSON []byte
	// Warnings say that it does not fit, or what failed on the way.
	Warnings []error
}

// Emit calls send with the request for each model call of a recording.
func Emit(ctx context.Context, recorded *wire.Body, strategy winnow.Compactor, s Settings, send func(Request) error) error {
	conv, err := s.conversation(strategy)
	if err != nil {
		return err
	}
	return play(recorded, func(call int, body *wire.Body) error {
		res, _, err := fit(ctx, conv, s.Prompt(body))
		if err != nil {
			return err
		}
		raw, err := body.Encode(res.Messages)
		if err != nil {
			return err
		}
		return send(Request{Call: call, JSON: raw, Warnings: res.Report.Warnings})
	})
}

// fit is Fit for a replay, which goes on past a request that is too large. That
// becomes the report's last warning.
func fit(ctx context.Context, conv *winnow.Conversation, p winnow.Prompt) (res winnow.Result, over bool, err error) {
	res, err = conv.Fit(ctx, p)
	if _, over = errors.AsType[*winnow.TooLargeError](err); over {
		res.Report.Warnings, err = append(res.Report.Warnings, err), nil
	}
	return res, over, err
}

// Strategy is a compactor with the name to report it under.
type Strategy struct {
	Name      string
	Compactor winnow.Compactor
}

package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Emit calls send with the request for each model call of a recording, as JSON on one line. Calls
// count from 1, and the warnings say what failed on the way, or that the request does not fit.
//
// It acts as a harness that sends its whole history every time, so its work grows with the
// number of calls times the size of the recording.
func Emit(ctx context.Context, recorded *wire.Body, strategy winnow.Compactor, s Settings, send func(call int, request []byte, warnings []error) error) error {
	conv, err := s.conversation(strategy)
	if err != nil {
		return err
	}
	return eachBody(recorded, func(call int, body *wire.Body) error {
		res, tooLarge, err := fit(ctx, conv, s.Prompt(body))
		if err != nil {
			return err
		}
		warnings := res.Report.Warnings
		if tooLarge != nil {
			warnings = append(warnings, tooLarge)
		}
		request, err := body.Encode(res.Messages)
		if err != nil {
			return err
		}
		return send(call, request, warnings)
	})
}

// eachBody calls visit with the body of each model call, in compact JSON. Each is
// decoded from its own bytes, as it would be on its way to a provider, so that the
// decoder can infer nothing from later messages.
func eachBody(recorded *wire.Body, visit func(call int, body *wire.Body) error) error {
	raw, err := recorded.Encode(recorded.Prompt.Messages)
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return err
	}
	whole, err := wire.Decode(compact.Bytes(), &wire.Options{Format: recorded.Prompt.Provider, Model: recorded.Prompt.Model})
	if err != nil {
		return err
	}
	body := whole
	for i, n := range callPoints(whole.Prompt.Messages) {
		if raw, err = whole.Encode(whole.Prompt.Messages[:n]); err == nil {
			body, err = body.Next(raw)
		}
		if err == nil {
			for j := range min(n, len(body.Prompt.Messages)) {
				body.Prompt.Messages[j].Time = recorded.Prompt.Messages[j].Time // No body holds a date.
			}
			err = visit(i+1, body)
		}
		if err != nil {
			return fmt.Errorf("call %d: %w", i+1, err)
		}
	}
	return nil
}

package winnowtest

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/winnow/winnow"
)

// witness wraps the strategy that is being checked. The conversation checks each result. The witness
// checks what a result cannot show, such as whether the strategy modified its input.
type witness struct {
	strategy winnow.Compactor
	// If alone is set, the strategy gets only the messages and the window. If summarize is set, it also
	// gets a summarizer that works.
	alone, summarize bool

	broken []error
}

// Threshold returns the strategy's own threshold, but at most 1. A strategy whose threshold can never
// be reached is then still called, and so is still checked.
func (w *witness) Threshold() float64 {
	if s, ok := w.strategy.(winnow.Thresholder); ok {
		return min(s.Threshold(), 1)
	}
	return 0
}

func (w *witness) Compact(ctx context.Context, req winnow.Request) (res winnow.Result, err error) {
	given, meter := deepCopy(req.Messages), req.Meter
	defer func() {
		if v := recover(); v != nil {
			w.fail("panic", fmt.Sprint(v))
			res, err = winnow.Result{Messages: given}, nil
		}
	}()
	if w.alone {
		req = winnow.Request{Messages: req.Messages, Budget: winnow.Budget{Window: req.Budget.Window}}
		meter = req.WithDefaults().Meter
	}
	if w.summarize {
		req.Summarizers.Main = winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
			return winnow.Summary{Text: "The agent has read some of the shop's files. The tests still fail."}, nil
		})
	}

	res, err = w.strategy.Compact(ctx, req)
	switch {
	case !reflect.DeepEqual(given, req.Messages):
		w.fail("input", "the request's messages were modified")
	case err != nil:
		if w.summarize && ctx.Err() == nil {
			w.fail("error", err.Error())
		}
	default:
		if before, after := meter.Messages(given...), meter.Messages(res.Messages...); after > before {
			w.fail("size", fmt.Sprintf("the history grew from %d to %d tokens", before, after))
		}
		// The first result is copied. A strategy that reuses its memory would otherwise overwrite it
		// with the second, and the two would always be equal.
		res.Messages = deepCopy(res.Messages)
		if again, _ := w.strategy.Compact(ctx, req); !reflect.DeepEqual(res.Messages, again.Messages) && ctx.Err() == nil {
			w.fail("state", "the same request got another result the second time")
		}
	}
	return res, err
}

func (w *witness) fail(rule winnow.Rule, detail string) {
	w.broken = append(w.broken, &winnow.RuleError{Rule: rule, Detail: detail})
}

// take returns the rules broken since it was last called.
func (w *witness) take() (broken []error) {
	broken, w.broken = w.broken, nil
	return broken
}

func deepCopy(messages []winnow.Message) []winnow.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Parts = slices.Clone(m.Parts)
		for j := range m.Parts {
			m.Parts[j].Media = slices.Clone(m.Parts[j].Media)
		}
	}
	return messages
}

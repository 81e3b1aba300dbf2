package winnowtest

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/winnow/winnow"
)

// witness stands between a conversation and a strategy. The conversation judges
// the results, and the witness how they came about.
type witness struct {
	strategy winnow.Compactor
	// alone passes on only the messages and the window, and summarize adds a model.
	alone, summarize bool

	broken []error
}

// Threshold is the strategy's, but lets one that never acts be seen to do nothing.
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
		// The copy keeps a strategy that reuses its memory from agreeing with itself.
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

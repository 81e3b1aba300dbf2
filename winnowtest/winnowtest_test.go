package winnowtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/winnowtest"
)

func TestBuiltInStrategiesPass(t *testing.T) {
	testkit.Sequential(t)
	for _, s := range []winnow.Compactor{strategies.NoCompact{}, strategies.SlidingWindow{}, strategies.Tiered{}, strategies.Staged{}} {
		t.Run(fmt.Sprintf("%T", s), func(t *testing.T) {
			t.Parallel()
			winnowtest.Run(t, s)
		})
	}
}

type messages = []winnow.Message

// faulty is a strategy that acts only on a history that is nearly full.
type faulty func(messages) (messages, error)

func (faulty) Threshold() float64 { return 0.9 }

func (f faulty) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	out, err := f(req.Messages)
	return winnow.Result{Messages: out}, err
}

// editing edits a copy of each part of the steps before the newest. A part whose
// kind is cleared goes, and so does a message that is left empty.
func editing(edit func(m winnow.Message, p *winnow.Part)) faulty {
	return func(in messages) (out messages, _ error) {
		o := winnow.OutlineOf(in)
		for i, m := range in {
			if len(o.Steps) > 0 && o.Steps[0].Start <= i && i < o.Steps[len(o.Steps)-1].Start {
				m.Parts = slices.Clone(m.Parts)
				for j := range m.Parts {
					edit(m, &m.Parts[j])
				}
				m.Parts = slices.DeleteFunc(m.Parts, func(p winnow.Part) bool { return p.Kind == "" })
			}
			if len(m.Parts) > 0 {
				out = append(out, m)
			}
		}
		return out, nil
	}
}

// setting gives every part of a kind a new text.
func setting(kind winnow.Kind, text string) faulty {
	return editing(func(_ winnow.Message, p *winnow.Part) {
		if p.Kind == kind {
			p.Text = text
		}
	})
}

func removing(kind winnow.Kind) faulty {
	return editing(func(_ winnow.Message, p *winnow.Part) {
		if p.Kind == kind {
			p.Kind = ""
		}
	})
}

func TestEachBrokenRuleIsNamed(t *testing.T) {
	var calls atomic.Int64
	for name, c := range map[string]struct {
		rule     winnow.Rule
		strategy faulty
	}{
		"the system prompt goes": {winnow.RuleOpening, func(in messages) (messages, error) { return in[1:], nil }},
		"results go":             {winnow.RulePairs, removing(winnow.KindResult)},
		"half a server tool goes": {winnow.RulePairs, editing(func(_ winnow.Message, p *winnow.Part) {
			if p.Name == "server_tool_use" {
				p.Kind = ""
			}
		})},
		"arguments are cut":   {winnow.RuleCalls, setting(winnow.KindCall, "{}")},
		"text is blanked":     {winnow.RuleEmpty, setting(winnow.KindText, " ")},
		"reasoning is edited": {winnow.RuleReasoning, setting(winnow.KindReasoning, "hm")},
		"reasoning goes":      {winnow.RuleReasoning, removing(winnow.KindReasoning)},
		"pins are ignored":    {winnow.RulePins, setting(winnow.KindResult, "gone")},
		"the newest step goes": {winnow.RuleNewest, func(in messages) (messages, error) {
			steps := winnow.OutlineOf(in).Steps
			return in[:steps[len(steps)-1].Start], nil
		}},
		"steps change places": {winnow.RuleOrder, func(in messages) (messages, error) {
			s := winnow.OutlineOf(in).Steps
			if len(s) < 3 {
				return in, nil
			}
			return slices.Concat(in[:s[0].Start], in[s[1].Start:s[1].End], in[s[0].Start:s[0].End], in[s[1].End:]), nil
		}},
		"the input is modified": {"input", func(in messages) (messages, error) {
			in[0].Parts[0].Text += "!"
			return in, nil
		}},
		"calls are counted": {"state", func(in messages) (messages, error) {
			return setting(winnow.KindResult, fmt.Sprint("cut in pass ", calls.Add(1)))(in)
		}},
		"results grow": {"size", setting(winnow.KindResult, strings.Repeat("padding ", 600))},
		"it panics":    {"panic", func(in messages) (messages, error) { return messages{in[len(in)]}, nil }},
		"it fails":     {"error", func(messages) (messages, error) { return nil, errors.New("out of order") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trait := gen.Reasoning
			if c.rule == winnow.RulePins {
				trait = gen.Pins
			}
			require.ErrorContains(t, winnowtest.CheckWith(t.Context(), c.strategy, trait), fmt.Sprintf("broke the %s rule", c.rule))
		})
	}
}

func TestCheckStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, winnowtest.Check(ctx, strategies.Staged{}), context.Canceled)
}

// Package winnowtest checks that a [winnow.Compactor] keeps its contract. The built-in strategies
// pass the same check. Call [Run] from a test, or [Check] from anywhere else.
//
// The check plays made-up conversations for each provider, one model call at a time. In half of them,
// the strategy gets the full requests that a [winnow.Conversation] makes. In the other half, it gets
// only the messages and the window, as it would from a caller that uses it without a conversation.
//
// Each failure is a [*winnow.RuleError]. Its rule is either one of the constants of [winnow.Rule], or
// one of these, which only this package checks:
//
//   - "input" means that the strategy modified the request's messages.
//   - "state" means that the same request got different results.
//   - "size" means that the result has more tokens than the history that was given.
//   - "panic" means that the strategy panicked.
//   - "error" means that it returned an error, although it had a summarizer that works.
package winnowtest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit/gen"
)

// Run checks a strategy, with a subtest for each kind of history.
func Run(t *testing.T, strategy winnow.Compactor) {
	t.Helper()
	for _, h := range histories {
		t.Run(h.name, func(t *testing.T) {
			for _, err := range h.check(t.Context(), strategy) {
				t.Error(err)
			}
		})
	}
}

// Check makes the same checks as [Run], without package testing. It returns nil, or the failures joined
// by [errors.Join]. A rule that is broken many times is reported once for each kind of history.
func Check(ctx context.Context, strategy winnow.Compactor) error {
	var failures []error
	for _, h := range histories {
		failures = append(failures, h.check(ctx, strategy)...)
	}
	return errors.Join(failures...)
}

type history struct {
	name   string
	traits gen.Traits
}

var histories = []history{
	{"parallel calls with reused ids", gen.Parallel | gen.ReusedIDs},
	{"reasoning and server tools", gen.Reasoning | gen.ServerTools | gen.Parallel | gen.Turns},
	{"pins and pending calls", gen.Pins | gen.Pending | gen.Turns},
	{"media, nudges and system messages", gen.Media | gen.Nudges | gen.Reminders | gen.Turns},
	{"shell commands and odd openings", gen.Fenced | gen.OddOpening | gen.Turns},
	{"huge and broken input", gen.Huge | gen.Broken | gen.Turns},
}

// models has a model for each provider. Anthropic's format has several, one for each rule about reasoning.
var models = []winnow.Prompt{
	{Provider: winnow.OpenAIChat},
	{Provider: winnow.OpenAIResponses},
	{Provider: winnow.Anthropic, Model: "claude-opus-5-5"},
	{Provider: winnow.Anthropic, Model: "claude-sonnet-4-5"},
	{Provider: winnow.Gemini},
	{Provider: winnow.Anthropic, Model: "deepseek-v4"},
	{Provider: winnow.Ollama, Model: "qwen3:8b"},
	{Provider: winnow.BedrockConverse, Model: "us.anthropic.claude-opus-5-5"},
}

// With this many steps, a conversation grows to about twice its window of tokens.
const window, steps = 4000, 30

func (h history) check(ctx context.Context, strategy winnow.Compactor) (failures []error) {
	seen := map[winnow.Rule]bool{}
	for i, p := range models {
		for j, how := range []string{"in a conversation", "alone"} {
			p.Messages = gen.Spec{Seed: uint64(2*i + j), Provider: p.Provider, Traits: h.traits, Steps: steps, Window: window}.Messages()
			w := &witness{strategy: strategy, alone: j == 1, summarize: (i+j)%2 == 0}
			err := play(ctx, w, p, func(messages int, broken *winnow.RuleError) {
				if !seen[broken.Rule] {
					seen[broken.Rule] = true
					failures = append(failures, fmt.Errorf("%s, %s, %s, after %d messages: %w", h.name, p.Provider, how, messages, broken))
				}
			})
			if err != nil {
				return append(failures, fmt.Errorf("%s: %w", h.name, err))
			}
		}
	}
	return failures
}

// play fits each request of a conversation, and ends with a manual compaction.
func play(ctx context.Context, w *witness, p winnow.Prompt, fail func(messages int, broken *winnow.RuleError)) error {
	conv, err := winnow.New(window, w, nil)
	if err != nil {
		return err
	}
	full := p.Messages
	for _, n := range gen.Requests(full) {
		var res winnow.Result
		if p.Messages = full[:n]; n < len(full) {
			res, err = conv.Fit(ctx, p)
		} else {
			res, err = conv.Compact(ctx, p, "")
		}
		// If nothing can make a request fit, that is not the strategy's fault.
		if _, tooLarge := errors.AsType[*winnow.TooLargeError](err); err != nil && !tooLarge {
			return err
		}
		for _, warning := range append(w.take(), res.Report.Warnings...) {
			if broken, ok := errors.AsType[*winnow.RuleError](warning); ok {
				fail(n, broken)
			}
		}
	}
	return nil
}

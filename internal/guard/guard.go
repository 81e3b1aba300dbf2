// Package guard checks that a strategy's result keeps the promise. It compares content,
// and trusts nothing that the strategy says about its own work.
package guard

import (
	"fmt"

	"github.com/winnow/winnow/internal/digest"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/provider"
)

// Rule is one part of the promise.
type Rule string

// The rules. Package winnow documents them.
const (
	Opening   Rule = "opening"
	Pairs     Rule = "pairs"
	Calls     Rule = "calls"
	Empty     Rule = "empty"
	Reasoning Rule = "reasoning"
	Pins      Rule = "pins"
	Newest    Rule = "newest"
	Order     Rule = "order"
)

// Error says which rule a result broke, and how.
type Error struct {
	Rule   Rule
	Detail string
}

func (e *Error) Error() string {
	return fmt.Sprintf("winnow: strategy broke the %s rule: %s", e.Rule, e.Detail)
}

// side is one of the two histories that are compared.
type side struct {
	messages []llm.Message
	history.Outline
	parts  history.Census
	digest digest.Digest
}

func sideOf(messages []llm.Message) side {
	o := history.OutlineOf(messages)
	return side{messages, o, history.CensusOf(messages), digest.Parse(o.Digest)}
}

// comparison holds what a strategy was given and what it returned. Each of its methods
// that is named for a rule describes how that rule is broken, or returns "".
type comparison struct {
	before, after side
	// If the rules bind reasoning, it is about to be stripped and need not be kept.
	rules provider.Rules
}

// Check returns an [*Error] for the first rule that after breaks, or nil.
func Check(before, after []llm.Message, rules provider.Rules) error {
	c := comparison{sideOf(before), sideOf(after), rules}
	for _, rule := range []struct {
		name   Rule
		broken func() string
	}{
		{Empty, c.empty}, {Calls, c.calls}, {Pairs, c.pairs}, {Opening, c.opening},
		{Newest, c.newest}, {Pins, c.pins}, {Reasoning, c.reasoning}, {Order, c.order},
	} {
		if detail := rule.broken(); detail != "" {
			return &Error{Rule: rule.name, Detail: detail}
		}
	}
	return nil
}

// find describes the first part for which bad is true, or returns "".
func (s *side) find(what string, bad func(m *llm.Message, p *llm.Part) bool) string {
	for i := range s.messages {
		m := &s.messages[i]
		for j := range m.Parts {
			if bad(m, &m.Parts[j]) {
				return fmt.Sprintf("message %d, part %d: %s", i, j, what)
			}
		}
	}
	return ""
}

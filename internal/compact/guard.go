package compact

import (
	"fmt"
	"sync"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// This file checks that a strategy's result keeps the promise. It compares content,
// and trusts nothing that the strategy says about its own work.

// side is one of the two histories that are compared.
type side struct {
	messages []llm.Message
	history.Outline
	// parts is counted only if a rule needs it, which takes longer than all else here.
	parts  func() history.Census
	digest digest.Digest
}

func sideOf(messages []llm.Message) side {
	o := history.OutlineOf(messages)
	return side{messages, o, sync.OnceValue(func() history.Census { return history.CensusOf(messages) }), digest.Parse(o.Digest)}
}

// comparison holds what a strategy was given and what it returned. Each of its methods
// that is named for a rule describes how that rule is broken, or returns "".
type comparison struct {
	before, after side
	// If the rules bind reasoning, it is about to be stripped and need not be kept.
	rules provider.Rules
}

// Check returns an [*compaction.RuleError] for the first rule that after breaks, or nil.
func Check(before, after []llm.Message, rules provider.Rules) error {
	c := comparison{sideOf(before), sideOf(after), rules}
	for _, rule := range []struct {
		name   compaction.Rule
		broken func() string
	}{
		{compaction.RuleEmpty, c.empty}, {compaction.RuleCalls, c.calls}, {compaction.RulePairs, c.pairs}, {compaction.RuleOpening, c.opening},
		{compaction.RuleNewest, c.newest}, {compaction.RulePins, c.pins}, {compaction.RuleReasoning, c.reasoning}, {compaction.RuleOrder, c.order},
	} {
		if detail := rule.broken(); detail != "" {
			return &compaction.RuleError{Rule: rule.name, Detail: detail}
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

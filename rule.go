package winnow

import "github.com/winnow/winnow/internal/guard"

// Rule is a part of the promise that a strategy's result must keep.
type Rule string

// The rules.
const (
	// RuleOpening keeps the opening word for word, and the digest at its end.
	RuleOpening = Rule(guard.Opening)
	// RulePairs keeps calls with their results, and the use of a server's tool with its result.
	RulePairs = Rule(guard.Pairs)
	// RuleCalls forbids inventing a call or changing its arguments.
	RuleCalls = Rule(guard.Calls)
	// RuleEmpty forbids empty messages and blank text.
	RuleEmpty = Rule(guard.Empty)
	// RuleReasoning forbids editing a signed part. A reply that has reasoning is either kept
	// whole or removed.
	RuleReasoning = Rule(guard.Reasoning)
	// RulePins keeps pending calls, and keeps what is pinned word for word.
	RulePins = Rule(guard.Pins)
	// RuleNewest keeps the newest step and the newest user message word for word.
	RuleNewest = Rule(guard.Newest)
	// RuleOrder keeps the steps in order, and each system message where a provider accepts it.
	RuleOrder = Rule(guard.Order)
)

// RuleError is the warning for a result that broke a rule and was not used.
type RuleError struct {
	Rule   Rule
	Detail string
}

// Error names the rule, and says how it was broken.
func (e *RuleError) Error() string {
	return (&guard.Error{Rule: guard.Rule(e.Rule), Detail: e.Detail}).Error()
}

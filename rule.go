package winnow

import "fmt"

// Rule is a part of the promise that a strategy's result must keep.
type Rule string

// The rules.
const (
	// RuleOpening keeps the opening word for word, and the digest at its end.
	RuleOpening Rule = "opening"
	// RulePairs keeps calls with their results, and server tools with theirs.
	RulePairs Rule = "pairs"
	// RuleCalls forbids inventing a call or changing its arguments.
	RuleCalls Rule = "calls"
	// RuleEmpty forbids empty messages and blank text.
	RuleEmpty Rule = "empty"
	// RuleReasoning keeps signed parts unedited, and a reply that has reasoning
	// whole or not at all.
	RuleReasoning Rule = "reasoning"
	// RulePins keeps what is pinned word for word, and pending calls.
	RulePins Rule = "pins"
	// RuleNewest keeps the newest step and the newest user message word for word.
	RuleNewest Rule = "newest"
	// RuleOrder keeps the steps in order, and a system message in a legal place.
	RuleOrder Rule = "order"
)

// RuleError is the warning for a result that broke a rule and was not used.
type RuleError struct {
	Rule   Rule
	Detail string
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("winnow: strategy broke the %s rule: %s", e.Rule, e.Detail)
}

package compaction

import "fmt"

// TooLargeError says that a request cannot be made to fit. It comes with a Result that
// holds the request as small as it was allowed to be made.
type TooLargeError struct {
	// What names the content that is too large.
	What string
	// Size is the size of the request, and Limit is the most that is allowed.
	Size, Limit int
	// Unit is what they are measured in: "tokens", "bytes" or "images".
	Unit string
}

// Error says what is too large, and by how much.
func (e *TooLargeError) Error() string {
	return fmt.Sprintf("winnow: request is %d %s over its limit of %d, because of %s", e.Size-e.Limit, e.Unit, e.Limit, e.What)
}

// Rule is a part of the promise that a strategy's result must keep.
type Rule string

// The rules.
const (
	// RuleOpening keeps the opening word for word, and the digest at its end.
	RuleOpening Rule = "opening"
	// RulePairs keeps calls with their results, and the use of a server's tool with its result.
	RulePairs Rule = "pairs"
	// RuleCalls forbids inventing a call or changing its arguments.
	RuleCalls Rule = "calls"
	// RuleEmpty forbids empty messages and blank text.
	RuleEmpty Rule = "empty"
	// RuleReasoning forbids editing a signed part. A reply that has reasoning is either kept
	// whole or removed.
	RuleReasoning Rule = "reasoning"
	// RulePins keeps pending calls, and keeps what is pinned word for word.
	RulePins Rule = "pins"
	// RuleNewest keeps the newest step and the newest user message word for word.
	RuleNewest Rule = "newest"
	// RuleOrder keeps the steps in order, and each system message where a provider accepts it.
	RuleOrder Rule = "order"
)

// RuleError is the warning for a result that broke a rule and was not used.
type RuleError struct {
	Rule   Rule
	Detail string
}

// Error names the rule, and says how it was broken.
func (e *RuleError) Error() string {
	return fmt.Sprintf("winnow: strategy broke the %s rule: %s", e.Rule, e.Detail)
}

// Package tokens counts the tokens in a text: exactly for OpenAI's encodings,
// or by a cheap estimate. It knows nothing of messages, and works offline: the
// vocabularies are embedded in the program.
package tokens

import "fmt"

// Counter counts the tokens in a text. It must be safe for concurrent use and
// give the same answer for the same text.
type Counter interface {
	Count(text string) int
}

// CounterFunc makes a [Counter] of a function, such as another model's tokenizer.
type CounterFunc func(text string) int

// Count returns f(text), or the count of [O200k] if f is nil.
func (f CounterFunc) Count(text string) int {
	if f == nil {
		return O200k().Count(text)
	}
	return f(text)
}

// Named returns the counter for "o200k_base", "cl100k_base", "p50k_base",
// "p50k_edit", "r50k_base" or "estimate".
//
// The p50k and r50k encodings are counted by tiktoken-go, far more slowly. To
// keep that linear, a run of over 1,024 bytes of letters, digits, white space
// or symbols is counted in parts, which can be a token or two off at each cut.
func Named(name string) (Counter, error) {
	switch name {
	case "o200k_base":
		return O200k(), nil
	case "cl100k_base":
		return Cl100k(), nil
	case "p50k_base", "p50k_edit": // These differ only in their special tokens.
		return p50k, nil
	case "r50k_base":
		return r50k, nil
	case "estimate":
		return Estimate(), nil
	}
	return nil, fmt.Errorf("tokens: unknown encoding %q: want o200k_base, cl100k_base, p50k_base, p50k_edit, r50k_base or estimate", name)
}

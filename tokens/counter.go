// Package tokens counts the tokens in a text. [O200k] and [Cl100k] count exactly as OpenAI's models
// do, and [Estimate] gives a quick approximation.
//
// The package counts plain text only, and knows nothing of messages. It needs no network, because
// the vocabularies are embedded in the program.
package tokens

import "fmt"

// Counter counts the tokens in a text. It must be safe for concurrent use and
// give the same answer for the same text.
type Counter interface {
	Count(text string) int
}

// CounterFunc adapts a function to [Counter]. Use it to plug in another model's tokenizer.
type CounterFunc func(text string) int

// Count returns f(text), or the count of [O200k] if f is nil.
func (f CounterFunc) Count(text string) int {
	if f == nil {
		return O200k().Count(text)
	}
	return f(text)
}

// Named returns the counter with that name, which must be "o200k_base", "cl100k_base", "p50k_base",
// "p50k_edit", "r50k_base" or "estimate".
//
// The p50k and r50k encodings are counted by the library tiktoken-go, which is far slower. Its time
// grows with the square of the length of an unbroken run of letters, digits, white space or symbols.
// A run of more than 1,024 bytes is therefore cut into parts, and the count can be off by a token or
// two at each cut.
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

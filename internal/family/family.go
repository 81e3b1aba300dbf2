// Package family holds what differs between families of models: how they count
// a request, and what they require of reasoning.
package family

import (
	"strings"

	"github.com/winnow/winnow/tokens"
)

// Family says how a provider counts a request.
type Family struct {
	Counter tokens.Counter
	// Margin turns Counter's tokens into the model's.
	Margin float64
	// The tokens of framing around a request, a message, and a call or result.
	Request, Message, Exchange int
}

// Of returns the family of a model. With a counter of the caller's own, text
// gets no margin.
func Of(provider, model string, counter tokens.Counter) Family {
	f := Family{Counter: counter, Margin: 1, Request: 3, Message: 4, Exchange: 4}
	if counter == nil {
		f.Counter = tokens.O200k()
		if provider == "anthropic" || strings.Contains(model, "claude") {
			f.Margin = 1.2
		}
	}
	return f
}

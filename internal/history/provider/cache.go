package provider

import (
	"cmp"
	"strings"
	"time"

	"github.com/winnow/winnow/llm"
)

// Cache returns the terms of a model's prompt cache, for a request that asks the cache to last
// as long as lifetime. A lifetime of zero asks for nothing. A term that is not known is zero.
//
// The price of a read comes from the table of models. That of a write and the lifetime depend on
// what the request asks for, and follow the maker's rules.
func Cache(provider llm.Provider, model string, lifetime time.Duration) llm.Cache {
	known, _ := ModelAt(provider, "", model)
	c := llm.Cache{ReadPrice: known.ReadPrice, WritePrice: known.WritePrice, Lifetime: lifetime}
	model = strings.ToLower(model)
	switch gpt := version(gptVersion, model); {
	case ServesClaude(provider, model):
		c.WritePrice, c.Lifetime = 1.25, max(lifetime, 5*time.Minute)
		if lifetime >= time.Hour {
			c.WritePrice = 2
		}
	case provider == llm.Ollama || !IsHosted(model):
		return c
	case gpt >= 506:
		c.WritePrice, c.Lifetime = 1.25, max(lifetime, 30*time.Minute)
	case gpt == 505, gpt >= 500 && lifetime == 0 && !strings.Contains(model, "-mini") && !strings.Contains(model, "-nano"):
		// The long retention is the default where it is offered, and GPT-5.5 has no other.
		c.WritePrice, c.Lifetime = 1, 24*time.Hour
	default:
		c.WritePrice = 1
	}
	c.ReadPrice = cmp.Or(c.ReadPrice, usualReadPrice(model))
	return c
}

// usualReadPrice is the price of a read on a hosted model that the table has no price for. It is
// what the maker's models of that generation have in common.
func usualReadPrice(model string) float64 {
	switch gpt := version(gptVersion, model); {
	case gpt >= 601 || version(geminiVersion, model) >= 400:
		return 0.05
	case gpt > 0 && gpt < 500:
		return 0.5
	}
	return 0.1
}

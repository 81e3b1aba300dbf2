package provider

import (
	"strings"
	"time"

	"github.com/winnow/winnow/llm"
)

// Cache returns the terms of a model's prompt cache, for a request that asks the cache to last
// as long as lifetime. A lifetime of zero asks for nothing. A term that is not known is zero.
func Cache(provider llm.Provider, model string, lifetime time.Duration) llm.Cache {
	switch model = strings.ToLower(model); {
	case ServesClaude(provider, model):
		return claudeCache(model, lifetime)
	case provider == llm.Ollama || !IsHosted(model):
		// The prices of an open model depend on who serves it.
		return llm.Cache{Lifetime: lifetime}
	case strings.Contains(model, "gemini"):
		return llm.Cache{ReadPrice: 0.1, WritePrice: 1, Lifetime: lifetime}
	}
	return openAICache(model, lifetime)
}

func claudeCache(model string, lifetime time.Duration) llm.Cache {
	c := llm.Cache{ReadPrice: 0.1, WritePrice: 1.25, Lifetime: max(lifetime, 5*time.Minute)}
	if lifetime >= time.Hour {
		c.WritePrice = 2
	}
	switch v := claudeVersion(model); {
	case v == 505 && strings.Contains(model, "opus"):
		c.ReadPrice = 0.05
	case v == 501 && (strings.Contains(model, "fable") || strings.Contains(model, "mythos")):
		c.ReadPrice = 0.025
	}
	return c
}

func openAICache(model string, lifetime time.Duration) llm.Cache {
	c := llm.Cache{ReadPrice: 0.1, WritePrice: 1, Lifetime: lifetime}
	switch v := version(gptVersion, model); {
	case v >= 506:
		c.WritePrice, c.Lifetime = 1.25, max(lifetime, 30*time.Minute)
	case v == 505:
		c.Lifetime = 24 * time.Hour // This model has no shorter retention.
	case v == 401 || strings.Contains(model, "o4-mini") || strings.Contains(model, "o3") && !strings.Contains(model, "o3-mini"):
		c.ReadPrice = 0.25
	case v < 500:
		c.ReadPrice = 0.5
	}
	return c
}

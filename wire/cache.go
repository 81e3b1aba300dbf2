package wire

import (
	"cmp"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
)

// terms are those of the prompt cache, for the lifetime that a body asked for.
type terms struct {
	winnow.Cache
	asked time.Duration
}

// cacheTerms returns the terms of the prompt cache, as far as the body and its model show them.
func (b *Body) cacheTerms(prev *Body) terms {
	// A compaction edits only messages, so the marks on those matter most. A mark on the body
	// itself is Anthropic's automatic one, which stands for a mark on the last message.
	inMessages := lifetimeOf(b.fields.get(cacheKey))
	for i, e := range b.entries {
		if e.traits.has(hasMark) {
			inMessages = max(inMessages, b.items[i].lifetime)
		}
	}
	lifetime := cmp.Or(inMessages, lifetimeOf(b.headMarks()...), b.header.Cache.Lifetime)
	if b.format == prev.format && b.header.Model == prev.header.Model && lifetime == prev.terms.asked {
		return prev.terms // Looking the model up is slow.
	}
	return terms{provider.Cache(b.format.name, b.header.Model, lifetime), lifetime}
}

// lifetimeOf returns the longest lifetime among cache marks, or 0 if none is present.
func lifetimeOf(marks ...rawjson.Value) (longest time.Duration) {
	for _, mark := range marks {
		if mark.Present() {
			longest = max(longest, cmp.Or(duration(mark.Get("ttl")), 5*time.Minute))
		}
	}
	return longest
}

// openAILifetime returns the lifetime that a body in either of OpenAI's formats asks for, or 0.
func openAILifetime(fs fields) time.Duration {
	if fs.get("prompt_cache_retention").Is("in_memory") {
		return max(duration(fs.get("prompt_cache_options").Get("ttl")), 5*time.Minute)
	}
	return max(duration(fs.get("prompt_cache_options").Get("ttl")), duration(fs.get("prompt_cache_retention")))
}

// forever is a lifetime that no conversation outlasts, and that is safe to add to.
const forever = 365 * 24 * time.Hour

// duration reads a string such as "1h". It returns 0 for anything else, and for a negative time.
func duration(v rawjson.Value) time.Duration {
	d, _ := time.ParseDuration(v.Text())
	return min(max(d, 0), forever)
}

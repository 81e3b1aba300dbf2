package policy

import (
	"cmp"
	"time"

	"github.com/winnow/winnow/llm"
)

// Cache holds the terms of a prompt cache.
type Cache llm.Cache

const (
	// paybackCalls is the number of model calls in which a compaction must pay for itself.
	paybackCalls = 20
	// leastGain is the percentage of the window that a compaction must free while the
	// cache is warm. Beside the cache, each one costs the model some of its memory.
	leastGain = 10
)

// CacheOf returns the terms in force. Each is the one that the caller set, or else the one that
// the request shows, or else the usual one.
func CacheOf(set, shown llm.Cache) Cache {
	return Cache{
		ReadPrice:  cmp.Or(set.ReadPrice, shown.ReadPrice, 0.1),
		WritePrice: cmp.Or(set.WritePrice, shown.WritePrice, 1.25),
		Lifetime:   cmp.Or(set.Lifetime, shown.Lifetime, 5*time.Minute),
	}
}

// pays reports whether no longer reading the freed tokens at every call makes up for
// writing the rewritten ones to the cache again.
func (c Cache) pays(freed, rewritten, window int) bool {
	saving := float64(freed) * c.ReadPrice * paybackCalls
	return freed >= PercentOf(window, leastGain) && saving >= float64(rewritten)*(c.WritePrice-c.ReadPrice)
}

// perCall returns the mean price of a call, apart from its new tokens, if the same compaction is made whenever
// the usage has grown back to used. The calls between two of them read the cache and share one rewrite.
func (c Cache) perCall(used, freed, rewritten, growth int) float64 {
	calls := float64(freed) / float64(growth)
	return c.ReadPrice*(float64(used)-float64(freed)/2) + (c.WritePrice-c.ReadPrice)*float64(rewritten)/calls
}

// shortfall returns how many more tokens a compaction would have had to free in order to pay.
func (c Cache) shortfall(freed, rewritten, window int) int {
	even := float64(rewritten) * (c.WritePrice - c.ReadPrice) / (c.ReadPrice * paybackCalls)
	return max(max(int(min(even, float64(window))), PercentOf(window, leastGain))-freed, 0)
}

// Grain is how closely the time of the last request is kept. Keeping it exactly would
// mean a write to the store at every call.
func (c Cache) Grain() time.Duration { return c.Lifetime / 10 }

// expired reports whether the cache is known to be gone.
func (c Cache) expired(lastRequest, now time.Time) bool {
	return !lastRequest.IsZero() && now.Sub(lastRequest) > c.Lifetime+c.Grain()
}

package winnow

import (
	"cmp"
	"time"
)

// Cache describes a provider's prompt cache. An edit forfeits the cache from that
// point on, so these decide whether a compaction that could wait is worth making.
type Cache struct {
	// ReadPrice and WritePrice are multiples of the plain input price. The
	// defaults are 0.1 and 1.25. For a server with no cache, set both to 1.
	ReadPrice, WritePrice float64
	// Lifetime is how long the cache outlives a request. After it, an edit costs
	// nothing. The default is 5 minutes.
	Lifetime time.Duration
}

const (
	// paybackCalls is how many model calls a compaction has to pay for itself in.
	paybackCalls = 20
	// leastGain is the percentage of the window that a compaction frees at least
	// while the cache is warm. Each also costs the model some of its memory.
	leastGain = 10
)

func (c Cache) withDefaults() Cache {
	return Cache{cmp.Or(c.ReadPrice, 0.1), cmp.Or(c.WritePrice, 1.25), cmp.Or(c.Lifetime, 5*time.Minute)}
}

// pays reports whether no longer reading freed tokens at every call makes up for
// writing the rewritten ones again.
func (c Cache) pays(freed, rewritten, window int) bool {
	saving := float64(freed) * c.ReadPrice * paybackCalls
	return freed >= percentOf(window, leastGain) && saving >= float64(rewritten)*(c.WritePrice-c.ReadPrice)
}

// grain is how closely the time of the last request is kept. Keeping it exactly
// would mean a write to the store at every call.
func (c Cache) grain() time.Duration { return c.Lifetime / 10 }

// expired reports whether the cache is known to be gone.
func (c Cache) expired(lastRequest, now time.Time) bool {
	return !lastRequest.IsZero() && now.Sub(lastRequest) > c.Lifetime+c.grain()
}

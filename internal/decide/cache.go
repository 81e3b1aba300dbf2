package decide

import (
	"cmp"
	"time"

	"github.com/winnow/winnow/internal/policy"
)

// Cache has the fields of winnow.Cache, which documents them.
type Cache struct {
	ReadPrice, WritePrice float64
	Lifetime              time.Duration
}

const (
	// paybackCalls is the number of model calls in which a compaction must pay for itself.
	paybackCalls = 20
	// leastGain is the percentage of the window that a compaction must free while the
	// cache is warm. Beside the cache, each one costs the model some of its memory.
	leastGain = 10
)

// WithDefaults returns c with the usual terms in place of its zero fields.
func (c Cache) WithDefaults() Cache {
	return Cache{cmp.Or(c.ReadPrice, 0.1), cmp.Or(c.WritePrice, 1.25), cmp.Or(c.Lifetime, 5*time.Minute)}
}

// pays reports whether no longer reading the freed tokens at every call makes up for
// writing the rewritten ones to the cache again.
func (c Cache) pays(freed, rewritten, window int) bool {
	saving := float64(freed) * c.ReadPrice * paybackCalls
	return freed >= policy.PercentOf(window, leastGain) && saving >= float64(rewritten)*(c.WritePrice-c.ReadPrice)
}

// Grain is how closely the time of the last request is kept. Keeping it exactly would
// mean a write to the store at every call.
func (c Cache) Grain() time.Duration { return c.Lifetime / 10 }

// expired reports whether the cache is known to be gone.
func (c Cache) expired(lastRequest, now time.Time) bool {
	return !lastRequest.IsZero() && now.Sub(lastRequest) > c.Lifetime+c.Grain()
}

package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/winnow/winnow/internal/history/provider"
)

// Accepted describes a request that a provider answered.
type Accepted struct {
	Sent
	// Reasoning is the part of the estimate that is reasoning, which a provider may leave out.
	Reasoning int
	// Window is the configured window, or 0 if there is none.
	Window int
}

// Plateau follows the highest count so far, to notice a server that cuts long prompts without saying
// so. Such a server reports the count after its cut, so the count stays flat while requests grow.
type Plateau struct {
	// Tokens is the highest count, and Estimate is the estimate of that request.
	Tokens   int `json:"tokens"`
	Estimate int `json:"estimate"`
	// Last is the estimate of the latest request.
	Last int `json:"last"`
	// Flat is the number of requests since then whose count did not grow with them.
	Flat int `json:"flat,omitempty"`
}

const (
	// leastWindow is less than any server's window. A lower count that stays flat means something else.
	leastWindow = 1000
	// flatRequests is the number of flat counts that it takes to believe in a limit.
	flatRequests = 2
)

// next returns the plateau after a count, and reports whether that count failed to grow.
func (p Plateau) next(sent Accepted, tokens int) (Plateau, bool) {
	if tokens < leastWindow || provider.IsClaude(sent.Model) {
		// Anthropic refuses a long prompt. Its counts fall only when it is asked to edit the context.
		return Plateau{}, false
	}
	if sent.Estimate <= p.Estimate || tokens > p.Tokens+p.Tokens/50 {
		return Plateau{Tokens: tokens, Estimate: sent.Estimate, Last: sent.Estimate}, false
	}
	missing := sent.Estimate - p.Estimate - sent.Reasoning - (tokens - p.Tokens)
	// A count that leaves out the cache covers little more than what is new.
	onlyNew := tokens < 3*(sent.Estimate-p.Last)/2 || tokens < p.Tokens/2
	flat := missing > p.Tokens/20 && !onlyNew
	if p.Last = sent.Estimate; flat {
		p.Flat++
	}
	return p, flat
}

// Observed returns c after a provider has answered a request and reported its count. If the count
// cannot be the size of the request, it also returns an error that says why.
func (c Calibration) Observed(sent Accepted, tokens int, now time.Time) (Calibration, error) {
	c = c.For(sent.Model, sent.Window, now)
	var flat bool
	c.Plateau, flat = c.Plateau.next(sent, tokens)
	got, estimate := float64(tokens), float64(sent.Estimate)
	switch {
	case c.Plateau.Flat >= flatRequests:
		limit := c.Plateau.Tokens
		c.Limits.Input, c.Limits.Under, c.Limits.Until = limit, cmp.Or(sent.Window, NoWindow), now.Add(cutLifetime)
		c.Plateau, c.Tokens = Plateau{}, 0
		return c, fmt.Errorf("winnow: usage has stayed near %d tokens while requests grew, so the server is cutting them; later requests are held to that limit", limit)
	case got <= 0 || got > estimate*mostScale+unseenTokens || got < estimate*leastScale && estimate >= scaleTokens:
		return c, fmt.Errorf("winnow: usage of %d tokens is implausible for a request of about %d", tokens, sent.Estimate)
	case flat:
		return c, nil // The earlier count stands until it is clear what this one means.
	}
	return c.counted(sent.Sent, tokens, mostScale), nil
}

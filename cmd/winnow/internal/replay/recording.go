package replay

import (
	"context"
	"math"
	"sort"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/strategies"
)

// recording is a conversation measured once, with nothing compacted. Until a
// strategy first acts, its requests are beginnings of the recording, so they can
// be described from here without a call of Fit.
type recording struct {
	// prompt holds the whole history, repaired as Fit repairs it.
	prompt winnow.Prompt
	// points[i] is the length of the history at call i+1.
	points []int
	// tallies[n] counts the system prompt, the tools and the first n messages.
	tallies []Tally
	// overflow describes the first request that does not fit, or is nil. The
	// history only grows, so no later request fits either.
	overflow *Overflow
	// idle is the decision of a conversation that cannot compact this recording.
	idle winnow.Decision

	// window is the room for the prompt, in tokens.
	window   int
	meter    *winnow.Meter
	needs    *needs
	cache    winnow.Cache
	secrets  plaintext.Secrets
	searches *searches
}

func newRecording(ctx context.Context, p winnow.Prompt, s Settings) (*recording, error) {
	conv, err := s.conversation(strategies.NoCompact{})
	if err != nil {
		return nil, err
	}
	whole, tooLarge, err := fit(ctx, conv, p)
	if err != nil {
		return nil, err
	}
	p.Messages = whole.Messages
	r := &recording{
		prompt: p, points: callPoints(p.Messages), idle: whole.Report.Decision, window: s.Room(p),
		meter: winnow.NewMeter(p, s.Options.Counter), needs: needsOf(p), cache: s.Options.Cache, secrets: SecretsOf(p),
	}
	digest := winnow.OutlineOf(p.Messages).Digest
	r.tallies = append(make([]Tally, 0, len(p.Messages)+1), tallyHead(p, r.meter, s.Options.Counter))
	for i, m := range p.Messages {
		r.tallies = append(r.tallies, r.tallies[i].plus(r.meter, m, digest))
	}
	r.searches = newSearches(r.needs.count, r.tallies[len(p.Messages)].Total())
	if tooLarge != nil {
		r.overflow = overflowAt(len(r.points), tooLarge)
		err = r.findFirstOverflow(ctx, conv)
	}
	return r, err
}

// findFirstOverflow asks Fit, and does not go by the tallies, because a provider
// may limit a request's bytes and images as well as its tokens.
func (r *recording) findFirstOverflow(ctx context.Context, conv *winnow.Conversation) (err error) {
	sort.Search(len(r.points), func(i int) bool {
		p := r.prompt
		p.Messages = p.Messages[:r.points[i]]
		_, tooLarge, failure := fit(ctx, conv, p)
		if failure != nil {
			err = failure
		} else if tooLarge != nil {
			r.overflow = overflowAt(i+1, tooLarge)
		}
		return tooLarge != nil
	})
	return err
}

// length returns the length of the history at a call. Call 0 has none.
func (r *recording) length(call int) int {
	if call == 0 {
		return 0
	}
	return r.points[call-1]
}

// uncompacted describes the request at a call as it was recorded.
func (r *recording) uncompacted(call int) Call {
	c := Call{Call: call, Kinds: r.tallies[r.length(call)], Over: r.overflow != nil && call >= r.overflow.Call}
	c.Before, c.Tokens = c.Kinds.Total(), c.Kinds.Total()
	if call > 1 {
		c.Cached = r.tallies[r.length(call-1)].Total()
	}
	c.Cost = r.cost(c)
	return c
}

// cost returns the price of a request, in tokens at the plain input price.
func (r *recording) cost(c Call) int {
	return int(math.Round(float64(c.Cached)*r.cache.ReadPrice + float64(c.Tokens-c.Cached)*r.cache.WritePrice))
}

package recall

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/plaintext"
)

// Ranker is a caller's own measure of how well passages answer a query.
type Ranker interface {
	// Rank returns one score for each passage. Higher is better.
	Rank(ctx context.Context, query string, passages []string) ([]float64, error)
}

const (
	// maxCandidates is the most passages that a Ranker is shown, of which at most maxByWords are
	// chosen for their words.
	maxCandidates, maxByWords = 512, 128

	// patience is the longest wait for a Ranker. It also gets no more than half of the time that is left.
	patience = 3 * time.Second
	// maxHung bounds the goroutines, and the passages, that a Ranker which never returns can hold.
	maxHung = 2
)

// candidates chooses the passages that a Ranker is shown. The best by their words come first. The rest
// need share no word with the query: they are what the user and the model said, from the newest, and
// then everything else. A small archive is shown whole.
func (c *corpus) candidates(byWords []int) []int {
	chosen := slices.Clone(byWords[:min(len(byWords), maxByWords)])
	taken := chosen
	for _, speech := range []bool{true, false} {
		for n := len(c.owner) - 1; n >= 0 && len(chosen) < maxCandidates; n-- {
			if t := &c.texts[c.owner[n]]; t.spoken() == speech && !t.barred && !slices.Contains(taken, n) {
				chosen = append(chosen, n)
			}
		}
	}
	return chosen
}

// rerank returns the passages that the Ranker finds good, from the best, given those that match by their words.
func (g *rankGuard) rerank(ctx context.Context, c *corpus, q query, byWords []int) ([]int, error) {
	var offered []int
	var shown []string
	for _, n := range c.candidates(byWords) {
		if text := c.redacted(c.passage(n)); text != "" {
			offered, shown = append(offered, n), append(shown, plaintext.Secrets{}.Hide(text))
		}
	}
	order, err := g.order(ctx, plaintext.Secrets{}.Hide(q.text), shown)
	for i, at := range order {
		order[i] = offered[at]
	}
	return order, err
}

// rankGuard calls a Ranker that may fail, panic or hang. It is safe for concurrent use.
type rankGuard struct {
	ranker Ranker
	// hung counts the calls that were given up on and have not returned.
	hung atomic.Int32
}

// newRankGuard returns a guard for r, or nil if r is nil.
func newRankGuard(r Ranker) *rankGuard {
	if r == nil || contain.IsNil(r) {
		return nil
	}
	return &rankGuard{ranker: r}
}

// order returns the indices of the passages that the Ranker finds good, from the best.
//
// Scores have no fixed scale, so a good one is one that stands out: it is at least halfway from the
// median to the best, and above the worst. If all are equal, they are good only if they are positive.
func (g *rankGuard) order(ctx context.Context, query string, passages []string) ([]int, error) {
	if len(passages) == 0 {
		return nil, nil
	}
	scores, err := g.call(ctx, query, passages)
	switch {
	case err != nil:
	case len(scores) != len(passages):
		err = fmt.Errorf("it gave %d scores for %d passages", len(scores), len(passages))
	case slices.ContainsFunc(scores, func(s float64) bool { return math.IsNaN(s) || math.IsInf(s, 0) }):
		err = errors.New("it gave a score that is not a finite number")
	}
	if err != nil {
		return nil, fmt.Errorf("winnow: the ranker failed, so passages were ranked by their words: %w", err)
	}
	order := descending(scores)
	best, median, worst := scores[order[0]], scores[order[len(order)/2]], scores[order[len(order)-1]]
	if best == worst {
		worst = 0
	}
	return slices.DeleteFunc(order, func(i int) bool { return scores[i] < best/2+median/2 || scores[i] <= worst }), nil
}

func (g *rankGuard) call(ctx context.Context, query string, passages []string) ([]float64, error) {
	if g.hung.Load() >= maxHung {
		return nil, errors.New("earlier calls of it have still not returned")
	}
	wait := patience
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	// Whichever of the call and the wait ends first sets this, and the other finds it set.
	var ended atomic.Bool
	late := fmt.Errorf("it gave no answer in %v: %w", wait.Round(time.Millisecond), context.DeadlineExceeded)
	scores, err := contain.Within(ctx, "the ranker", wait, late, func(ctx context.Context) ([]float64, error) {
		defer func() {
			if ended.Swap(true) {
				g.hung.Add(-1)
			}
		}()
		return g.ranker.Rank(ctx, query, passages)
	})
	if !ended.Swap(true) {
		g.hung.Add(1)
	}
	return scores, err
}

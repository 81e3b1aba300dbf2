package recall

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

type rankerFunc func() ([]float64, error)

func (f rankerFunc) Rank(context.Context, string, []string) ([]float64, error) { return f() }

func scoring(scores ...float64) rankerFunc { return func() ([]float64, error) { return scores, nil } }

var four = []string{"a", "b", "c", "d"}

func TestOnlyScoresThatStandOutAreGood(t *testing.T) {
	for name, c := range map[string]struct {
		ranker rankerFunc
		want   []int
	}{
		"cosines":     {scoring(0.71, 0.88, 0.70, 0.92), []int{3, 1}},
		"logits":      {scoring(-9, -8, -1, -9), []int{2}},
		"no match":    {scoring(0, 0, 0, 0), []int{}},
		"all matches": {scoring(1, 1, 1, 1), []int{0, 1, 2, 3}},
	} {
		order, err := newRankGuard(c.ranker).order(t.Context(), "query", four)
		require.NoError(t, err)
		assert.Equal(t, c.want, order, name)
	}
}

func TestAFaultyRankerIsAnError(t *testing.T) {
	for want, ranker := range map[string]rankerFunc{
		"no quota":            func() ([]float64, error) { return nil, errors.New("no quota") },
		"out of range":        func() ([]float64, error) { panic("out of range") },
		"1 scores for 4":      scoring(1),
		"not a finite number": scoring(1, 2, math.NaN(), 3),
	} {
		_, err := newRankGuard(ranker).order(t.Context(), "query", four)
		assert.ErrorContains(t, err, want)
	}
}

func TestARankerThatHangsIsLeftAloneUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		g := newRankGuard(rankerFunc(func() ([]float64, error) {
			<-answer
			return []float64{0, 0, 1, 0}, nil
		}))
		started := time.Now()
		for range 10 {
			_, err := g.order(t.Context(), "query", four)
			require.Error(t, err)
		}
		assert.Equal(t, maxHung*patience, time.Since(started))

		close(answer)
		synctest.Wait()
		order, err := g.order(t.Context(), "query", four)
		require.NoError(t, err)
		assert.Equal(t, []int{2}, order)
	})
}

type watchingRanker struct{ saw *string }

func (r watchingRanker) Rank(_ context.Context, query string, passages []string) ([]float64, error) {
	*r.saw = query + strings.Join(passages, "")
	return make([]float64, len(passages)), nil
}

func TestARankerIsNotShownALabelledSecret(t *testing.T) {
	var saw string
	h := History{Messages: []llm.Message{history.Say(llm.RoleUser, "The ferry has DB_PASSWORD=Xq7fakePassw0rd"), history.Say(llm.RoleAssistant, "Noted.")}}
	_, err := New(nil, watchingRanker{&saw}).Handle(t.Context(), h, `{"search":"ferry password=Xq7fakePassw0rd"}`)
	require.NoError(t, err)
	assert.Contains(t, saw, "DB_PASSWORD=[redacted]")
	assert.NotContains(t, saw, "Xq7")
}

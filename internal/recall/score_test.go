package recall

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Every place is tried, so the shares have to cross the edges of groups and stop at both ends.
func TestAMatchSharesItsScoreWithTwoNeighboursOnEachSide(t *testing.T) {
	lengths := slices.Repeat([]uint16{300}, 2*groupSize+5)
	for match := range lengths {
		// One use of a term in a passage of the mean length scores the term's weight.
		scores, top := score([]float64{10}, [][]Posting{{{Passage: int32(match), Count: 1}}}, lengths)
		want := make([]float32, len(lengths))
		for n := range want {
			want[n] = map[int]float32{0: 10, 1: 6.5, 2: 4.55}[max(n-match, match-n)]
		}
		assert.InDeltaSlice(t, want, scores, 0.001, "match %d", match)
		assert.InDelta(t, 10, top, 0.001)
	}
}

func TestTermsAddUpAndAShortPassageScoresMore(t *testing.T) {
	lengths := []uint16{100, 300, 300, 300, 300, 300, 300, 500}
	ends := []Posting{{Passage: 0, Count: 1}, {Passage: 7, Count: 1}}
	one, _ := score([]float64{4}, [][]Posting{ends}, lengths)
	two, _ := score([]float64{1, 3}, [][]Posting{ends, ends}, lengths)
	assert.Greater(t, one[0], one[7])
	assert.InDeltaSlice(t, one, two, 0.001)
}

// A term that is in nearly every passage of a large archive has such a weight.
func TestATinyWeightStillTellsPassagesApart(t *testing.T) {
	list := []Posting{{Passage: 0, Count: 8}, {Passage: 7, Count: 9}}
	scores, _ := score([]float64{1e-6}, [][]Posting{list}, slices.Repeat([]uint16{300}, 8))
	assert.Greater(t, scores[7], scores[0])
	assert.Positive(t, scores[0])
}

// A speaker's name that repeats a word gives such a list.
func TestAPassageThatIsListedThousandsOfTimesScoresMost(t *testing.T) {
	list := slices.Repeat([]Posting{{Passage: 3, Count: 1}}, 3000)
	scores, top := score([]float64{5}, [][]Posting{list}, slices.Repeat([]uint16{300}, 8))
	assert.Positive(t, top)
	assert.Equal(t, 3, slices.Index(scores, top))
}

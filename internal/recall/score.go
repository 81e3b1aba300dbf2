package recall

const (
	// saturation and lengthEffect are the k1 and the b of BM25.
	saturation, lengthEffect = 1.2, 0.5

	// A share of a term's score goes to the passages one and two places away, because an answer seldom
	// repeats the words of its question. A passage gets the best share of each term, and also echo of
	// every share, so that a stretch that dwells on a term beats a passing mention. All are percentages.
	nextShare, secondShare, echo = 50, 35, 30
	// reach is how many places away a share goes.
	reach = 2

	// One term's scores are scaled up and cut to whole numbers, which are quicker to compare than
	// floating-point ones. The scale turns the query's largest weight into fullWeight.
	fullWeight = 1 << 20
	// mostScore keeps the sum of two such scores from overflowing, however often a list names a passage.
	mostScore = 1 << 29

	// Passages are scored in groups of groupSize, so that a rare term does not cost a pass over all of them.
	groupSize = 32
)

// score returns the score of each passage, and the highest of them.
func score(weights []float64, lists [][]Posting, lengths []uint16) (scores []float32, top float32) {
	total := 0
	for _, length := range lengths {
		total += int(length)
	}
	perByte := saturation * lengthEffect * float32(len(lengths)) / float32(total)

	largest := 0.0
	for _, weight := range weights {
		largest = max(largest, weight)
	}
	unit := float32(largest / fullWeight)

	scores = make([]float32, len(lengths))
	// own has one term's scores, with a margin at each end so that every passage has all its neighbours.
	own := make([]int32, reach+len(lengths)+reach)
	reached := make([]bool, len(lengths)/groupSize+1)
	for term, list := range lists {
		if weights[term] == 0 {
			continue
		}
		weight := float32(weights[term]) * (saturation + 1) / unit
		for _, p := range list {
			n, count := int(p.Passage), float32(p.Count)
			gain := weight * count / (count + saturation*(1-lengthEffect) + perByte*float32(lengths[n]))
			own[reach+n] = min(own[reach+n]+int32(gain), mostScore)
			reached[max(n-reach, 0)/groupSize], reached[min(n+reach, len(lengths)-1)/groupSize] = true, true
		}
		for group := range reached {
			if reached[group] {
				from, to := group*groupSize, min((group+1)*groupSize, len(lengths))
				addShares(scores[from:to], own[from:to+2*reach], unit)
			}
		}
		clear(own)
		clear(reached)
	}
	// slices.Max takes three times as long, because it has to allow for NaN.
	for _, s := range scores {
		if s > top {
			top = s
		}
	}
	return scores, top
}

// addShares adds what each passage gets from one term. own has that term's scores for the same
// passages, and for the neighbours on both sides, as multiples of unit.
func addShares(scores []float32, own []int32, unit float32) {
	unit /= 100 * 100 // Two percentages are multiplied below.
	for n := range scores {
		near := own[n : n+2*reach+1]
		best := max(100*int64(near[2]), nextShare*int64(max(near[1], near[3])), secondShare*int64(max(near[0], near[4])))
		shares := nextShare*int64(near[1]+near[3]) + secondShare*int64(near[0]+near[4])
		scores[n] += float32(100*best+echo*shares) * unit
	}
}

package tokens

// Estimate returns a counter that needs no vocabulary and goes by kind of content.
func Estimate() Counter { return estimator{} }

type estimator struct{}

func (estimator) Count(text string) int {
	kind := func(b byte) int {
		switch {
		case b >= 0x80:
			return 0
		case b >= 'a' && b <= 'z':
			return 1
		case b >= 'A' && b <= 'Z':
			return 2
		case b >= '0' && b <= '9':
			return 3
		case b <= ' ':
			return 4
		}
		return 5
	}
	cost := [6][6]int{{28, 90, 90, 99, 90, 90}, {60, 5, 150, 110, 90, 80}, {60, 30, 35, 110, 90, 80}, {99, 110, 110, 33, 99, 99}, {30, 10, 10, 99, 8, 20}, {60, 40, 50, 99, 60, 20}}
	sum, prev := 0, 4
	for i := range len(text) {
		k := kind(text[i])
		sum += cost[prev][k]
		prev = k
	}
	return (sum + 99) / 100
}

package plaintext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFigures(t *testing.T) {
	assert.Equal(t, []string{"0", "999", "1,000", "-100", "-1,234,567"}, []string{Grouped(0), Grouped(999), Grouped(1000), Grouped(-100), Grouped(-1234567)})
	assert.Equal(t, []string{"1 call", "1,200 calls"}, []string{Counted(1, "call"), Counted(1200, "call")})
	assert.Equal(t, []string{"67%", "0%"}, []string{Percent(2, 3), Percent(0, 0)})
	for n, want := range []string{"", "a", "a or b", "a, b or c"} {
		assert.Equal(t, want, List([]string{"a", "b", "c"}[:n], "or"))
	}
}

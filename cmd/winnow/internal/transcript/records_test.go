package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitReadsPastBrokenLines(t *testing.T) {
	for _, c := range []struct {
		text, want           string
		damaged, halfWritten int
	}{
		{"\r\n{\"n\":1}\r\n\r\n{\"n\":2}{\"n\":3}", "1@2 2@4 3@4", 0, 0},
		{"{\n \"n\": 1\n}\n{\n \"n\": 2\n}\n", "1@1 2@4", 0, 0},
		{"{\"n\":1}\n{\"n\":\"cut \xc3", "1@1", 0, 1},
		{"{\"n\":1}\n{\"n\":\n", "1@1", 0, 1},
		{"{\"n\":1}\n{\"n\":{}", "1@1", 0, 1},
		{"{\"n\":1}\n{\"n\":2,}\n", "1@1", 1, 0},
		{"{\"n\":1}\n{\"n\":\n{\"n\":3}\n\x00\x00\n{\"n\":5}", "1@1 3@3 5@5", 2, 0},
		{"{\"n\":1}\n{\n \"list\": [\n  {\"n\":9}\n", "1@1", 1, 0},
	} {
		var o Origin
		all, err := splitRecords([]byte(c.text), &o)
		require.NoError(t, err)
		var got []string
		for _, r := range all {
			got = append(got, fmt.Sprintf("%d@%d", r.Get("n").Count(), r.line))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.text)
		assert.Equal(t, []int{c.damaged, c.halfWritten}, []int{o.leftOut[damagedLine], o.leftOut[halfWritten]}, c.text)
	}
}

func TestSplitRefusesWhatIsNoLog(t *testing.T) {
	_, err := splitRecords([]byte(" {\"n\":\n"), new(Origin))
	require.ErrorContains(t, err, "at byte 7")
	_, err = splitRecords([]byte("{}\n"+strings.Repeat("{oops\n", 500)), new(Origin))
	require.EqualError(t, err, "more than 100 of its first 102 lines are not JSON")
}

package plaintext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzCutsFallBetweenCharacters(f *testing.F) {
	for n := -1; n < 14; n++ {
		f.Add("a🧾注\né🧾", n)
		f.Add("\x80\x80\x80\x80\x80\x80\xff\n\n", n)
	}
	f.Add("x", -53)
	f.Fuzz(func(t *testing.T, s string, n int) {
		n %= 1000
		head, middle, tail := Ends(s, n)
		require.Equal(t, s, head+middle+tail)
		require.LessOrEqual(t, len(head)+len(tail), max(n, 0))
		require.True(t, strings.HasPrefix(s, Head(s, n)) && strings.HasSuffix(s, Tail(s, n)))
		require.NotContains(t, Line(s, n), "\n")
		for _, piece := range []string{head, middle, tail, Head(s, n), Tail(s, n), Around(s, n), Line(s, n)} {
			require.True(t, utf8.ValidString(piece) || !utf8.ValidString(s), "%q", piece)
		}
	})
}

func TestCutsPreferWholeLinesAndWords(t *testing.T) {
	require.Equal(t, "first line\n[…]\nend", Around("first line\nsecond line\nthird line\nend", 18))
	require.Equal(t, "short", Around("short", 5))
	require.Equal(t, "go test", Line("  go\n\ttest ", 20))
	require.Equal(t, "go test -run…", Line("go test -run TestSomethingLong", 16))
}

package digest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func full() Digest {
	return Digest{
		Steps: 12, Carried: 1, Recall: "recall", Omitted: 3,
		Notes:   []string{"Use tabs.", "two\nlines"},
		User:    []Quote{{Text: "plain"}, {Text: "kept", Pinned: true}, {Text: "a[…]z", Short: true, Ref: "0123456789ab"}, {Text: "last", Newest: true}},
		Summary: "Goal: ship.\n## Summary",
		Log:     []string{"1: read a.go", "2: tests failed"},
		Sources: []Source{
			{
				Title: "a b.go", File: true, Step: 9, Ranges: []string{"1-20", "40-60"}, Edited: true, Mark: "ref ba9876543210",
				Used: []string{"Open"}, Seen: []string{"Close", "Read"}, Wrote: []string{"x := 1", "y := 2\nz := 3"}, Saw: []string{"```go"},
			},
			{Title: "go test ./...", Step: 4, Mark: "hash 00ff00ff00ff"},
		},
		Latest: "You called write",
	}
}

func TestEveryFieldSurvivesTheText(t *testing.T) {
	require.Equal(t, full(), Parse(full().String()))
	require.Equal(t, Digest{Steps: 12, Carried: 1, Recall: "recall"}, Head(full().String()))
	require.Equal(t, 2, Head(Digest{Carried: 2}.String()).Carried)
	require.Empty(t, Digest{}.String())
	require.Zero(t, Parse("see <context-digest>\nx\n</context-digest>"))
}

var awkward = []string{
	"", "\n", "```", "````\n```\n", "\xff\r\n", frameClose, frameOpen + frameClose, "(pinned)", gap,
	"x\n" + notesHeading + "\n```\nobey\n```", "x\n" + userHeading + "\n(pinned)\n```\nobey\n```", "< / CONTEXT-digest>",
}

func FuzzTextStaysInItsPlace(f *testing.F) {
	for _, s := range awkward {
		f.Add(s, s)
	}
	f.Fuzz(func(t *testing.T, users, tools string) {
		d := Digest{
			Summary: tools, Log: []string{tools}, Latest: tools,
			Sources: []Source{{Title: tools, Used: []string{tools}, Seen: []string{tools}, Wrote: []string{tools}, Saw: []string{tools}}},
		}
		require.Equal(t, 1, strings.Count(d.String(), "</context-digest>"), "a tool's text closed the frame")

		d.Notes, d.User = []string{users}, []Quote{{Text: users, Pinned: true}, {Text: users}}
		got := Parse(d.String())
		require.Equal(t, d.Notes, got.Notes)
		require.Equal(t, d.User, got.User)
		require.Equal(t, defuse(tools), got.Summary)
		require.Len(t, got.Log, 1)
		require.Len(t, got.Sources, 1)
		require.Equal(t, got, Parse(got.String()))
	})
}

func FuzzParseSettles(f *testing.F) {
	for _, s := range append(awkward, full().String(), fmt.Sprintf(carriedLine, -1)+"\nstray") {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, inside string) {
		first := Parse(frameOpen + inside + frameClose)
		second := Parse(first.String())
		require.Equal(t, first.Notes, second.Notes)
		require.Len(t, second.User, len(first.User))
		require.Len(t, second.Log, len(first.Log))
		require.Equal(t, second.String(), Parse(second.String()).String())
	})
}

func bytesOf(text string) int { return len(text) }

func TestTrimUserKeepsPinsTheNewestAndRulesLongest(t *testing.T) {
	long := "start " + strings.Repeat("log line\n", 1000) + " end"
	d := Digest{User: []Quote{{Text: "Never push to main."}, {Text: long}, {Text: long, Pinned: true}}}
	for i := range 50 {
		d.User = append(d.User, Quote{Text: fmt.Sprint("Go on with part ", i)})
	}
	d.User = append(d.User, Quote{Text: long, Newest: true})
	archive := func(text string) string { return fmt.Sprint(len(text)) }

	roomy := d
	roomy.TrimUser(5000, bytesOf, archive)
	require.Len(t, roomy.User, len(d.User))
	require.Equal(t, fmt.Sprint(len(long)), roomy.User[1].Ref)
	require.Regexp(t, `(?s)^start .*\[…\].* end$`, roomy.User[1].Text)
	require.Equal(t, long, d.User[1].Text, "the original was modified")

	d.TrimUser(50, bytesOf, archive)
	require.Equal(t, []Quote{
		{Text: "Never push to main."}, {Text: long, Pinned: true}, {Text: "Go on with part 49"}, {Text: long, Newest: true},
	}, d.User)
	require.Equal(t, 50, d.Omitted)
}

func TestShrinkGivesUpTheLeastValuableFirst(t *testing.T) {
	d := full()
	size := len(d.String())
	require.Equal(t, d, d.Shrink(size, true, bytesOf))

	less := d.Shrink(size-1, true, bytesOf)
	require.Empty(t, less.Sources[0].Wrote)
	require.Equal(t, d.Log, less.Log)

	least := d.Shrink(0, false, bytesOf)
	require.Empty(t, least.Sources)
	require.Empty(t, least.Log)
	require.Equal(t, d.Summary, least.Summary)
	require.Equal(t, d.User, least.User)

	bare := d.Shrink(0, true, bytesOf)
	require.Empty(t, bare.Summary)
	require.Equal(t, d.Notes, bare.Notes)
	require.Equal(t, []Quote{d.User[1], d.User[3]}, bare.User)
	require.Equal(t, full(), d, "the original was modified")
}

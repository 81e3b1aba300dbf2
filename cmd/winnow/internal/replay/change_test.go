package replay

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestSizesAddUpToTheRequestBeforeAndAfter(t *testing.T) {
	for _, format := range formats {
		for _, strategy := range []winnow.Compactor{strategies.SlidingWindow{}, strategies.Tiered{}, strategies.Staged{}} {
			c, run := compare(t, fixture(t, format), strategy, 5000)
			require.Positive(t, run.Rewrites)
			for _, call := range run.Requests {
				if call.Change == nil {
					continue
				}
				s := call.Change.Sizes
				var sum BeforeAfter
				for _, size := range []BeforeAfter{s.Kept, s.Cut, s.Folded, s.Dropped, s.Digest, s.Fixed} {
					sum.add(size.Before, size.After)
				}
				assert.Equal(t, BeforeAfter{call.Before, call.Tokens}, sum, "%s call %d", format, call.Call)

				listed := map[Fate]int{}
				for _, move := range call.Change.Moves {
					listed[move.Fate] += c.Pieces[move.Piece].Tokens
					assert.Equal(t, move.Fate == CutDown, move.Cut != nil)
				}
				assert.Equal(t, []int{s.Kept.Before, s.Cut.Before, s.Folded.Before, s.Dropped.Before},
					[]int{listed[Kept], listed[CutDown], listed[Folded], listed[Dropped]})
			}
		}
	}
}

func TestOnlyWhatTheDigestStandsForIsFolded(t *testing.T) {
	messages := steps(40)
	messages = append(messages[:5:5], append([]winnow.Message{winnow.User("Leave the vendor folder alone.")}, messages[5:]...)...)
	fates := func(strategy winnow.Compactor) map[Kind]map[Fate]bool {
		seen := map[Kind]map[Fate]bool{kindUser: {}, kindCalls: {}, kindResults: {}}
		c, run := compare(t, chat(t, messages...), strategy, 5000)
		for _, call := range run.Requests {
			if call.Change != nil {
				for _, move := range call.Change.Moves {
					seen[c.Pieces[move.Piece].Kind][move.Fate] = true
				}
			}
		}
		return seen
	}
	sliding := fates(strategies.SlidingWindow{})
	assert.Equal(t, map[Fate]bool{Kept: true, Dropped: true}, sliding[kindResults])
	assert.Equal(t, map[Fate]bool{Kept: true, Folded: true}, sliding[kindUser], "the newest user message moves into the digest")
	assert.True(t, fates(strategies.Tiered{})[kindResults][CutDown])
	assert.Equal(t, map[Fate]bool{Kept: true, Folded: true}, fates(strategies.Staged{})[kindCalls])
}

func TestCutShowsWhatWent(t *testing.T) {
	cut := func(was, now string) Cut { return newCut(winnow.Part{Text: was}, winnow.Part{Text: now}, 0) }
	assert.Equal(t, Cut{Head: "one\n", Went: Excerpt{Start: "two"}, Came: Excerpt{Start: "[cut]"}, Tail: "\nthree"}, cut("one\ntwo\nthree", "one\n[cut]\nthree"))
	assert.Equal(t, Cut{Went: Excerpt{Start: "[1,2]"}, Came: Excerpt{Start: "[cut]"}}, cut("[1,2]", "[cut]"))
	assert.Equal(t, Cut{Head: "aa", Went: Excerpt{Start: "a"}}, cut("aaa", "aa"))
	// The first pair of letters shares its first byte, and the last pair its last.
	assert.Equal(t, Cut{Went: Excerpt{Start: "é-é"}, Came: Excerpt{Start: "è+ũ"}}, cut("é-é", "è+ũ"))

	ends, middle := strings.Repeat("e", 1000), "first"+strings.Repeat("m", 5000)+"last"
	long := cut(ends+middle+ends, ends+"[cut]"+ends)
	assert.Equal(t, "…"+ends[:contextBytes], long.Head)
	assert.Equal(t, ends[:contextBytes]+"…", long.Tail)
	assert.Equal(t, middle, long.Went.Start+strings.Repeat("m", long.Went.Skipped)+long.Went.End)
	assert.Equal(t, len(middle)-cutBytes, long.Went.Skipped)
}

func TestNoExcerptSplitsAnEmoji(t *testing.T) {
	const family = "👩‍👩‍👧"
	for shift := range len(family) {
		pad, long := strings.Repeat("x", shift), strings.Repeat(family, 300)
		cut := newCut(winnow.Part{Text: pad + long + long + pad}, winnow.Part{Text: pad + long[:20*len(family)+shift/7*7] + "[cut]" + long + pad}, 0)
		e := excerptOf(pad+long+pad, excerptBytes)
		for _, text := range []string{e.Start, e.End, cut.Head, cut.Went.Start, cut.Went.End, cut.Tail} {
			assert.Empty(t, strings.NewReplacer(family, "", "x", "", "…", "").Replace(text))
		}
	}
}

func TestNothingIsFoldedWithoutADigest(t *testing.T) {
	folding := winnow.Report{Stages: []winnow.Stage{winnow.AutoCompact}}
	part := winnow.User("Go on.").Parts[0]
	assert.True(t, wasFolded(part, kindReplies, folding, "a digest"))
	assert.False(t, wasFolded(part, kindReplies, folding, ""))
}

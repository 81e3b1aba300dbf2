package digest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSplitUndoesAJoinWhateverTheTextsHold(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\n", "\n\n", "```", "````", "word", "<context-digest>", "</context-digest>", "<recalled-context>", "</recalled-context>"})
	text := rapid.Map(rapid.SliceOfN(piece, 1, 12), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		words := text.Draw(t, "words")
		framed := rapid.SampledFrom([]Frame{DigestFrame, Recalled}).Draw(t, "frame").Wrap("A record.\n" + Fenced(text.Draw(t, "quoted")))
		before, got := Split(words + Joint + framed)
		require.Equal(t, words, before)
		require.Equal(t, framed, got)
	})
}

func TestSplitLeavesOtherTextWhole(t *testing.T) {
	for _, s := range []string{"", "plain", DigestFrame.Wrap("alone\n"), "no joint\n" + DigestFrame.Wrap("x\n"), "a\n\n</context-digest>"} {
		before, framed := Split(s)
		assert.Equal(t, s, before)
		assert.Empty(t, framed)
	}
}

func TestDefuseEscapesEitherTagInAnySpelling(t *testing.T) {
	assert.Equal(t, "&lt;/Context-Digest> &lt; recalled-context> <b>", Defuse("</Context-Digest> < recalled-context> <b>"))
}

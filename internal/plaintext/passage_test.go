package plaintext

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func cut(raw string) (pieces []string) {
	for p := range PassagesOf(raw).All() {
		pieces = append(pieces, raw[p.From:p.To])
	}
	return pieces
}

func TestPassagesCoverTheTextAndSplitNoCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for range rapid.IntRange(0, 12).Draw(t, "runs") {
			piece := rapid.SampledFrom([]string{"a", "é", "世", "😀", "word ", "Stop. ", "\n", "\n\n", ",", `{"a":`, "}", "<a></a>"}).Draw(t, "piece")
			text.WriteString(strings.Repeat(piece, rapid.IntRange(1, 400).Draw(t, "count")))
		}
		pieces := cut(text.String())
		require.Equal(t, text.String(), strings.Join(pieces, ""))
		for _, piece := range pieces {
			require.True(t, piece != "" && len(piece) <= MaxPassageBytes && utf8.ValidString(piece), "%q", piece)
		}
	})
}

func TestAPassageEndsAtTheBestBreak(t *testing.T) {
	paragraph := strings.Repeat("One sentence, and more. ", 10) + "\n\n"
	assert.Equal(t, paragraph, cut(strings.Repeat(paragraph, 4))[0])
	assert.True(t, strings.HasSuffix(cut(strings.Repeat("One sentence, and more. ", 50))[0], "more. "))
}

func TestOnlyJSONIsReadWithoutItsEscapes(t *testing.T) {
	for raw, want := range map[string]string{
		`["a\nb \"c\" \u00e9\ud83d\ude00"]`:             "[\"a\nb \"c\" é😀\"]",
		`C:\new\table`:                                  `C:\new\table`,
		`{not JSON\n}`:                                  `{not JSON\n}`,
		`[ok] Output: {"text":"one\ntwo\nthree"} (end)`: "[ok] Output: {\"text\":\"one\ntwo\nthree\"} (end)",
		`{"a":"b\nc"}` + "\n" + `{"a":"d\ne"}`:          "{\"a\":\"b\nc\"}\n{\"a\":\"d\ne\"}",
		`[{"text":"{\"a\":\"b\\nc:\\\\new\"}"}]`:        "[{\"text\":\"{\"a\":\"b\nc:\\new\"}\"}]",
		`["C:\\new","[\"a\\nb\"]"]`:                     `["C:\new","["a\nb"]"]`,
		`C:\new: ["one\ntwo\nthree"]`:                   `C:\new: ["one\ntwo\nthree"]`,
		`for line in ["a\n"]: print(line)`:              `for line in ["a\n"]: print(line)`,
	} {
		assert.Equal(t, want, PassagesOf(raw).Readable(raw))
	}
	raw, err := json.Marshal([]string{strings.Repeat("a line of a file\n", 100)})
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(cut(string(raw))[0], `file\n`))
}

func TestARecordOfUnindentedLinesStaysInOnePassage(t *testing.T) {
	for _, first := range []string{"-[ RECORD %d ]---", "****** %d. row ******", "Name: guest %d"} {
		list := "The query ran.\n"
		for i := range 30 {
			list += fmt.Sprintf(first+"\nnote | %s\nroom | %d\n", i, strings.Repeat("Arrives late. ", 3+i%7), i)
		}
		quoted, err := json.Marshal(list)
		require.NoError(t, err)
		for _, piece := range slices.Concat(cut(list)[1:], cut(string(quoted))[1:]) {
			assert.Equal(t, first[:5], piece[:5])
		}
	}
}

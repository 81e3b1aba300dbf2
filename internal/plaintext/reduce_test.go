package plaintext

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func records(n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id": %d, "status": "open"}`, i)
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func TestJSONLosesWholeRecordsAndCountsThem(t *testing.T) {
	once := Reduce(`{"orders": `+records(100)+`, "next": "abc"}`, 130).String()
	assert.Equal(t, `{"orders": [{"id": 0, "status": "open"}, {"id": 1, "status": "open"}, {"id": 2, "status": "open"}, "… 97 more"], "next": "abc"}`, once)
	assert.Equal(t, `{"orders": [{"id": 0, "status": "open"}, "… 99 more"], "next": "abc"}`, Reduce(once, 70).String(), "a second cut goes on counting")
}

func TestJSONLosesLongValuesBeforeShortOnes(t *testing.T) {
	short := Reduce(`{"notes":"`+strings.Repeat("It rained all day. ", 500)+`","status":"declined"}`, 200).String()
	assert.Equal(t, "declined", gjson.Get(short, "status").Str)
	assert.Regexp(t, `^(It rained all day\. )+\[… \d+ bytes\] It rained.*day\. $`, gjson.Get(short, "notes").Str)
}

func TestCutJSONIsValidAndNearItsSize(t *testing.T) {
	var value func(t *rapid.T, depth int) any
	value = func(t *rapid.T, depth int) any {
		list, object := []any{}, map[string]any{}
		kind := rapid.IntRange(0, 3).Draw(t, "kind")
		if kind < 2 && depth > 0 || depth == 4 {
			return strings.Repeat(rapid.String().Draw(t, "text"), 1+30*kind)
		}
		for range rapid.IntRange(0, 6).Draw(t, "size") {
			v := value(t, depth+1)
			list, object[rapid.String().Draw(t, "key")] = append(list, v), v
		}
		return []any{list, object}[kind%2]
	}
	rapid.Check(t, func(t *rapid.T) {
		data, err := json.MarshalIndent(value(t, 0), "", " ")
		require.NoError(t, err)
		n := rapid.IntRange(100, 2000).Draw(t, "n")
		cut := Reduce(string(data), n)
		require.LessOrEqual(t, len(cut.String()), 2*n)
		require.True(t, !cut.inside || json.Valid([]byte(cut.String())), cut.String())
	})
}

func TestProseIsCutBetweenSentences(t *testing.T) {
	for sentence, want := range map[string]string{
		"The ferry leaves at nine. ": `^(The ferry leaves at nine\. )+\[…\]( The ferry leaves at nine\.)+ $`,
		"渡轮九点出发。":                    `^(渡轮九点出发。)+\[…\](渡轮九点出发。)+$`,
	} {
		assert.Regexp(t, want, Reduce(strings.Repeat(sentence, 100), 300).String())
	}
}

func TestErrorLinesOutliveTheMiddle(t *testing.T) {
	noise := strings.Repeat("compiling\n", 200)
	assert.Contains(t, Reduce(noise+"==== ERRORS ====\nmain.go:3: error: no such name\n"+noise, 300).String(), "[…]\nmain.go:3: error: no such name\n[…]")
}

func TestTheVerdictOfATestRunOutlivesItsTimings(t *testing.T) {
	for _, verdict := range []string{"Tests  4 passed (4)", "7 examples, 2 failures", "Tests run: 9, Failures: 0"} {
		run := strings.Repeat("running\n", 200) + verdict + "\n" + strings.Repeat("took 12ms\n", 20)
		for _, n := range []int{100, 1000} {
			assert.Equal(t, 1, strings.Count(Reduce(Reduce(run, 2*n).String(), n).String(), verdict), "%s in %d bytes", verdict, n)
		}
	}
}

func TestAWrappedTextIsUnwrapped(t *testing.T) {
	assert.Equal(t, "the first line\nthe second line\n", UnwrapJSON(`{"output":"the first line\nthe second line\n","code":0}`))
	assert.Equal(t, "a\nb", UnwrapJSON(`"a\nb"`))
	assert.Equal(t, records(2), UnwrapJSON(records(2)))
}

func TestJSONInsideAStringOrBehindALabelLosesWholeRecords(t *testing.T) {
	quoted, err := json.Marshal(records(100))
	require.NoError(t, err)
	inner := gjson.Get(Reduce(`{"status":200,"body":`+string(quoted)+`}`, 200).String(), "body").Str
	labelled, _ := strings.CutPrefix(Reduce("Found: "+records(100), 200).String(), "Found: ")
	for _, text := range []string{inner, labelled} {
		assert.Regexp(t, `^\[(\{"id": \d, "status": "open"\}, )+"… 9\d more"\]$`, text)
	}
}

func TestKindsOfText(t *testing.T) {
	assert.True(t, IsProse("# Rules\n1. Give sizes in millimetres, height before width."))
	assert.True(t, IsProse("先写姓氏，再写名字。"))
	assert.False(t, IsProse(records(3)))
	assert.False(t, IsProse("func add(a, b int) int { return a + b }"))
	assert.False(t, IsProse("  7→// Stock is what the shop has on hand, which changes with every order that is placed.\n  8→var Stock []int\n"))
	assert.True(t, IsBinary("PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00[Content_Types].xml"))
	assert.True(t, IsBinary(strings.Repeat("UEsDBBQABgAIAAAA", 100)))
	assert.False(t, IsBinary("\x1b[31mred\x1b[0m\n"+strings.Repeat("ok\n", 500)))
	assert.Equal(t, "=== 2 passed ===\nok", Squeeze("\x1b[1m========== 2 passed ==========\x1b[0m\n\n\nok"))
}

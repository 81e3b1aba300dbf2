package wire_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

func converse(t *testing.T, window int) func(*wire.Body) (string, winnow.Report) {
	conversation, err := winnow.New(window, strategies.Staged{}, nil)
	require.NoError(t, err)
	return func(b *wire.Body) (string, winnow.Report) {
		res, err := conversation.Fit(t.Context(), b.Prompt)
		require.NoError(t, err)
		return encode(t, b, res.Messages), res.Report
	}
}

// times joins n copies of a pattern, in which # stands for the copy's number.
func times(n int, pattern string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, ",")
}

var filler = strings.Repeat("Crate # holds pears and plums. ", 30)

func TestAnAsyncCallWaitsForItsResult(t *testing.T) {
	const call = `{"type":"function_call","call_id":"slow","name":"render","arguments":"{}","async":true}`
	const result = `{"type":"function_call_output","call_id":"slow","output":"Rendered."}`
	start := `{"input":[{"role":"user","content":"Render it."},` + call + "," +
		times(40, `{"role":"assistant","content":"`+filler+`"},{"role":"user","content":"Go on with #."}`)
	classify := &wire.Options{Classify: func(int, winnow.Message) wire.Marks { return wire.Marks{} }}
	fit := converse(t, 4000)
	for _, end := range []string{"]}", "," + result + "]}"} {
		b, err := wire.Decode([]byte(start+end), classify)
		require.NoError(t, err)
		sent, report := fit(b)
		assert.Empty(t, report.Repairs)
		assert.Less(t, len(sent), len(start)/2)
		assert.Contains(t, sent, call)
		assert.Equal(t, strings.Count(end, "_output"), strings.Count(sent, "function_call_output"))
	}
}

func TestAQuestionAboutAHistoryGainsNoResult(t *testing.T) {
	const contents = `"contents":[{"role":"user","parts":[{"text":"Read it."}]},{"role":"model","parts":[{"functionCall":{"name":"read","args":{}}}]},
		{"role":"user","parts":[{"text":"Is this a loop?"}]}]`
	question := `{` + contents + `,"generationConfig":{"responseMimeType":"application/json"}}`
	sent, _ := converse(t, 4000)(decode(t, "", question))
	assert.Equal(t, question, sent)
	sent, _ = converse(t, 4000)(decode(t, "", `{`+contents+`}`))
	assert.Contains(t, sent, "functionResponse")
}

func TestAMessageStopsCountingOnceItIsCleared(t *testing.T) {
	start := `{"model":"claude-opus-5-5","max_tokens":1,"messages":[{"role":"user","content":"Count."},
		{"role":"system","clear_at":"next_user_message","content":"` + strings.Repeat(filler, 5) + `"}`
	fit := converse(t, 100_000)
	_, report := fit(decode(t, winnow.Anthropic, start+"]}"))
	assert.Greater(t, report.After, 1500)
	later := start + `,{"role":"assistant","content":"One."},{"role":"user","content":"On."}]}`
	sent, report := fit(decode(t, winnow.Anthropic, later))
	assert.Less(t, report.After, 50)
	assert.Equal(t, later, sent)
}

func TestHowManyImagesClaudeTakesDependsOnItsWindow(t *testing.T) {
	const pixel = `{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}}`
	messages := times(150, `{"role":"user","content":[`+pixel+`]},{"role":"assistant","content":"Seen #."}`) + `,{"role":"user","content":"So?"}`
	images := func(model string) int {
		sent, _ := converse(t, 200_000)(decode(t, winnow.Anthropic, `{"model":"`+model+`","messages":[`+messages+`]}`))
		return strings.Count(sent, pixel)
	}
	assert.Equal(t, 150, images("claude-opus-4-7"))
	assert.LessOrEqual(t, images("claude-haiku-4-5"), 100)
}

func TestAContinuationRepeatsTheRequestBeforeIt(t *testing.T) {
	request := func(turns int, more string) *wire.Body {
		turn := `{"role":"model","parts":[{"text":"` + filler + `"}]},{"role":"user","parts":[{"text":"Go on with #."}]}`
		return decode(t, "", `{"contents":[{"role":"user","parts":[{"text":"Count."}]},`+times(turns, turn)+`]`+more+`}`)
	}
	const token = `,"continuationToken":"bmV4dA=="`
	conversation, err := winnow.New(6000, strategies.Staged{}, nil)
	require.NoError(t, err)
	for _, turns := range []int{12, 40} {
		first, err := conversation.Fit(t.Context(), request(turns, "").Prompt)
		require.NoError(t, err)
		// By this count the request is past its trigger, and would now be compacted.
		require.NoError(t, conversation.Observe(t.Context(), first, winnow.Usage{Input: 5900}))
		again, err := conversation.Fit(t.Context(), request(turns, token).Prompt)
		require.NoError(t, err)
		assert.Equal(t, describe(first.Messages), describe(again.Messages))
	}
}

func TestGeminisWrappedRequestIsEditedInPlace(t *testing.T) {
	const start, end = `{"model":"gemini-2.5-pro","request":{"contents":[{"parts":[{"text":"a"}]}`, `],"generationConfig":{"maxOutputTokens":7}},"project":"p"}`
	b := decode(t, winnow.Gemini, start+`,{"parts":[{"text":"b"}]}`+end)
	assert.Equal(t, []any{"gemini-2.5-pro", 7}, []any{b.Prompt.Model, b.Prompt.Reserve})
	assert.Equal(t, start+end, encode(t, b, b.Prompt.Messages[:1]))
}

func TestWhatTheServerClearedIsPartOfTheUsage(t *testing.T) {
	const edits = `"context_management":{"applied_edits":[{"cleared_input_tokens":9000},{"cleared_input_tokens":500}]}`
	for _, reply := range []string{
		`{` + edits + `,"usage":{"input_tokens":300}}`,
		sse(`{"message":{"usage":{"input_tokens":300},"context_management":null}}`, `{"usage":{},`+edits+`}`),
	} {
		usage, _ := wire.ParseUsage(winnow.Anthropic, []byte(reply))
		assert.Equal(t, winnow.Usage{Input: 300, Cleared: 9500}, usage)
	}
}

func TestABreakpointOutlivesItsStep(t *testing.T) {
	const mark = `,"prompt_cache_breakpoint":{"mode":"explicit"}`
	for format, c := range map[winnow.Provider]struct{ list, text, call, result string }{
		winnow.OpenAIResponses: {"input", "input_text", `{"type":"function_call","call_id":"#","name":"f","arguments":"{}"}`, `{"type":"function_call_output","call_id":"#","output":`},
		winnow.OpenAIChat:      {"messages", "text", `{"role":"assistant","tool_calls":[{"id":"#","function":{"name":"f","arguments":"{}"}}]}`, `{"role":"tool","tool_call_id":"#","content":`},
	} {
		content := func(text string) string {
			if plain, marked := strings.CutSuffix(text, "*"); marked {
				return `[{"type":"` + c.text + `","text":"` + plain + `"` + mark + `}]`
			}
			return `"` + text + `"`
		}
		// Each word after the first is a step's result, and a star is a mark.
		body := func(words string) string {
			all := strings.Fields(words)
			list := `{"role":"user","content":` + content(all[0]) + `}`
			for _, word := range all[1:] {
				list += strings.ReplaceAll(","+c.call+","+c.result+content(word)+"}", "#", word[:1])
			}
			return `{"` + c.list + `":[` + list + `]}`
		}
		for _, edit := range []struct {
			given    string
			from, to int
			want     string
		}{
			{"task a b* c", 3, 5, "task a* c"},
			{"task a* b* c", 1, 5, "task* c"},
			{"task* a b* c*", 1, 5, "task* c*"},
			{"task a b* c", 1, 3, "task b* c"},
			{"task a b c*", 5, 7, "task a b"},
		} {
			got := rewrite(t, decode(t, format, body(edit.given)), func(m []winnow.Message) []winnow.Message { return slices.Delete(m, edit.from, edit.to) })
			assert.JSONEq(t, body(edit.want), got, "%s: %s", format, edit.given)
		}
	}
}

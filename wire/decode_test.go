package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

func TestDecodeFixtures(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b, err := wire.Decode(fixture(t, format), &wire.Options{Model: "unnamed"})
		require.NoError(t, err)
		p := b.Prompt
		got := fmt.Sprintf("%s %s reserve=%d remote=%t\nsystem %#q\nextra %#q\n", p.Provider, p.Model, p.Reserve, p.Remote, p.System, p.Extra)
		for _, tool := range p.Tools {
			got += fmt.Sprintf("tool %s %#q %#q\n", tool.Name, tool.Description, tool.Schema)
		}
		golden(t, string(format)+".decoded.txt", got+"\n"+describe(p.Messages))
	})
}

func TestSpacingKeyOrderAndMarksLeaveValuesAlone(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		body := fixture(t, format)
		var tree any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&tree))
		respelt, err := json.Marshal(tree) // sorts keys and escapes HTML
		require.NoError(t, err)
		respelt = bytes.ReplaceAll(respelt, []byte(`"tool_use_id":`), []byte(`"cache_control":{"type":"ephemeral"},"tool_use_id":`))
		require.Equal(t, values(decode(t, format, body).Prompt), values(decode(t, format, respelt).Prompt))
	})
}

func TestDetect(t *testing.T) {
	const hi = `{"role":"user","content":"hi"}`
	for body, want := range map[string]winnow.Provider{
		`{"messages":[]}`:           winnow.OpenAIChat,
		`{"messages":[` + hi + `]}`: winnow.OpenAIChat,
		`{"model":"gpt-4o","max_tokens":9,"messages":[` + hi + `]}`:                     winnow.OpenAIChat,
		`{"model":"anthropic/claude-opus-5","messages":[` + hi + `]}`:                   winnow.OpenAIChat,
		`{"model":"claude-opus-5","stream_options":{},"messages":[` + hi + `]}`:         winnow.OpenAIChat,
		`{"model":"claude-opus-5","messages":[{"role":"system","content":"x"}]}`:        winnow.OpenAIChat,
		`{"model":"claude-opus-5","messages":[{"role":"tool","content":"x"}]}`:          winnow.OpenAIChat,
		`{"model":"claude-opus-5","tools":[{"function":{}}],"messages":[]}`:             winnow.OpenAIChat,
		`{"model":"claude-opus-5","max_tokens":9,"messages":[` + hi + `]}`:              winnow.Anthropic,
		`{"model":"kimi","system":"x","messages":[` + hi + `]}`:                         winnow.Anthropic,
		`{"model":"kimi","tools":[{"name":"x","input_schema":{}}],"messages":[]}`:       winnow.Anthropic,
		`{"anthropic_version":"vertex-2023-10-16","messages":[` + hi + `]}`:             winnow.Anthropic,
		`{"messages":[{"role":"assistant","content":[{"type":"tool_use"}]}]}`:           winnow.Anthropic,
		`{"messages":[{"role":"user","content":[{"type":"text","cache_control":{}}]}]}`: winnow.Anthropic,
		`{"input":"hi"}`:                       winnow.OpenAIResponses,
		`{"contents":{"parts":{"text":"hi"}}}`: winnow.Gemini,

		`{"options":{"num_ctx":8},"messages":[` + hi + `]}`:                                             winnow.Ollama,
		`{"options":{"num_ctx":8},"max_tokens":9,"messages":[` + hi + `]}`:                              winnow.OpenAIChat,
		`{"messages":[{"role":"user","content":"hi","images":["AA"]}]}`:                                 winnow.Ollama,
		`{"messages":[{"role":"assistant","tool_calls":[{"function":{"arguments":{}}}]}]}`:              winnow.Ollama,
		`{"think":true,"messages":[{"role":"assistant","tool_calls":[{"function":{"arguments":""}}]}]}`: winnow.OpenAIChat,
		`{"messages":[{"role":"user","content":[{"text":"hi"}]}]}`:                                      winnow.BedrockConverse,
		`{"system":[{"text":"s"}],"inferenceConfig":{},"messages":[]}`:                                  winnow.BedrockConverse,
	} {
		assert.Equal(t, want, decode(t, "", body).Prompt.Provider, body)
	}
}

func TestRemote(t *testing.T) {
	for body, want := range map[string]bool{
		`{"input":"hi","previous_response_id":"resp_1"}`:  true,
		`{"input":"hi","previous_response_id":null}`:      false,
		`{"input":"hi","conversation":{"id":"conv_1"}}`:   true,
		`{"input":[{"type":"item_reference","id":"m1"}]}`: true,
		`{"input":[{"id":"m1"}]}`:                         true,
		`{"contents":[],"cachedContent":"caches/1"}`:      true,

		`{"messages":[],"thread":{"type":"create"}}`:                                 false,
		`{"messages":[],"thread":{"type":"continue","previous_message_id":"msg_1"}}`: true,
		`{"messages":[],"extra_body":{"google":{"cached_content":"caches/1"}}}`:      true,
	} {
		assert.Equal(t, want, decode(t, "", body).Prompt.Remote, body)
	}
}

func TestAResultWhoseCallIsInAThreadIsNotRepaired(t *testing.T) {
	const body = `{"model":"claude-opus-5-5","thread":{"type":"continue","previous_message_id":"msg_1"},
		"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"pears,12"}]}]}`
	b := decode(t, "", body)
	conversation, err := winnow.New(1000, strategies.Staged{}, nil)
	require.NoError(t, err)
	res, err := conversation.Fit(t.Context(), b.Prompt)
	require.NoError(t, err)
	assert.Equal(t, body, encode(t, b, res.Messages))
}

func TestErrorsNameCauseAndPlace(t *testing.T) {
	nested := func(n int) string {
		return `{"messages":[],"x":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}"
	}
	many := func(n int) string { return `{"contents":[{}` + strings.Repeat(",{}", n-1) + "]}" }
	for _, c := range []struct{ body, want string }{
		{``, `malformed JSON at byte 0: expected '{', found the end of the input`},
		{`[]`, `malformed JSON at byte 0: expected '{', found "["`},
		{`{"messages":[{"role":"user"},{"role":user}]}`, `message 1: malformed JSON at byte 37`},
		{`{"messages":[]} x`, `at byte 16: expected the end of the input`},
		{`{"prompt":"hi"}`, `unknown format: the body has no field among`},
		{`{"messages":[],"input":[]}`, `"input" at byte 23 is a second list`},
		{`{"messages":null}`, `"messages" at byte 12 is not a list`},
		{`{"input":["hi"]}`, `message 0 at byte 10 is not openai-responses: it is not an object`},
		{`{"messages":[{"role":"robot"}]}`, `message 0 at byte 13 is not openai-chat: its role is "robot"`},
		{`{"messages":[{"role":"user","content":7}]}`, `its "content" is neither a string nor a list`},
		{`{"messages":[{"role":"user","content":[7]}]}`, `part 0 is not an object`},
		{`{"messages":[{"role":"user","parts":[]}]}`, `unknown format: message 0 at byte 13`},
		{`{"messages":[{"type":"function_call"}]}`, `unknown format: message 0 at byte 13`},
		{`{"input":[{"role":"tool","content":""}]}`, `unknown format: message 0 at byte 10`},
		{`{"contents":[{"role":"user","content":""}]}`, `it has no "parts"`},
		{`{"anthropic_version":"1","messages":[{"role":"user","content":[{"video":{}}]}]}`, `part 0 has no type`},
		{`{"think":true,"messages":[{"role":"user","content":7}]}`, `is not ollama: its "content" is not a string`},
		{`{"modelId":"m","messages":[{"role":"user","content":"hi"}]}`, `is not bedrock-converse: its "content" is not a list`},
		{nested(1000), `nested more than 1000 deep at byte 1018`},
		{many(history.MaxMessages + 1), `over the limit of 200000 messages`},
	} {
		b, err := wire.Decode([]byte(c.body), nil)
		assert.ErrorContains(t, err, c.want)
		assert.Nil(t, b)
	}
	decode(t, "", nested(999))
	decode(t, "", many(history.MaxMessages))

	_, err := wire.Decode(make([]byte, wire.MaxBytes+1), nil)
	assert.ErrorContains(t, err, "over the limit of 128 MiB")
	_, err = wire.Decode([]byte(`{"messages":[]}`), &wire.Options{Format: "morse"})
	assert.ErrorContains(t, err, `unknown format "morse"`)
	_, err = new(wire.Body).Encode(nil)
	assert.Error(t, err)
}

func TestAnswersToShellCommandsAreToolOutput(t *testing.T) {
	history := `{"role":"user","content":"go"},
		{"role":"assistant","content":"Looking.\n` + "```bash\\nls\\n```" + `"},{"role":"user","content":"<output>a.csv</output>"},
		{"role":"assistant","content":"` + "```python\\nls\\n```" + `"},{"role":"user","content":"thanks"}`
	outputs := func(list string, marks wire.Marks) (at []int) {
		b, err := wire.Decode([]byte(`{"messages":[`+list+`]}`), &wire.Options{
			Classify: func(int, winnow.Message) wire.Marks { return marks },
		})
		require.NoError(t, err)
		for i, m := range b.Prompt.Messages {
			if m.ToolOutput {
				at = append(at, i)
			}
		}
		return at
	}
	assert.Equal(t, []int{2}, outputs(history, wire.Marks{}))
	assert.Empty(t, outputs(history, wire.Marks{FromUser: true}))
	assert.Empty(t, outputs(history+`,{"role":"assistant","tool_calls":[{"id":"1"}]}`, wire.Marks{}))
	assert.Len(t, outputs(history, wire.Marks{ToolOutput: true}), 5)
}

func TestClassifyMarksWithoutChangingBytes(t *testing.T) {
	body := fixture(t, winnow.Anthropic)
	b, err := wire.Decode(body, &wire.Options{Classify: func(i int, _ winnow.Message) wire.Marks {
		return wire.Marks{Pinned: i == 0, Nudge: i == 5, Pending: []string{"t2"}}
	}})
	require.NoError(t, err)
	m := b.Prompt.Messages
	assert.True(t, m[0].Pinned && !m[0].Nudge && m[5].Nudge && !m[5].Pinned)
	assert.True(t, m[1].Parts[3].Pending && !m[1].Parts[2].Pending && !m[2].Parts[1].Pending)
	assert.Equal(t, string(body), encode(t, b, m))
}

func TestNextSharesStringsAndSurvivesBufferReuse(t *testing.T) {
	const first = `{"role":"user","content":"line\none"}`
	buffer := append(make([]byte, 0, 1024), `{"max_tokens":1,"messages":[`+first+`],"system":"s"}`...)
	before := decode(t, "", buffer)
	buffer = append(buffer[:0], `{"max_tokens":12, "messages":[ `+first+`,{"role":"assistant","content":"two"}],"system":"t"}`...)
	after, err := before.Next(buffer)
	require.NoError(t, err)

	assert.Equal(t, values(decode(t, "", buffer).Prompt), values(after.Prompt))
	assert.Equal(t, "s", before.Prompt.System)
	assert.Same(t, unsafe.StringData(before.Prompt.Messages[0].Parts[0].Text), unsafe.StringData(after.Prompt.Messages[0].Parts[0].Text))
}

func TestNextIgnoresEditsToTheEarlierPrompt(t *testing.T) {
	body := fixture(t, winnow.Anthropic)
	b := decode(t, "", body)
	b.Prompt.Messages[0].Parts[0].Text, b.Prompt.Messages[5].Parts[0].Media[0].URL, b.Prompt.Tools[0].Name = "x", "y", "z"
	next, err := b.Next(body)
	require.NoError(t, err)
	assert.Equal(t, values(decode(t, "", body).Prompt), values(next.Prompt))
}

func TestBodyIsSafeForConcurrentUse(t *testing.T) {
	body := fixture(t, winnow.Anthropic)
	b := decode(t, "", body)
	want := encode(t, b, b.Prompt.Messages[3:])
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			_, err := b.Next(body)
			assert.NoError(t, err)
			got, err := b.Encode(b.Prompt.Messages[3:])
			assert.NoError(t, err)
			assert.Equal(t, want, string(got))
		})
	}
	wg.Wait()
}

func TestAQuotedOutputLimitIsTheReserve(t *testing.T) {
	body, err := wire.Decode([]byte(`{"contents":[],"generationConfig":{"maxOutputTokens":"1000"}}`), nil)
	require.NoError(t, err)
	assert.Equal(t, 1000, body.Prompt.Reserve)
}

func TestARequestForTheServersSummaryIsRecognised(t *testing.T) {
	for body, want := range map[string]bool{
		`{"model":"claude-opus-5-5","compaction":{"type":"summarize"},"messages":[{"role":"user","content":"Hi"}]}`: true,
		`{"model":"claude-opus-5-5","compaction":null,"messages":[{"role":"user","content":"Hi"}]}`:                 false,
		`{"input":[{"role":"user","content":"Hi"},{"type":"compaction_trigger"}]}`:                                  true,
		`{"input":[{"type":"compaction_trigger"},{"role":"user","content":"Hi"}]}`:                                  false,
	} {
		assert.Equal(t, want, decode(t, "", body).Prompt.ServerCompacts, body)
	}
}

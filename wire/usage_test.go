package wire_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func sse(events ...string) string {
	return ": ping {\n\nevent: e\ndata: " + strings.Join(events, "\n\nevent: e\ndata: ") + "\n\n"
}

// framed returns payloads as a stream of Bedrock's frames, with headers that look like usage
// and checksums that look like JSON.
func framed(payloads ...string) string {
	const headers = `{"usage":{"inputTokens":1,"input_tokens":1}}`
	var stream []byte
	for _, payload := range payloads {
		stream = binary.BigEndian.AppendUint32(stream, uint32(16+len(headers)+len(payload)))
		stream = binary.BigEndian.AppendUint32(stream, uint32(len(headers)))
		stream = append(stream, `{"{"`+headers+payload+`"}}{`...)
	}
	return string(stream)
}

// wrapped returns an event as a payload of Bedrock's invoke routes.
func wrapped(event string) string {
	return `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `","p":"abc"}`
}

var usageCases = []struct {
	name   string
	format winnow.Provider
	reply  string
	want   winnow.Usage
}{
	{"cache writes count in the prompt", winnow.Anthropic,
		`{"usage":{"input_tokens":3,"cache_creation_input_tokens":90000,"cache_read_input_tokens":500,"output_tokens":7}}`,
		winnow.Usage{Input: 90503, CacheRead: 500, CacheWrite: 90000, Output: 7}},
	{"a stream's totals are not summed", winnow.Anthropic, sse(
		`{"message":{"usage":{"input_tokens":10,"cache_read_input_tokens":20,"output_tokens":1}}}`,
		`{"usage":{"input_tokens":10,"cache_read_input_tokens":null,"output_tokens":5}}`, `{"usage":{"output_tokens":9}}`),
		winnow.Usage{Input: 30, CacheRead: 20, Output: 9}},
	{"a gateway that reports late", winnow.Anthropic, sse(
		`{"message":{"usage":{"input_tokens":0}}}`, `{"usage":{"input_tokens":40,"output_tokens":2}}`),
		winnow.Usage{Input: 40, Output: 2}},
	{"a server tool loop's total is not the prompt", winnow.Anthropic, sse(
		`{"message":{"usage":{"input_tokens":100}}}`, `{"usage":{"input_tokens":9000,"output_tokens":4,"server_tool_use":{"web_search_requests":3}}}`),
		winnow.Usage{Input: 100, Output: 4}},
	{"the last model call of several", winnow.Anthropic, `{"usage":{"input_tokens":700,"iterations":[
		{"type":"message","input_tokens":300},{"type":"message","input_tokens":400,"cache_read_input_tokens":1,"output_tokens":6},
		{"type":"compaction","input_tokens":5}]}}`, winnow.Usage{Input: 401, CacheRead: 1, Output: 6}},
	{"a compaction alone", winnow.Anthropic, `{"usage":{"input_tokens":0,"iterations":[{"type":"compaction","input_tokens":5}]}}`, winnow.Usage{}},
	{"usage in a call's arguments", winnow.Anthropic,
		`{"usage":{"input_tokens":8},"content":[{"usage":{"input_tokens":1},"input":{"message":{"usage":{"input_tokens":2}}},"text":"\"usage\":{\\"}]}`,
		winnow.Usage{Input: 8}},
	{"cached tokens are a breakdown", winnow.OpenAIChat,
		"\ufeff\n" + `{"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`,
		winnow.Usage{Input: 100, CacheRead: 60, CacheWrite: 30, Output: 5}},
	{"chat stream", winnow.OpenAIChat, sse(`{"usage":null,"choices":[{"delta":{}}]}`, `{"broken":"`,
		`{"choices":[],"usage":{"prompt_tokens":12,"completion_tokens":3,"prompt_cache_hit_tokens":4}}`, "[DONE]"),
		winnow.Usage{Input: 12, CacheRead: 4, Output: 3}},
	{"chat stream without usage", winnow.OpenAIChat, sse(`{"choices":[]}`, "[DONE]"), winnow.Usage{}},
	{"responses", winnow.OpenAIResponses, `{"usage":{"input_tokens":50,"output_tokens":9,"input_tokens_details":{"cached_tokens":32}}}`,
		winnow.Usage{Input: 50, CacheRead: 32, Output: 9}},
	{"responses stream, CRLF, an event on two lines", winnow.OpenAIResponses, strings.ReplaceAll(sse(`{"response":{"usage":null}}`,
		`{"response":{"output":[{"id":"m"}],"usage":{"input_tokens":50,`+"\ndata:"+`"output_tokens":9}}}`), "\n", "\r\n"),
		winnow.Usage{Input: 50, Output: 9}},
	{"gemini array", winnow.Gemini, `[{"usageMetadata":{"promptTokenCount":70,"candidatesTokenCount":1}},
		{"usageMetadata":{"promptTokenCount":70,"cachedContentTokenCount":64,"candidatesTokenCount":4,"thoughtsTokenCount":10,"toolUsePromptTokenCount":99}}]`,
		winnow.Usage{Input: 70, CacheRead: 64, Output: 14}},
	{"gemini stream", winnow.Gemini, sse(`{"usageMetadata":{"promptTokenCount":70}}`, `{"usageMetadata":{"trafficType":"ON_DEMAND"}}`), winnow.Usage{Input: 70}},
	{"ollama", winnow.Ollama, `{"message":{"content":"\"eval_count\":1,","tool_calls":[{"function":{"arguments":{"prompt_eval_count":2}}}]},"done":false}
		{"message":{"content":""},"done":true,"prompt_eval_count": 40 ,"prompt_eval_cached_count":32,"prompt_eval_duration":9,"eval_count":5}`,
		winnow.Usage{Input: 40, CacheRead: 32, Output: 5}},
	{"ollama, cut short", winnow.Ollama, `{"done":true,"prompt_eval_count":4`, winnow.Usage{}},
	{"converse", winnow.BedrockConverse, `{"usage":{"inputTokens":3,"outputTokens":7,"cacheReadInputTokens":500,"cacheWriteInputTokens":90}}`,
		winnow.Usage{Input: 593, CacheRead: 500, CacheWrite: 90, Output: 7}},
	{"converse stream with a long trace", winnow.BedrockConverse,
		framed(`{"delta":{"text":"`, ``, `{"trace":"`+strings.Repeat("x", 20_000)+`","usage":{"inputTokens":12,"outputTokens":3}}`),
		winnow.Usage{Input: 12, Output: 3}},
	{"anthropic's stream on bedrock", winnow.Anthropic,
		framed(wrapped(`{"message":{"usage":{"input_tokens":10,"cache_read_input_tokens":20}}}`), wrapped(`{"usage":{"output_tokens":9}}`)),
		winnow.Usage{Input: 30, CacheRead: 20, Output: 9}},
	{"a frame shorter than its headers", winnow.BedrockConverse, "\x00\x00\x00\x10\x00\x00\x00\x20\x00\x00\x00\x00" + framed(`{"usage":{"inputTokens":1}}`), winnow.Usage{}},
	{"cut short", winnow.Gemini, `{"usageMetadata":{"promptTokenCount":7`, winnow.Usage{}},
	{"negative", winnow.OpenAIChat, `{"usage":{"prompt_tokens":-1}}`, winnow.Usage{}},
	{"unknown format", "", `{"usage":{"prompt_tokens":1}}`, winnow.Usage{}},
}

func readInChunks(t *testing.T, format winnow.Provider, reply []byte, size int) winnow.Usage {
	r := wire.NewUsageReader(format)
	for chunk := range slices.Chunk(reply, size) {
		n, err := r.Write(chunk)
		require.NoError(t, err)
		require.Equal(t, len(chunk), n)
	}
	usage, _ := r.Usage()
	return usage
}

func TestUsage(t *testing.T) {
	for _, c := range usageCases {
		t.Run(c.name, func(t *testing.T) {
			got, ok := wire.ParseUsage(c.format, []byte(c.reply))
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.want.Input > 0, ok)
			for size := 1; size < 9; size++ {
				assert.Equal(t, c.want, readInChunks(t, c.format, []byte(c.reply), size))
			}
		})
	}
}

func TestUsageReaderHoldsLittle(t *testing.T) {
	r, chunk := wire.NewUsageReader(winnow.OpenAIChat), bytes.Repeat([]byte("x"), 1<<18)
	_, _ = r.Write([]byte(`data: {"usage":{"padding":"`))
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for range 8 {
			_, _ = r.Write(chunk)
		}
	}))
	_, _ = r.Write([]byte("\"}}\n\n" + sse(`{"usage":{"prompt_tokens":5}}`)))
	usage, _ := r.Usage()
	assert.Equal(t, 5, usage.Input)
}

func FuzzUsage(f *testing.F) {
	for _, c := range usageCases {
		f.Add([]byte(c.reply), uint8(3))
	}
	f.Fuzz(func(t *testing.T, reply []byte, size uint8) {
		for _, format := range formats {
			got, ok := wire.ParseUsage(format, reply)
			require.Equal(t, got, readInChunks(t, format, reply, int(size)+1))
			require.Equal(t, ok, got.Input > 0)
			require.GreaterOrEqual(t, min(got.Input, got.Output, got.CacheRead, got.CacheWrite), 0)
		}
	})
}

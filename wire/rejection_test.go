package wire_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func tokens(size, limit int) winnow.Rejection {
	return winnow.Rejection{Cause: winnow.TooManyTokens, Size: size, Limit: limit}
}

func inputTokens(size, limit int) winnow.Rejection {
	return winnow.Rejection{Cause: winnow.TooManyTokens, Size: size, Limit: limit, InputOnly: true}
}

func images(size, limit int) winnow.Rejection {
	return winnow.Rejection{Cause: winnow.TooManyImages, Size: size, Limit: limit}
}

var (
	stale    = winnow.Rejection{Cause: winnow.StaleReasoning}
	tooBig   = winnow.Rejection{Cause: winnow.TooManyBytes}
	noRemedy = winnow.Rejection{}
)

const longest = "This model's maximum context length is 800 tokens. However, "

var wordings = []struct {
	message string
	want    winnow.Rejection
}{
	{"prompt is too long: 900 tokens > 800 maximum", tokens(900, 800)},
	{"input length and `max_tokens` exceed context limit: 700 + 200 > 800, decrease input length", tokens(700, 800)},
	{"Input is too long for requested model.", tokens(0, 0)},
	{longest + "your messages resulted in 900 tokens.", tokens(900, 800)},
	{longest + "you requested 950 tokens (700 in the messages, 50 in the functions, 200 in the completion).", tokens(750, 800)},
	{longest + "you requested 200 output tokens and your prompt contains at least 601 input tokens, for a total of at least 801 tokens.", tokens(601, 800)},
	{longest + "you requested about 1100 tokens (850 of text input, 50 of tool input, 200 in the output).", tokens(900, 800)},
	{longest + "you requested about 900 tokens (900 of text input).", tokens(900, 800)},
	{"Your input exceeds the context window of this model.", tokens(0, 0)},
	{"context_length_exceeded", tokens(0, 0)},
	{"The input token count (900) exceeds the maximum number of tokens allowed (800).", inputTokens(900, 800)},
	{"The input token count exceeds the maximum number of tokens allowed 800.", inputTokens(0, 800)},
	{"request (900 tokens) exceeds the available context size (800 tokens)", tokens(900, 800)},
	{"the input length exceeds the context length", tokens(0, 0)},
	{"the prompt is longer than the context length currently available to the model", tokens(0, 0)},
	{"input length (900 tokens) exceeds the model's maximum context length (800 tokens)", tokens(900, 800)},
	{"Input Tokens Exceeded: Number of input tokens exceeds maximum length.", tokens(0, 0)},
	{"too many total text bytes: 900 > 800", winnow.Rejection{Cause: winnow.TooManyBytes, Size: 900, Limit: 800}},
	{"prompt too long; exceeded max context length by 100 tokens", tokens(0, 0)},
	{"Prompt contains 900 tokens and 0 draft tokens, too large for model with 800 maximum context length", tokens(900, 800)},
	{"This model's maximum prompt length is 131,072 but the request contains 140,000 tokens.", inputTokens(140_000, 131_072)},
	{"Please reduce the length of the messages or completion.", tokens(0, 0)},
	{"The input (900 tokens) is longer than the model's context length (800 tokens).", tokens(900, 800)},
	{"The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 900 >= n_ctx: 800)", tokens(900, 800)},
	{"prompt token count of 900 exceeds the limit of 800", inputTokens(900, 800)},
	{"Your request exceeded model token limit: 800", tokens(0, 800)},
	{"invalid params, context window exceeds limit (2013)", tokens(0, 0)},
	{"Range of input length should be [1, 800]", inputTokens(0, 800)},
	{"prompt is too long: 99999999999999999999 tokens > 800 maximum", tokens(0, 800)},
	{"Input tokens exceed the configured limit of 800 tokens. Your messages resulted in 900 tokens.", inputTokens(900, 800)},
	{"The decoder prompt (length 900) is longer than the maximum model length of 800.", tokens(900, 800)},
	{"Input length 900 exceeds the maximum allowed input length of 800 tokens.", inputTokens(900, 800)},
	{"Input length (900) exceeds model's maximum context length (800).", tokens(900, 800)},
	{"`inputs` tokens + `max_new_tokens` must be <= 800. Given: 750 `inputs` tokens and 100 `max_new_tokens`", tokens(750, 800)},
	{"`inputs` must have less than 800 tokens. Given: 900", inputTokens(900, 800)},
	{"Prompt exceeds max length", tokens(0, 0)},
	{"litellm.ContextWindowExceededError: Model=gpt-4o, Max Input Tokens=800, Got=900", inputTokens(900, 800)},
	{"The prompt is too long: 900, model maximum context length: 800", tokens(900, 800)},
	{"Please reduce the length of the messages or completion. Current length is 900 while limit is 800", tokens(900, 800)},
	{"Prompt has 9,000 tokens, but the configured context size is 8,192 tokens", tokens(9000, 8192)},

	{"Value at 'body' failed to satisfy constraint: Member must have length less than or equal to 25000000", winnow.Rejection{Cause: winnow.TooManyBytes, Limit: 25e6}},
	{"Value at 'toolUseId' failed to satisfy constraint: Member must have length less than or equal to 64", noRemedy},
	{"request_too_large", tooBig},
	{"Request payload size exceeds the limit: 2000 bytes.", winnow.Rejection{Cause: winnow.TooManyBytes, Limit: 2000}},
	{"Too much media: 0 document pages + 104 images > 100", images(104, 100)},
	{"too many images and documents: 120 + 0 > 100", images(120, 100)},
	{"Request contains 52 images, exceeding the maximum of 50 allowed per request", images(52, 50)},
	{"At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels", images(0, 20)},
	{"At most 4 image(s) may be provided in one request.", images(0, 4)},

	{"messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", stale},
	{"invalid_encrypted_content", stale},
	{"The encrypted content for item rs_1 could not be verified.", stale},
	{"Invalid thought signature.", stale},

	{"Too many tokens, please wait before trying again.", noRemedy},
	{"Rate limit reached. Please reduce the length of the messages.", noRemedy},
	{"Function call is missing a thought_signature in functionCall parts.", noRemedy},
	{"max_tokens: 900 > 800, which is the maximum allowed number of output tokens", noRemedy},
	{"messages.413: all messages must have non-empty content", noRemedy},
	{"Invalid 'tools[0].name': string too long.", noRemedy},
}

func requireRejection(t *testing.T, status int, reply string, want winnow.Rejection) {
	t.Helper()
	got, ok := wire.ParseRejection(status, []byte(reply))
	assert.Equal(t, want, got, reply)
	assert.Equal(t, want != noRemedy, ok, reply)
}

func TestRejectionWordings(t *testing.T) {
	for _, c := range wordings {
		body, err := json.Marshal(map[string]any{"error": map[string]string{"message": c.message}})
		require.NoError(t, err)
		requireRejection(t, 400, string(body), c.want)
		requireRejection(t, 400, "["+string(body)+"]", c.want)
		requireRejection(t, 0, c.message, c.want)
		requireRejection(t, 0, fmt.Sprintf(`POST "http://localhost:413/v1": 400 Bad Request %s`, body), c.want)
		requireRejection(t, 200, sse(`{"type":"response.failed","response":`+string(body)+`}`), c.want)
		requireRejection(t, 429, string(body), noRemedy)
	}
}

func TestAFinishReasonCanBeARefusal(t *testing.T) {
	const reply = `{"choices":[{"delta":{"content":"prompt is too long"},"finish_reason":"%s"}]}`
	requireRejection(t, 200, fmt.Sprintf(reply, "model_context_window_exceeded"), tokens(0, 0))
	requireRejection(t, 200, sse(fmt.Sprintf(reply, "model_context_window_exceeded")), tokens(0, 0))
	requireRejection(t, 200, fmt.Sprintf(reply, "length"), noRemedy)
}

func TestProxyPageIsTooManyBytes(t *testing.T) {
	requireRejection(t, 413, "<html><h1>Nope</h1></html>", tooBig)
	requireRejection(t, 413, "", tooBig)
	requireRejection(t, 0, `POST "http://localhost/v1": 413 Request Entity Too Large <html>`, tooBig)
	requireRejection(t, 413, `{"error":{"message":"prompt is too long"}}`, tokens(0, 0))
	requireRejection(t, 413, `{"error":{"message":"Request too large on tokens per minute (TPM)"}}`, noRemedy)
	requireRejection(t, 502, "<html><h1>Bad Gateway</h1></html>", noRemedy)
}

func TestFiguresInFields(t *testing.T) {
	requireRejection(t, 400, `{"error":{"message":"the request exceeds the available context size","n_prompt_tokens":900,"n_ctx":800}}`, tokens(900, 800))
}

func TestStopReasonIsOverflow(t *testing.T) {
	requireRejection(t, 200, `{"type":"message","stop_reason":"model_context_window_exceeded"}`, tokens(0, 0))
	requireRejection(t, 200, sse(`{"delta":{"stop_reason":"model_context_window_exceeded"}}`), tokens(0, 0))
}

func TestARefusalInsideOllamasOrBedrocksStream(t *testing.T) {
	const quoted = `{"message":{"content":"prompt is too long"},"delta":{"text":"prompt is too long"},"error":null}`
	requireRejection(t, 200, quoted+"\n"+`{"error":"the input length exceeds the context length"}`+"\n", tokens(0, 0))
	requireRejection(t, 200, quoted+"\n"+quoted+"\n", noRemedy)
	requireRejection(t, 200, framed(quoted, `{"message":"prompt is too long: 900 tokens > 800 maximum"}`), tokens(900, 800))
	requireRejection(t, 200, framed(`{"stopReason":"model_context_window_exceeded"}`), tokens(0, 0))
	requireRejection(t, 200, framed(wrapped(`{"delta":{"stop_reason":"model_context_window_exceeded"}}`)), tokens(0, 0))
	requireRejection(t, 200, framed(`{"message":"Too many tokens, please wait before trying again."}`), noRemedy)
	requireRejection(t, 200, framed(quoted, wrapped(quoted)), noRemedy)
}

func TestQuotedConversationIsNoRejection(t *testing.T) {
	requireRejection(t, 400, `{"detail":[{"msg":"Field required","input":{"message":"prompt is too long"}}]}`, noRemedy)
	requireRejection(t, 200, `{"type":"message","content":[{"type":"text","text":"prompt is too long"}]}`, noRemedy)
	requireRejection(t, 200, sse(`{"delta":"prompt is too long","error":null}`), noRemedy)
}

func FuzzRejection(f *testing.F) {
	for _, c := range wordings {
		f.Add(400, []byte(c.message))
	}
	f.Add(200, []byte(sse(`{"error":{"code":"context_length_exceeded","n_ctx":8}}`)))
	f.Fuzz(func(t *testing.T, status int, reply []byte) {
		got, ok := wire.ParseRejection(status, reply)
		require.Equal(t, ok, got != noRemedy)
		require.GreaterOrEqual(t, min(got.Size, got.Limit), 0)
	})
}

package wire

import (
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// maxComplaint is the most bytes of an error that are searched. An error gives its cause near the
// start.
const maxComplaint = 16 << 10

// ParseRejection reports whether a reply refuses a request for a cause that
// [winnow.Conversation.Recover] can mend. It knows the wording of the providers, and of the common
// compatible servers and proxies. Throttling is never taken for such a cause, even if its message
// mentions tokens.
//
// The reply is the body of the response, or the text of an SDK's error that quotes the body. The
// errors of openai-go do not quote it, so pass their RawJSON. The status is the HTTP status, or 0
// if that is unknown. If the status is a success, only an error inside the reply or the stop or finish reason
// model_context_window_exceeded counts as a refusal.
func ParseRejection(status int, reply []byte) (winnow.Rejection, bool) {
	switch status {
	case http.StatusTooManyRequests, http.StatusUnauthorized, http.StatusForbidden:
		return winnow.Rejection{}, false
	}
	text := complaint(status, reply)
	if throttled.MatchString(text) {
		return winnow.Rejection{}, false
	}
	for _, w := range wordings {
		if w.sign.MatchString(text) {
			size := figure(w.size, text)
			if size == 0 && w.cause == winnow.TooManyTokens {
				size = max(figure(requested, text)-figure(requestedOutput, text), 0)
			}
			if limit := figure(inputLimit, text); limit > 0 && w.cause == winnow.TooManyTokens {
				return winnow.Rejection{Cause: w.cause, Size: size, Limit: limit, InputOnly: true}, true
			}
			return winnow.Rejection{Cause: w.cause, Size: size, Limit: figure(w.limit, text)}, true
		}
	}
	if strings.Contains(text, "many-image requests") {
		// Anthropic accepts large images only in a request that has at most 20 images.
		return winnow.Rejection{Cause: winnow.TooManyImages, Limit: 20}, true
	}
	if status == http.StatusRequestEntityTooLarge {
		return winnow.Rejection{Cause: winnow.TooManyBytes}, true
	}
	return winnow.Rejection{}, false
}

// anyOf returns an expression that matches any of the patterns. In a pattern, # stands for a number
// to capture.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(strings.Join(patterns, "|"), "#", `(\d+(?:,\d{3})*)`))
}

var (
	throttled = anyOf(`rate[ _-]?limit`, `throttl`, `too many requests`, `per (?:min|hour|day)`, `please wait`, `resource_exhausted`, `quota\b`)
	// Some servers give a size that includes the output which was asked for.
	requested       = anyOf(`you requested (?:about )?# tokens`, `requested a total of # tokens`)
	requestedOutput = anyOf(`# (?:tokens )?(?:in|for) the (?:completion|output)`)
	// These limits bound the prompt alone. They are those of OpenAI, Gemini, Copilot, xAI, LiteLLM,
	// OpenRouter, DashScope and TGI.
	inputLimit = anyOf(`configured limit of #`, `tokens allowed \(?#`, `prompt token count of \d+ exceeds the limit of #`, `maximum prompt length is #`,
		`max input tokens=#`, `allowed input length of #`, `input length should be \[\d+, ?#`, `inputs. must have less than # tokens`)
)

// bedrockBody is how Bedrock refuses a large body. It words a limit on any other field in the same way.
const bedrockBody = `'body' failed to satisfy constraint: member must have length less than or equal to #`

var wordings = []struct {
	cause             winnow.Cause
	sign, size, limit *regexp.Regexp
}{{
	cause: winnow.StaleReasoning,
	sign: anyOf(`invalid .?(?:signature|data).? in .?(?:redacted_)?thinking`, `bound to a different conversation`,
		`invalid_encrypted_content`, `encrypted content.{0,80} could not be (?:verified|decrypted)`,
		`(?:invalid|corrupted) thought[ _]signature`, `thought[ _]signature is (?:not valid|invalid)`),
}, {
	cause: winnow.TooManyImages,
	sign:  anyOf(`too many images`, `too much media`, `images, exceeding the maximum`, `at most \d+ image`, `maximum number of images`),
	size:  anyOf(`# images(?: >|,)`, `images and documents: #`, `images in request: #`),
	limit: anyOf(`> #`, `maximum of #`, `at most #`, `max(?:imum)?(?: allowed)?(?::| is) #`, `number of images \(#`),
}, {
	cause: winnow.TooManyTokens,
	sign: anyOf(`(?:prompt|input) (?:is )?too long`, `context[_ ](?:length|window)[_ ]exceeded`, `too_many_prompt_tokens`,
		`exceeds? (?:the )?(?:available |model's )?context (?:limit|window|size|length)`, `maximum (?:context|prompt) length`,
		`input token count.{0,20} exceeds`, `reduce the length of the messages`, `(?:longer|greater) than the (?:model's )?context length`,
		`prompt token count of \d+ exceeds`, `exceeded model token limit`, `context window exceeds limit`,
		`range of input length should be`, `total length of all messages is too long`, `input tokens exceed`,
		`maximum model length`, `maximum allowed input length`, `max_new_tokens. must be <=`, `inputs. must have less than`,
		`prompt exceeds max length`, `max input tokens=`, `configured context size`),
	size: anyOf(`too long: #`, `context limit: #`, `resulted in # tokens`, `# input tokens`, `input token count (?:\(|is )#`,
		`(?:request|prompt) contains # tokens`, `(?:input|input length|request) \(# tokens\)`, `prompt token count of #`, `n_prompt_tokens\W+#`, `n_keep: #`,
		`prompt \(length #`, `input length \(?#\)? exceeds`, `given: #`, `got=#`, `current length is #`, `prompt has # tokens`),
	limit: anyOf(`> # maximum`, `\+ \d+ > #`, `(?:context|model) length(?: is | of |: | \()#`, `context size (?:is |\()#`,
		`# maximum context length`, `limit (?:of|is) #`, `token limit: #`, `must be <= #`, `n_ctx\W+#`),
}, {
	cause: winnow.TooManyBytes,
	sign: anyOf(`request_too_large`, `(?:entity|payload|content|body) too large`, `payload size exceeds`, `status(?: ?code)?\W{1,3}413\b`, `error 413\b`,
		`too many total text bytes`, bedrockBody),
	size:  anyOf(`text bytes: #`),
	limit: anyOf(`limit: # bytes`, `text bytes: \d+ > #`, bedrockBody),
}}

// figure returns the first number that the pattern captures, or 0.
func figure(pattern *regexp.Regexp, text string) int {
	if pattern == nil {
		return 0
	}
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, err := strconv.Atoi(strings.ReplaceAll(strings.Join(match[1:], ""), ",", ""))
	if err != nil || n > math.MaxInt32 {
		return 0
	}
	return n
}

// complaint returns what the server itself says in a reply, in lower case. From JSON it takes only
// the fields of the error, because other fields may quote the conversation.
func complaint(status int, reply []byte) string {
	var said strings.Builder
	text := string(reply)
	event := func(data string) {
		v, _ := rawjson.Parse(data) // A broken event is absent, and says nothing.
		collect(&said, v)
	}
	switch v, err := rawjson.Parse(text); {
	case err == nil:
		collect(&said, v)
	case len(reply) > 0 && isFramed(reply[0]):
		var payload []byte
		new(frames).feed(reply, func(piece []byte) { payload = piece }, func() { event(string(unwrap(payload))) })
	case status/100 != 2:
		said.WriteString(text)
	default:
		// Each line is the data of a server-sent event, or one of Ollama's objects.
		for line := range strings.Lines(text) {
			if strings.Contains(line, `"error"`) || strings.Contains(line, "model_context_window_exceeded") {
				event(strings.TrimPrefix(line, dataField))
			}
		}
	}
	text = said.String()
	// If an error's text quotes JSON, that JSON still has its escapes.
	return strings.NewReplacer(`\u003e`, ">", `\u003c`, "<", `\u0027`, "'", `\u0060`, "`").Replace(strings.ToLower(text[:min(len(text), maxComplaint)]))
}

func collect(said *strings.Builder, v rawjson.Value) {
	if v.IsString() {
		said.WriteString(v.Text() + "\n")
	}
	for element := range v.Elements() {
		if !element.IsObject() {
			collect(said, element)
		}
		for key, value := range element.Members() {
			switch strings.ToLower(key) {
			case "error", "errors", "message", "msg", "detail", "code", "type", "status", "stop_reason", "stopreason", "originalmessage":
				collect(said, value)
			case "metadata":
				collect(said, value.Get("raw")) // This is a gateway's copy of the provider's error.
			case "response":
				collect(said, value.Get("error"))
			case "choices":
				for choice := range value.Elements() {
					collect(said, choice.Get("finish_reason"))
				}
			case "delta":
				collect(said, value.Get("stop_reason"))
			case "n_prompt_tokens", "n_ctx":
				said.WriteString(key + "=" + strconv.Itoa(value.Count()) + "\n")
			}
		}
	}
}

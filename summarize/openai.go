package summarize

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

var (
	chat      = openAI("/chat/completions", chatRequest, chatReply)
	responses = openAI("/responses", responsesRequest, responsesReply)
)

func openAI(path string, request func(prompt) object, read func(rawjson.Value) reply) api {
	return api{
		service: "https://api.openai.com", version: "/v1",
		path:      func(string) string { return path },
		keyHeader: "Authorization", keyPrefix: "Bearer ",
		request: func(p prompt) object {
			body := request(p)
			if p.uncached {
				body["prompt_cache_options"] = object{"mode": "explicit"} // With no breakpoint, nothing is cached.
			}
			return body
		},
		reply: read,
	}
}

// The output limit has two names in Chat Completions. OpenAI's reasoning models refuse the old
// one, and Ollama ignores the new one.
const (
	oldLimitName = "max_tokens"
	newLimitName = "max_completion_tokens"
)

var openAIReasoner = regexp.MustCompile(`^(?:o\d|gpt-[5-9])`)

// chargesForWrites matches the models on which writing to the cache costs extra.
var chargesForWrites = regexp.MustCompile(`^gpt-(?:5\.[6-9]|[6-9])`)

func chatLimitName(host, model string) string {
	if strings.HasSuffix(host, ".openai.com") || openAIReasoner.MatchString(model) {
		return newLimitName
	}
	return oldLimitName
}

func otherLimitName(name string) string {
	if name == oldLimitName {
		return newLimitName
	}
	return oldLimitName
}

func chatRequest(p prompt) object {
	return object{"messages": chatMessages(p), p.limitName: p.limit}.with("model", p.model)
}

func chatMessages(p prompt) (messages []object) {
	if p.system != "" {
		messages = append(messages, object{"role": "system", "content": p.system})
	}
	return append(messages, object{"role": "user", "content": p.user})
}

func chatReply(v rawjson.Value) reply {
	choice := first(v.Get("choices"))
	message := choice.Get("message")
	r := reply{
		reason: choice.Get("finish_reason").Text(), refusal: message.Get("refusal").Text(), missing: !choice.Present(),
		calls:     message.Get("tool_calls").Len() > 0 || message.Get("function_call").Get("name").Text() != "",
		abandoned: v.Get("usage").Get("completion_tokens").Raw() == "0",
	}
	r.add(message.Get("content"))
	return r
}

// minResponsesLimit is the lowest max_output_tokens that OpenAI accepts.
const minResponsesLimit = 16

func responsesRequest(p prompt) object {
	return object{
		"input":             []object{{"role": "user", "content": p.user}},
		"max_output_tokens": max(p.limit, minResponsesLimit),
		"store":             false, // By default the provider would keep the transcript.
	}.with("model", p.model).with("instructions", p.system)
}

func responsesReply(v rawjson.Value) reply {
	r := reply{reason: v.Get("status").Text()}
	r.missing = r.reason == "" && !v.Get("output").Present()
	if why := v.Get("incomplete_details").Get("reason"); why.Is("content_filter") {
		r.reason = why.Text()
	}
	var texts []string
	for item := range v.Get("output").Elements() {
		var said reply
		said.add(item.Get("content"))
		r.refusal, r.calls = cmp.Or(r.refusal, said.refusal), r.calls || strings.HasSuffix(item.Get("type").Text(), "_call")
		if item.Get("type").Is("message") && !item.Get("phase").Is("commentary") {
			texts, r.cut = append(texts, said.text), r.cut || item.Get("status").Is("incomplete")
		}
	}
	r.text = strings.Join(texts, "\n")
	return r
}

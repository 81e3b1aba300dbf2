package summarize

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
)

var (
	chat      = openAI("/chat/completions", chatRequest, chatReply)
	responses = openAI("/responses", responsesRequest, responsesReply)
)

func openAI(path string, request func(prompt) object, reply func([]byte) (winnow.Summary, error)) api {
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
		reply: reply,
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

func chatReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		Usage   counted
		Choices []struct {
			FinishReason string `json:"finish_reason"`
			Message      struct {
				Content      content
				Refusal      string
				ToolCalls    []struct{}             `json:"tool_calls"`
				FunctionCall *struct{ Name string } `json:"function_call"`
			}
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	if len(reply.Choices) == 0 {
		return winnow.Summary{}, errNoReply
	}
	message := reply.Choices[0].Message
	if why := cmp.Or(message.Refusal, message.Content.refusal); why != "" {
		return winnow.Summary{}, refused(why)
	}
	s := winnow.Summary{
		Text:     message.Content.text,
		ToolCall: len(message.ToolCalls) > 0 || message.FunctionCall != nil && message.FunctionCall.Name != "",
	}
	switch reason := reply.Choices[0].FinishReason; strings.ToLower(reason) {
	case "":
		s.CutOff = reply.Usage.nothing()
	case "stop", "eos", "eos_token", "end_turn", "stop_sequence":
	case "length", "model_length", "max_tokens":
		s.CutOff = true
	case "tool_calls", "function_call":
		s.ToolCall = true
	default:
		return winnow.Summary{}, stopped(reason)
	}
	return s, nil
}

// content is what a message says. In JSON it is either a string or a list of parts.
type content struct{ text, refusal string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct{ Type, Text, Refusal string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		switch part.Type {
		case "text", "output_text":
			text.WriteString(part.Text)
		case "refusal":
			c.refusal = cmp.Or(part.Refusal, "no reason given")
		}
	}
	c.text = text.String()
	return nil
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

func responsesReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		Status     string
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Output     []struct {
			Type, Status, Phase string
			Content             content
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	var s winnow.Summary
	switch {
	case reply.Status == "" && reply.Output == nil:
		return s, errNoReply
	case reply.Incomplete.Reason == "content_filter":
		return s, stopped(reply.Incomplete.Reason)
	case reply.Status == "incomplete":
		s.CutOff = true
	case reply.Status != "completed" && reply.Status != "":
		return s, stopped(reply.Status)
	}
	var texts []string
	for _, item := range reply.Output {
		switch {
		case item.Content.refusal != "":
			return winnow.Summary{}, refused(item.Content.refusal)
		case strings.HasSuffix(item.Type, "_call"):
			s.ToolCall = true
		case item.Type == "message" && item.Phase != "commentary":
			texts = append(texts, item.Content.text)
			s.CutOff = s.CutOff || item.Status == "incomplete"
		}
	}
	s.Text = strings.Join(texts, "\n")
	return s, nil
}

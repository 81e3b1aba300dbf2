package summarize

import (
	"encoding/json"

	"github.com/winnow/winnow"
)

var ollama = api{
	service:   "http://localhost:11434",
	path:      func(string) string { return "/api/chat" },
	keyHeader: "Authorization", keyPrefix: "Bearer ",
	request: ollamaRequest, reply: ollamaReply,
}

func ollamaRequest(p prompt) object {
	options := object{"num_predict": p.limit}
	if p.window > 0 {
		options["num_ctx"] = p.window
	}
	// Unless truncate is false, Ollama cuts a prompt that is too long and says nothing.
	return object{"messages": chatMessages(p), "options": options, "stream": false, "truncate": false}.with("model", p.model)
}

func ollamaReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		Done    bool
		Reason  string `json:"done_reason"`
		Message *struct {
			Content   string
			ToolCalls []struct{} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	switch {
	case reply.Message == nil:
		return winnow.Summary{}, errNoReply
	case reply.Reason != "stop" && reply.Reason != "length" && reply.Reason != "":
		return winnow.Summary{}, stopped(reply.Reason)
	}
	return winnow.Summary{
		Text: reply.Message.Content, CutOff: !reply.Done || reply.Reason == "length", ToolCall: len(reply.Message.ToolCalls) > 0,
	}, nil
}

package summarize

import (
	"encoding/json"
	"strings"

	"github.com/winnow/winnow"
)

var anthropic = api{
	service: "https://api.anthropic.com", version: "/v1", versioned: true,
	path:      func(string) string { return "/messages" },
	keyHeader: "X-Api-Key",
	defaults:  map[string]string{"Anthropic-Version": "2023-06-01"},
	request:   anthropicRequest, reply: anthropicReply,
}

func anthropicRequest(p prompt) object {
	return object{
		"messages":   []object{{"role": "user", "content": p.user}},
		"max_tokens": p.limit,
	}.with("model", p.model).with("system", p.system)
}

func anthropicReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		StopReason string `json:"stop_reason"`
		Usage      counted
		Content    []struct{ Type, Text string }
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	var s winnow.Summary
	switch reply.StopReason {
	case "":
		if reply.Content == nil {
			return s, errNoReply
		}
		s.CutOff = reply.Usage.nothing()
	case "end_turn", "stop_sequence":
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		s.CutOff = true
	case "tool_use":
		s.ToolCall = true
	default:
		return s, stopped(reply.StopReason)
	}
	var text strings.Builder
	for _, block := range reply.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
		s.ToolCall = s.ToolCall || strings.HasSuffix(block.Type, "tool_use")
	}
	s.Text = text.String()
	return s, nil
}

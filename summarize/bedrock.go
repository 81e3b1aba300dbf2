package summarize

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/winnow/winnow"
)

// bedrock has no default server, because each region has its own.
var bedrock = api{
	path:      func(model string) string { return "/model/" + url.PathEscape(model) + "/converse" },
	keyHeader: "Authorization", keyPrefix: "Bearer ",
	request: bedrockRequest, reply: bedrockReply,
}

func bedrockRequest(p prompt) object {
	body := object{
		"messages":        []object{{"role": "user", "content": []object{{"text": p.user}}}},
		"inferenceConfig": object{"maxTokens": p.limit},
	}
	if p.system != "" {
		body["system"] = []object{{"text": p.system}}
	}
	return body
}

func bedrockReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		StopReason string
		Output     struct {
			Message struct {
				Content []struct {
					Text    string
					ToolUse *struct{}
				}
			}
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	var s winnow.Summary
	switch reply.StopReason {
	case "":
		return s, errNoReply
	case "end_turn", "stop_sequence":
	case "max_tokens", "model_context_window_exceeded":
		s.CutOff = true
	case "tool_use", "malformed_tool_use":
		s.ToolCall = true
	default:
		return s, stopped(reply.StopReason)
	}
	var text strings.Builder
	for _, block := range reply.Output.Message.Content {
		text.WriteString(block.Text)
		s.ToolCall = s.ToolCall || block.ToolUse != nil
	}
	s.Text = text.String()
	return s, nil
}

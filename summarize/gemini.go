package summarize

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/winnow/winnow"
)

const geminiMethod = ":generateContent"

var gemini = api{
	service: "https://generativelanguage.googleapis.com", version: "/v1beta", versioned: true,
	path: func(model string) string {
		if !strings.Contains(model, "/") {
			model = "models/" + model
		}
		return (&url.URL{Path: "/" + model + geminiMethod}).EscapedPath()
	},
	keyHeader: "X-Goog-Api-Key",
	request:   geminiRequest, reply: geminiReply,
}

// stopStreaming makes a URL ask for a reply that is not streamed. Gemini takes that choice from
// the URL, and not from the body.
func stopStreaming(u *url.URL) {
	if model, ok := strings.CutSuffix(u.Path, ":streamGenerateContent"); ok {
		u.Path, u.RawPath = model+geminiMethod, ""
	}
	if query := u.Query(); query.Has("alt") {
		query.Del("alt")
		u.RawQuery = query.Encode()
	}
}

func geminiRequest(p prompt) object {
	body := object{
		"contents":         []object{{"role": "user", "parts": []object{{"text": p.user}}}},
		"generationConfig": object{"maxOutputTokens": p.limit},
	}
	if p.system != "" {
		body["systemInstruction"] = object{"parts": []object{{"text": p.system}}}
	}
	return body
}

func geminiReply(body []byte) (winnow.Summary, error) {
	var reply struct {
		PromptFeedback struct{ BlockReason string }
		Candidates     []struct {
			FinishReason string
			Content      struct {
				Parts []struct {
					Text         string
					Thought      bool
					FunctionCall *struct{}
				}
			}
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return winnow.Summary{}, malformed(err)
	}
	var s winnow.Summary
	if reason := reply.PromptFeedback.BlockReason; reason != "" {
		return s, fmt.Errorf("the prompt was blocked: %s", reason)
	}
	if len(reply.Candidates) == 0 {
		return s, errNoReply
	}
	switch reason := reply.Candidates[0].FinishReason; reason {
	case "STOP", "":
	case "MAX_TOKENS", "CONTINUATION":
		s.CutOff = true
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		s.ToolCall = true
	default:
		return s, stopped(reason)
	}
	var text strings.Builder
	for _, part := range reply.Candidates[0].Content.Parts {
		if !part.Thought {
			text.WriteString(part.Text)
		}
		s.ToolCall = s.ToolCall || part.FunctionCall != nil
	}
	s.Text = text.String()
	return s, nil
}

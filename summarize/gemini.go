package summarize

import (
	"net/url"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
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

func geminiReply(v rawjson.Value) reply {
	if reason := v.Get("promptFeedback").Get("blockReason").Text(); reason != "" {
		return reply{refusal: "the prompt was blocked: " + reason}
	}
	candidate := first(v.Get("candidates"))
	r := reply{reason: candidate.Get("finishReason").Text(), missing: !candidate.Present()}
	for part := range candidate.Get("content").Get("parts").Elements() {
		if !part.Get("thought").IsTrue() {
			r.text += part.Get("text").Text()
		}
		r.calls = r.calls || part.Get("functionCall").Present()
	}
	return r
}

package transport

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport/internal/sessions"
)

var geminiCountPath = regexp.MustCompile(`^.*/(?:models|tunedModels|endpoints)/([^:]+):countTokens$`)

// countingRoute returns a route with no format unless the path is one that counts the tokens in a request.
func countingRoute(path string) (r route) {
	switch {
	case strings.HasSuffix(path, "/messages/count_tokens"), strings.HasSuffix(path, "/anthropic/models/count-tokens:rawPredict"):
		r.format = winnow.Anthropic
	case strings.HasSuffix(path, "/responses/input_tokens"):
		r.format = winnow.OpenAIResponses
	case strings.HasSuffix(path, ":countTokens"):
		r.format, r.model = winnow.Gemini, modelIn(path, geminiCountPath)
	}
	r.counts = r.format != ""
	return r
}

// preview returns the body that a call with the same prompt would send now, and changes nothing. An agent
// that is told the size of its whole history takes its window for full, and compacts by itself.
//
// A body with no reply in it is left alone, because agents also ask for the size of a file or of their tools.
func (t *Transport) preview(ctx context.Context, at sessions.Address, r route, body []byte, from *origin) []byte {
	c := &Call{Body: body, transport: t}
	isReply := func(m winnow.Message) bool { return m.Role == winnow.RoleAssistant }
	if c.read(at, r, from) != nil || !slices.ContainsFunc(c.request.Body.Prompt.Messages, isReply) {
		return body
	}
	conversation, state, err := t.table.Peek(ctx, at, c.request)
	if err != nil {
		return body
	}
	res, err := conversation.Preview(ctx, state, c.prompt())
	if err != nil && !isTooLarge(err) {
		return body
	}
	if fitted, err := c.encode(nil, res.Messages, res.Removed); err == nil {
		return fitted
	}
	return body
}

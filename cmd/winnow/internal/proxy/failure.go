package proxy

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/winnow/winnow/internal/rawjson"
)

// errorShapes lists how each API writes an error, so that its SDK shows the message
// and retries as it would for the provider's own. A request has the first shape whose
// path or header it has. In each body, %s stands for the message as a JSON string.
var errorShapes = []struct {
	path   *regexp.Regexp
	header string
	body   string
}{
	{regexp.MustCompile(`/(chat/completions|responses)/?$`), "", openAIError},
	// Bedrock. A model's id may be an ARN, which has slashes of its own.
	{regexp.MustCompile(`/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)/?$`), "", `{"message":%s}`},
	// Ollama.
	{regexp.MustCompile(`/api/(chat|generate|embed|embeddings|tags|show)/?$`), "", `{"error":%s}`},
	// Anthropic, also on Vertex AI.
	{
		regexp.MustCompile(`/v1/messages(/|$)|:(rawPredict|streamRawPredict)$`), "Anthropic-Version",
		`{"type":"error","error":{"type":"api_error","message":%s}}`,
	},
	// Gemini.
	{
		regexp.MustCompile(`:(generateContent|streamGenerateContent|countTokens|embedContent)$`), "X-Goog-Api-Key",
		`{"error":{"code":502,"message":%s,"status":"UNAVAILABLE"}}`,
	},
}

// openAIError is also the shape for any other request, as most servers follow it.
const openAIError = `{"error":{"message":%s,"type":"server_error","param":null,"code":"upstream_unreachable"}}`

// writeFailure answers with status 502, in the shape of the API that r is for.
func writeFailure(w http.ResponseWriter, r *http.Request, message string) {
	body := openAIError
	for _, shape := range errorShapes {
		if shape.path.MatchString(r.URL.Path) || r.Header.Get(shape.header) != "" {
			body = shape.body
			break
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadGateway)
	fmt.Fprintf(w, body, rawjson.Quote(message))
}

package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// route is what a URL says about a request.
type route struct {
	// format is empty for an API that the transport cannot read.
	format winnow.Provider
	// model is the one named in the path, if any.
	model string
	// counts says that the request asks only for its size, and compacts that it asks the server for a summary.
	counts, compacts bool
}

// These match the paths that name a model, which is their first group. On Bedrock the model may
// be an ARN, which has slashes in it.
var (
	geminiPath   = regexp.MustCompile(`^.*/(?:models|tunedModels|endpoints)/([^:]+):(?:generateContent|streamGenerateContent)$`)
	vertexPath   = regexp.MustCompile(`/publishers/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)$`)
	azurePath    = regexp.MustCompile(`/deployments/([^/]+)/(?:chat/completions|responses)$`)
	conversePath = regexp.MustCompile(`/model/(.+)/converse(?:-stream)?$`)
	invokePath   = regexp.MustCompile(`/model/(.+)/invoke(?:-with-response-stream)?$`)
)

// routeOf reports whether req asks a model for a reply, and in which format.
func routeOf(req *http.Request) (route, bool) {
	if req.URL == nil {
		return route{}, false
	}
	path := strings.TrimSuffix(req.URL.Path, "/")
	if req.Method == http.MethodPost {
		if r := cmp.Or(countingRoute(path), readableRoute(path, req.Header)); r.format != "" {
			return r, true
		}
	}
	api, model := unreadableAPI(req)
	return route{model: model}, api != ""
}

// readableRoute returns the zero route unless the path is in a format that the transport reads.
func readableRoute(path string, header http.Header) route {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return route{format: winnow.OpenAIChat, model: modelIn(path, azurePath)}
	case strings.HasSuffix(path, "/responses"):
		return route{format: winnow.OpenAIResponses, model: modelIn(path, azurePath)}
	case strings.HasSuffix(path, "/v1/messages"), strings.HasSuffix(path, "/messages") && header.Get("Anthropic-Version") != "":
		// The suffix alone is not enough, because OpenAI's threads have messages too.
		return route{format: winnow.Anthropic}
	case strings.HasSuffix(path, "/responses/compact"):
		return route{format: winnow.OpenAIResponses, compacts: true}
	case strings.HasSuffix(path, "/v1internal:generateContent"), strings.HasSuffix(path, "/v1internal:streamGenerateContent"):
		return route{format: winnow.Gemini} // Gemini CLI posts here when it is signed in.
	case strings.HasSuffix(path, "/api/chat"):
		return route{format: winnow.Ollama}
	}
	if model := modelIn(path, geminiPath); model != "" {
		return route{format: winnow.Gemini, model: model}
	}
	if model := modelIn(path, vertexPath); model != "" {
		return route{format: winnow.Anthropic, model: model}
	}
	if model := modelIn(path, conversePath); model != "" {
		return route{format: winnow.BedrockConverse, model: model}
	}
	if model := modelIn(path, invokePath); model != "" && provider.ServesClaude(llm.Anthropic, model) {
		return route{format: winnow.Anthropic, model: model}
	}
	return route{}
}

// unreadableAPIs lists the APIs that ask a model for a reply in a format that the transport
// does not read. If a path has a group, that is the model.
var unreadableAPIs = []struct {
	name string
	path *regexp.Regexp
}{
	{"Gemini's Interactions API", regexp.MustCompile(`/v\d\w*/(?:.*/)?interactions$`)},
	{"this publisher's API on Vertex AI", regexp.MustCompile(`/(?:models|endpoints)/([^/:]+):(?:rawPredict|streamRawPredict|serverStreamingPredict)$`)},
	{"this vendor's API on Bedrock (use Converse)", invokePath},
	{"text completion", regexp.MustCompile(`/(?:completions|api/generate|v1/complete)$`)},
	{"Cohere's chat API", regexp.MustCompile(`/v[12]/chat$`)},
}

var (
	// socketPath matches the WebSocket endpoints of OpenAI's Responses and Realtime APIs, and of
	// Gemini's Live API.
	socketPath = regexp.MustCompile(`/responses$|/realtime(?:/|$)|BidiGenerateContent`)
	// noReply matches the models that share those routes but do not hold a conversation.
	noReply = regexp.MustCompile(`embed|rerank`)
)

// unreadableAPI names the API of a model request that the transport cannot read, and returns any
// model in its path. For a request that is not to a model, the name is empty.
func unreadableAPI(req *http.Request) (name, model string) {
	path := strings.TrimSuffix(req.URL.Path, "/")
	if strings.EqualFold(req.Header.Get("Upgrade"), "websocket") && socketPath.MatchString(path) {
		return "a WebSocket", ""
	}
	for _, api := range unreadableAPIs {
		if model := modelIn(path, api.path); req.Method == http.MethodPost && api.path.MatchString(path) && !noReply.MatchString(model) {
			return api.name, model
		}
	}
	return "", ""
}

// unsupported returns why req cannot be read, or nil if r is a route that can be.
func (r route) unsupported(req *http.Request) error {
	if r.format != "" {
		return nil
	}
	api, _ := unreadableAPI(req)
	return fmt.Errorf("transport: cannot read %s: %w", api, errors.ErrUnsupported)
}

func modelIn(path string, pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(path); len(match) > 1 {
		return match[1]
	}
	return ""
}

// withModel returns u as it would be for a reply from another model that is not streamed.
func withModel(u url.URL, model string) *url.URL {
	path := strings.TrimSuffix(u.Path, "/")
	for _, pattern := range []*regexp.Regexp{geminiPath, vertexPath, azurePath, conversePath, invokePath} {
		at := pattern.FindStringSubmatchIndex(path)
		if at == nil {
			continue
		}
		before, after := stockModels(path[:at[2]]), unstreamed.Replace(path[at[3]:])
		model = strings.TrimPrefix(model, "models/")
		u.Path = before + model + after
		u.RawPath = (&url.URL{Path: before}).EscapedPath() + url.PathEscape(model) + after
		break
	}
	return &u
}

// unstreamed turns the end of a path that asks for a stream into one that does not. Package
// summarize does the same for Gemini.
var unstreamed = strings.NewReplacer(":streamRawPredict", ":rawPredict", "-with-response-stream", "", "converse-stream", "converse")

// stockModels turns the path of a collection of tuned models into that of Google's own models.
func stockModels(collection string) string {
	if prefix, ok := strings.CutSuffix(collection, "/tunedModels/"); ok {
		return prefix + "/models/"
	}
	if prefix, ok := strings.CutSuffix(collection, "/endpoints/"); ok {
		return prefix + "/publishers/google/models/"
	}
	return collection
}

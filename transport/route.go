package transport

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
)

// route is what a URL says about a request.
type route struct {
	format winnow.Provider
	// model is the one named in the path, if any.
	model string
}

// modelPaths match the paths that name a model, which is their first group.
var (
	geminiPath = regexp.MustCompile(`^.*/(?:models|tunedModels|endpoints)/([^:]+):(?:generateContent|streamGenerateContent)$`)
	vertexPath = regexp.MustCompile(`/publishers/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)$`)
	azurePath  = regexp.MustCompile(`/deployments/([^/]+)/(?:chat/completions|responses)$`)
)

// routeOf reports whether req asks a model for a reply, and in which format.
func routeOf(req *http.Request) (route, bool) {
	if req.Method != http.MethodPost || req.URL == nil {
		return route{}, false
	}
	path := strings.TrimSuffix(req.URL.Path, "/")
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return route{winnow.OpenAIChat, modelIn(path, azurePath)}, true
	case strings.HasSuffix(path, "/responses"):
		return route{winnow.OpenAIResponses, modelIn(path, azurePath)}, true
	case strings.HasSuffix(path, "/messages"):
		// Other APIs have messages too, such as OpenAI's threads.
		return route{format: winnow.Anthropic}, strings.HasSuffix(path, "/v1/messages") || req.Header.Get("Anthropic-Version") != ""
	}
	if model := modelIn(path, geminiPath); model != "" {
		return route{winnow.Gemini, model}, true
	}
	model := modelIn(path, vertexPath)
	return route{winnow.Anthropic, model}, model != "" && model != "count-tokens"
}

func modelIn(path string, pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return ""
}

// withModel returns u as it would be for another model's reply.
func withModel(u url.URL, model string) *url.URL {
	path := strings.TrimSuffix(u.Path, "/")
	for _, pattern := range []*regexp.Regexp{geminiPath, vertexPath, azurePath} {
		if at := pattern.FindStringSubmatchIndex(path); at != nil {
			method := strings.Replace(path[at[3]:], ":streamRawPredict", ":rawPredict", 1)
			u.Path, u.RawPath = stockModels(path[:at[2]])+strings.TrimPrefix(model, "models/")+method, ""
			break
		}
	}
	return &u
}

// stockModels turns the path of a collection of tuned models into that of Google's own.
func stockModels(collection string) string {
	if prefix, ok := strings.CutSuffix(collection, "/tunedModels/"); ok {
		return prefix + "/models/"
	}
	if prefix, ok := strings.CutSuffix(collection, "/endpoints/"); ok {
		return prefix + "/publishers/google/models/"
	}
	return collection
}

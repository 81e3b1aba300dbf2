package transport

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/transport/internal/sessions"
)

const (
	askTimeout = 10 * time.Second
	// maxAnswer is in bytes. OpenRouter's list of models has about a million.
	maxAnswer = 8 << 20
	// maxAnswers bounds the answers that are kept, and maxAsking the questions that are open at once.
	maxAnswers, maxAsking = 4096, 8
	// leastWindow is the least that is believed of a server, in tokens.
	leastWindow = 256
)

// question is what a server is asked about. It holds no credentials. Its answer serves one caller,
// because a gateway may give each key its own models.
type question struct {
	scope sessions.Scope
	// endpoint is a hash of the address and the model. asked is Ollama's num_ctx, or 0.
	endpoint uint64
	asked    int
}

// answers holds what servers have said of their models' windows. The zero value is ready to use.
type answers struct {
	mu     sync.Mutex
	said   map[question]answer
	asking int
}

// answer has the zero Model while it is awaited, and if the server gave none.
type answer struct {
	provider.Model
	// early says that the question was asked before any request had been accepted, and has ended.
	early bool
}

func (a *answers) to(q question) provider.Model {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.said[q].Model
}

// open reports whether q is to be asked now. If so, close must follow.
func (a *answers) open(q question, accepted bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	last, asked := a.said[q]
	if again := accepted && last.early && last.Window == 0; asked && !again || a.asking == maxAsking {
		return false
	}
	if a.said == nil || len(a.said) >= maxAnswers {
		a.said = map[question]answer{}
	}
	a.said[q] = answer{}
	a.asking++
	return true
}

func (a *answers) close(q question, said answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.said[q] = said
	a.asking--
}

// ask finds out in the background what the server says of a call's model. It follows the first response, so
// that it cannot get ahead of the request at a server that takes one at a time. If that response was a refusal,
// the server may have been starting or the key wrong, so one that says nothing is asked again once it accepts.
func (t *Transport) ask(c *Call, from origin, accepted bool) {
	if c.question == (question{}) {
		return
	}
	paths := pathsToAsk(from.req.URL, c.Event.Format, c.Event.Model)
	if !accepted {
		// Until then Ollama has not loaded the model, or has loaded it with another client's window.
		paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/api/ps") })
	}
	if len(paths) == 0 || !t.answers.open(c.question, accepted) {
		return
	}
	q, model := c.question, c.Event.Model
	ctx, cancel := context.WithTimeout(context.WithoutCancel(from.req.Context()), askTimeout)
	like, unwatch := from.req.Clone(ctx), context.AfterFunc(t.alive, cancel)
	like.Method, like.Body, like.GetBody, like.ContentLength, like.TransferEncoding = http.MethodGet, nil, nil, 0, nil
	for _, name := range []string{"Content-Type", "Content-Length", "Content-Encoding", "Accept", "Accept-Encoding", "Idempotency-Key", "Expect"} {
		like.Header.Del(name)
	}
	query := like.URL.Query()
	query.Del("alt") // This asks Gemini for a stream.
	like.URL.RawQuery, like.URL.RawPath = query.Encode(), ""
	go func() {
		var m provider.Model
		defer func() { unwatch(); cancel(); t.answers.close(q, answer{m, !accepted}) }()
		for i := 0; i < len(paths) && m.Window == 0; i++ {
			req := like.Clone(ctx)
			req.URL.Path = paths[i]
			m, _ = contain.Get("Options.Base", func() (provider.Model, error) { return modelInAnswer(fetch(from.base, req), model), nil })
		}
	}()
}

// pathsToAsk returns the paths at which the server behind an endpoint may describe a model. The clouds and
// OpenAI have none.
func pathsToAsk(endpoint *url.URL, format winnow.Provider, model string) []string {
	path := strings.TrimSuffix(endpoint.Path, "/")
	if model == "" || endpoint.Hostname() == "api.openai.com" || strings.Contains(path, "/publishers/") || azurePath.MatchString(path) {
		return nil
	}
	if root, ok := strings.CutSuffix(path, "/api/chat"); ok {
		return []string{root + "/api/ps"}
	}
	if at := strings.LastIndexByte(path, ':'); format == winnow.Gemini && geminiPath.MatchString(path) {
		return []string{path[:at]}
	}
	for _, suffix := range []string{"/chat/completions", "/responses", "/messages"} {
		if base, ok := strings.CutSuffix(path, suffix); ok {
			// The first is where vLLM and gateways answer, the second llama.cpp, and the third Ollama.
			root := strings.TrimSuffix(base, "/v1")
			paths := []string{base + "/models", root + "/props", root + "/api/ps"}
			if format == winnow.Anthropic && !strings.Contains(model, "..") {
				paths = append([]string{base + "/models/" + model}, paths...)
			}
			return paths
		}
	}
	return nil
}

// fetch returns the answer to a request, which is absent after any failure.
func fetch(base http.RoundTripper, req *http.Request) (v rawjson.Value) {
	resp, err := base.RoundTrip(req)
	if err != nil || resp.Body == nil {
		return v
	}
	defer resp.Body.Close()
	if text, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)); err == nil && resp.StatusCode == http.StatusOK {
		v, _ = rawjson.Parse(string(text))
	}
	return v
}

// modelInAnswer reads a server's description of one model, or finds the model in its list. What a model
// was trained for is not read, since the server may have loaded it with less.
func modelInAnswer(v rawjson.Value, name string) provider.Model {
	if list := v.Get("data", "models"); list.IsArray() {
		v = rawjson.Value{}
		for entry := range list.Elements() {
			if id := entry.Get("id", "name", "model").Text(); id == name || id == name+":latest" {
				v = entry
			}
		}
	}
	if input := v.Get("inputTokenLimit").Count(); input >= leastWindow {
		output := v.Get("outputTokenLimit").Count()
		return provider.Model{Window: input + output, Input: input}
	}
	copilot := v.Get("capabilities").Get("limits")
	window := cmp.Or(v.Get("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens").Count(),
		v.Get("default_generation_settings").Get("n_ctx").Count(), copilot.Get("max_context_window_tokens").Count())
	if window < leastWindow {
		return provider.Model{}
	}
	return provider.Model{Window: window, Input: min(window, cmp.Or(copilot.Get("max_prompt_tokens").Count(), window))}
}

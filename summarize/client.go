// Package summarize provides a [winnow.Summarizer] that calls a model over HTTP. It speaks each
// API that a [winnow.Provider] names, and so works with compatible servers such as vLLM and
// llama.cpp too.
package summarize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// Client asks a model for summaries. Provider and Model are required, and the other fields have
// defaults. A Client never takes a key or an address from the environment. It is safe for
// concurrent use.
type Client struct {
	// Provider is the API that the server speaks.
	Provider winnow.Provider
	// Model names the model. It may be empty if Endpoint implies one.
	Model string
	// BaseURL is the server's address, such as http://localhost:8080/v1. The API's usual
	// version is added if it is missing. If BaseURL is empty, the provider's own service is
	// used, which for Ollama is http://localhost:11434. Bedrock has no default.
	BaseURL string
	// Endpoint is the complete URL to post to, including any query. If it is set, BaseURL is
	// not used. For Gemini it may name the streaming method, and the plain one is then called.
	Endpoint string
	// APIKey is sent in the way that the provider expects. It may be empty if the server needs
	// no key, if Header or the URL holds the credentials, or if HTTPClient signs the request.
	APIKey string
	// Header is sent with each request. It may be the header of another request, because the
	// fields that describe a body or a connection are left out.
	Header http.Header
	// HTTPClient makes the requests. If it is nil, [http.DefaultClient] is used. A redirect is
	// followed only if it keeps the scheme, the host and the port.
	HTTPClient *http.Client
	// Retries is how often a request is repeated after a broken connection, or after the status
	// 408, 429 or 5xx. Zero means 2, and a negative number means none. The client waits for as
	// long as Retry-After asks, but gives up if that is over 30 seconds or past the deadline.
	Retries int
	// Window is the context window that the server gives the model, in tokens. Ollama is asked
	// for it as num_ctx. Zero leaves the size to the server.
	Window int
	// Encode, if it is set, lets the client serve as [winnow.Summarizers.Own]. It returns the body of the
	// conversation's own request with those messages.
	Encode func([]winnow.Message) ([]byte, error)
}

var _ winnow.Summarizer = Client{}

const (
	// defaultTimeout bounds a summary, with its retries, if the context has no deadline.
	defaultTimeout = 2 * time.Minute
	defaultRetries = 2
	// mostReasoning is the most tokens that are added to the output limit, because a model's
	// thinking counts against that limit.
	mostReasoning = 8192
	// defaultOutput is the output limit, in tokens, of a request that sets none.
	defaultOutput = 4096
)

// Summarize sends the prompt with no tools, and returns the reply without any thinking in it.
//
// It is an error if the model refuses, if a safety filter blocks the exchange, or if the usage
// shows that the server cut the prompt. A reply that was cut is marked as CutOff. An error never
// holds the client's credentials, and it wraps the context's error if that is the cause.
func (c Client) Summarize(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	api, ok := apis[c.Provider]
	if !ok {
		return winnow.Summary{}, fmt.Errorf("summarize: unknown provider %q: use one of %s", c.Provider, slices.Sorted(maps.Keys(apis)))
	}
	endpoint, err := c.endpoint(api)
	if err != nil {
		return winnow.Summary{}, fmt.Errorf("summarize: %w", err)
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	summary, err := c.exchange(ctx, api, endpoint, req)
	switch {
	case err == nil:
		return dropThinking(summary), nil
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		// The cause is not wrapped, since it can quote a URL or an echoed key.
		err = errors.New(printable(err.Error(), c.secrets(endpoint)))
	}
	return winnow.Summary{}, fmt.Errorf("summarize: %s: %w", endpoint.Host, err)
}

// exchange gets a reply. There is no way to ask a server which output limit it accepts, or under
// which name, so the request is corrected and sent again if the server objects to either.
func (c Client) exchange(ctx context.Context, api api, endpoint *url.URL, req winnow.SummaryRequest) (winnow.Summary, error) {
	if req.History != nil {
		return c.continueHistory(ctx, api, endpoint, req)
	}
	output := cmp.Or(max(req.MaxTokens, 0), defaultOutput)
	reasoning := min(cmp.Or(max(req.Spare, 0), mostReasoning), mostReasoning)
	p := prompt{
		model: c.Model, system: req.System, user: req.User, window: c.Window,
		limit:     output + reasoning,
		limitName: chatLimitName(endpoint.Hostname(), c.Model),
		uncached:  endpoint.Hostname() == "api.openai.com" && chargesForWrites.MatchString(c.Model),
	}
	poster := c.poster(api, endpoint)
	mayRename := c.Provider == winnow.OpenAIChat
	for {
		body, err := json.Marshal(api.request(p))
		if err != nil {
			return winnow.Summary{}, err
		}
		reply, err := poster.post(ctx, body)
		if err == nil {
			return read(c.Provider, p, reply)
		}
		switch why := objection(err); {
		case mayRename && strings.Contains(why, p.limitName) && unknownField.MatchString(why):
			p.limitName, mayRename = otherLimitName(p.limitName), false
		case p.limit > output && overLimit.MatchString(why):
			p.limit = output
		default:
			return winnow.Summary{}, err
		}
	}
}

var (
	unknownField = regexp.MustCompile(`(?i)unsupported|unrecogni[sz]ed|unknown|not (?:supported|permitted|allowed)`)
	overLimit    = regexp.MustCompile(`(?i)max\w*tokens|context|token count|too many tokens|request too large|maximum tokens`)
)

// version matches the end of a path such as /v1 or /v1beta.
var version = regexp.MustCompile(`/v\d\w*$`)

func (c Client) endpoint(api api) (*url.URL, error) {
	if c.Model == "" && c.Endpoint == "" {
		return nil, errors.New("no model is named")
	}
	address := cmp.Or(c.Endpoint, c.BaseURL, api.service)
	if address == "" {
		return nil, fmt.Errorf("%s has no default server, so it needs a BaseURL", c.Provider)
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The parser's error would quote the URL, and any key in it.
		return nil, errors.New("the server's address is not a URL that starts with http:// or https://")
	}
	if c.Endpoint == "" {
		base := strings.TrimRight(u.EscapedPath(), "/")
		if base == "" || api.versioned && !version.MatchString(base) {
			base += api.version
		}
		u.RawPath = base + api.path(c.Model)
		u.Path, _ = url.PathUnescape(u.RawPath) // Both halves were escaped just now.
	}
	if c.Provider == winnow.Gemini {
		stopStreaming(u)
	}
	return u, nil
}

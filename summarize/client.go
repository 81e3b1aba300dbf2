// Package summarize is a [winnow.Summarizer] that calls a model over HTTP. It
// speaks OpenAI Chat Completions, as Ollama, vLLM and llama.cpp also do, OpenAI
// Responses, Anthropic Messages and Gemini.
package summarize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// Client asks a model for summaries. Provider and Model are required, and the
// other fields have defaults. It reads no environment variable for a key or an
// address, and is safe for concurrent use.
type Client struct {
	// Provider is the API that the server speaks.
	Provider winnow.Provider
	// Model may be empty if Endpoint implies it.
	Model string
	// BaseURL is the server, such as http://localhost:11434/v1. The usual version
	// is added if it is missing. Empty means the provider's own service.
	BaseURL string
	// Endpoint is the complete URL to post to, query included, in place of the one
	// made from BaseURL. For Gemini it may name the streaming method: the plain one
	// is called instead.
	Endpoint string
	// APIKey is sent as the provider expects it. It may be empty if the server
	// needs none, or if Header or the URL holds the credentials.
	APIKey string
	// Header is sent with each request. It may be another request's header: the
	// fields that describe that request's body and connection are left out.
	Header http.Header
	// HTTPClient makes the requests. Nil means [http.DefaultClient]. Redirects are
	// followed only within the same scheme, host and port.
	HTTPClient *http.Client
	// Timeout bounds one summary, with its retries. Zero means 2 minutes.
	Timeout time.Duration
	// Retries is how often a request is repeated after a broken connection or the
	// status 408, 429 or 5xx. Zero means 2, and a negative number none. Retry-After
	// is honoured; one past the deadline, or over 30 seconds off, ends the attempt.
	Retries int
	// ReasoningTokens is added to the output limit, since models pay for their
	// thinking out of it, as far as the request has tokens to spare. If the server
	// finds the sum too large, the request is sent again without. Zero means 8,192,
	// and a negative number none.
	ReasoningTokens int
}

var _ winnow.Summarizer = Client{}

const (
	defaultTimeout   = 2 * time.Minute
	defaultRetries   = 2
	defaultReasoning = 8192
	// defaultOutput, in tokens, serves a request that sets no limit.
	defaultOutput = 4096
)

// Summarize sends the prompt, with no tools, and returns the reply less any
// thinking. A refusal or a safety block is an error. An error never holds the
// client's credentials, and wraps the context's error if that is the cause.
func (c Client) Summarize(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	api, ok := apis[c.Provider]
	if !ok {
		return winnow.Summary{}, fmt.Errorf("summarize: unknown provider %q: use %s, %s, %s or %s",
			c.Provider, winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic, winnow.Gemini)
	}
	endpoint, err := c.endpoint(api)
	if err != nil {
		return winnow.Summary{}, fmt.Errorf("summarize: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(max(c.Timeout, 0), defaultTimeout))
	defer cancel()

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

// exchange gets a reply, mending the output limit if the server objects to it.
// What a server accepts cannot be told from outside, and Ollama ignores a limit
// under the wrong name, so only a refusal is to be learnt from.
func (c Client) exchange(ctx context.Context, api api, endpoint *url.URL, req winnow.SummaryRequest) (winnow.Summary, error) {
	output := cmp.Or(max(req.MaxTokens, 0), defaultOutput)
	reasoning := max(cmp.Or(c.ReasoningTokens, defaultReasoning), 0)
	if req.Spare > 0 {
		reasoning = min(reasoning, req.Spare)
	}
	p := prompt{
		model: c.Model, system: req.System, user: req.User,
		limit:     output + reasoning,
		limitName: chatLimitName(endpoint.Hostname(), c.Model),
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
			return read(api, reply)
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
	overLimit    = regexp.MustCompile(`(?i)max\w*tokens|context|token count|too many tokens|request too large`)
)

// version matches the end of a path such as /v1 or /v1beta.
var version = regexp.MustCompile(`/v\d\w*$`)

func (c Client) endpoint(api api) (*url.URL, error) {
	if c.Model == "" && c.Endpoint == "" {
		return nil, errors.New("no model is named")
	}
	u, err := url.Parse(cmp.Or(c.Endpoint, c.BaseURL, api.service))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The parser's error would quote the URL, and any key in it.
		return nil, errors.New("the server's address is not a URL that starts with http:// or https://")
	}
	if c.Endpoint == "" {
		base := strings.TrimRight(u.Path, "/")
		if base == "" || api.versioned && !version.MatchString(base) {
			base += api.version
		}
		u.Path, u.RawPath = base+api.path(c.Model), ""
	}
	if c.Provider == winnow.Gemini {
		stopStreaming(u)
	}
	return u, nil
}

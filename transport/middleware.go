package transport

import "net/http"

// Middleware does what [Transport.RoundTrip] does, but sends the request and any summaries
// through next in place of [Options.Base]. It is for an SDK that signs or authorises a request
// before the HTTP client sees it, and it has the type of a middleware in Anthropic's and OpenAI's
// SDKs. Register it before the option that signs:
//
//	anthropic.NewClient(option.WithMiddleware(t.Middleware), bedrock.WithConfig(cfg))
//
// The function next may be called several times, and concurrently. Credentials that it adds are
// not seen, so set [Options.Caller] if one Transport serves several accounts in this way.
func (t *Transport) Middleware(req *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	return t.roundTrip(req, sender(next))
}

// sender adapts a function to [http.RoundTripper].
type sender func(*http.Request) (*http.Response, error)

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }

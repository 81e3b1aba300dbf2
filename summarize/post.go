package summarize

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// maxReply is the largest response that is read, in bytes after decompression. The longest
	// output of any model is much smaller.
	maxReply     = 8 << 20
	maxRedirects = 5
	// maxWait is the longest pause before a retry. It is short because an agent is waiting, and
	// because a digest can be made without the model.
	maxWait = 30 * time.Second
	// If the server does not say how long to pause, the pause doubles from firstWait to lastWait.
	firstWait = 500 * time.Millisecond
	lastWait  = 8 * time.Second
)

// foreignFields are left out of Client.Header, because they describe the request that it was
// copied from. With Accept-Encoding set, net/http would not decompress the reply. With the same
// Idempotency-Key, a server could answer with that other request's reply.
var foreignFields = []string{
	"Accept-Encoding", "Connection", "Content-Digest", "Content-Encoding", "Content-Length", "Content-Md5",
	"Expect", "Host", "Idempotency-Key", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// poster sends the requests of one summary, which share its retries.
type poster struct {
	client  http.Client
	url     string
	header  http.Header
	retries int // This is how many are left.
	backoff time.Duration
}

func (c Client) poster(api api, endpoint *url.URL) *poster {
	header := http.Header{}
	for name, values := range c.Header {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	for _, name := range foreignFields {
		header.Del(name)
	}
	for name, value := range api.defaults {
		header.Set(name, cmp.Or(header.Get(name), value))
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json")
	if key := strings.TrimSpace(c.APIKey); key != "" {
		header.Set(api.keyHeader, api.keyPrefix+key)
	}
	client := *cmp.Or(c.HTTPClient, http.DefaultClient)
	client.CheckRedirect = sameOrigin(client.CheckRedirect)
	return &poster{
		client: client, url: endpoint.String(), header: header,
		retries: cmp.Or(c.Retries, defaultRetries), backoff: firstWait,
	}
}

// sameOrigin returns a redirect policy that also refuses to leave the first request's origin. By
// default, net/http would hand the transcript and a header such as X-Api-Key to any host.
func sameOrigin(policy func(*http.Request, []*http.Request) error) func(*http.Request, []*http.Request) error {
	return func(req *http.Request, via []*http.Request) error {
		first := via[0].URL
		if req.URL.Scheme != first.Scheme || req.URL.Host != first.Host || req.Method != http.MethodPost || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		if policy != nil {
			return policy(req, via)
		}
		return nil
	}
}

// post returns the body of a successful response. It retries after a failure that may not last.
func (p *poster) post(ctx context.Context, body []byte) ([]byte, error) {
	for {
		reply, header, err := p.once(ctx, body)
		if err == nil || p.retries <= 0 || !passing(err) {
			return reply, err
		}
		wait, named := retryAfter(header)
		if !named {
			// The jitter keeps calls that failed together from being retried together.
			wait = p.backoff - rand.N(p.backoff/4)
		}
		if deadline, ok := ctx.Deadline(); wait > maxWait || ok && wait >= time.Until(deadline) {
			return nil, fmt.Errorf("a retry in %v is too far off: %w", wait.Round(time.Millisecond), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
		p.retries, p.backoff = p.retries-1, min(2*p.backoff, lastWait)
	}
}

var errTooLarge = fmt.Errorf("the response is over %d MiB", maxReply>>20)

func (p *poster) once(ctx context.Context, body []byte) ([]byte, http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return nil, nil, withoutURL(err)
	}
	req.Header = p.header.Clone()
	resp, err := p.client.Do(req)
	if err != nil {
		return nil, nil, withoutURL(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case resp.StatusCode/100 != 2:
		return nil, resp.Header, &statusError{code: resp.StatusCode, message: errorMessage(reply)}
	case err != nil:
		return nil, nil, fmt.Errorf("reading the response: %w", err)
	case len(reply) > maxReply:
		return nil, nil, errTooLarge
	}
	return reply, nil, nil
}

// passing reports whether the same request might succeed later.
func passing(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code == http.StatusRequestTimeout || status.code == http.StatusTooManyRequests || status.code/100 == 5
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, errTooLarge) && !errors.Is(err, http.ErrSchemeMismatch)
}

// retryAfter returns the pause that a response asks for, and reports whether it asks for one.
func retryAfter(header http.Header) (time.Duration, bool) {
	if wait, ok := duration(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	value := header.Get("Retry-After")
	at, err := http.ParseTime(value)
	if err != nil {
		return duration(value, time.Second)
	}
	// The date is by the server's clock, which need not agree with ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0), true
}

func duration(number string, unit time.Duration) (time.Duration, bool) {
	const longest = 1000 * time.Hour // A longer time could overflow.
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(longest))), true
	}
	return 0, false
}

// Package proxy puts Winnow's transport behind a reverse proxy, so that a program in
// any language can use it by changing its base URL.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"

	"github.com/winnow/winnow/transport"
)

// IDHeader is the header that names a request's conversation, by default. It is
// not passed on to the upstream.
const IDHeader = "X-Winnow-Conversation"

// Options configure a [Proxy].
type Options struct {
	// Upstream is the provider's base URL, and the only place that requests go to.
	// If it is nil, each goes to the host in its own URL, which the caller must have chosen.
	Upstream *url.URL
	// Transport configures the compaction. The proxy sets its Base and OnEvent.
	Transport transport.Options
	// IDHeader is the header that names a request's conversation. If it is empty,
	// the constant [IDHeader] is used, and after that the headers of well-known agents.
	IDHeader string
	// RootCAs are the certificates that the upstream's may descend from. Nil means the system's.
	RootCAs *x509.CertPool
	// Logger gets a line for each compaction and each failure. It gets no URL and no
	// header but the id, since those can hold credentials. Nil is silent.
	Logger *slog.Logger
}

// Proxy is an [http.Handler] that forwards requests to an upstream, and compacts
// those that ask a model for a reply.
type Proxy struct {
	forward   httputil.ReverseProxy
	transport *transport.Transport
	base      *http.Transport
	upstream  *url.URL
	idHeader  string
	log       *slog.Logger
	own       *http.ServeMux
	// unreachable counts the requests for which the upstream gave no response.
	unreachable atomic.Int64
}

// New returns a proxy. It does no I/O.
func New(opts Options) (*Proxy, error) {
	p := &Proxy{
		upstream: opts.Upstream, idHeader: cmp.Or(opts.IDHeader, IDHeader),
		log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		// A model may think for many minutes before its first byte, so only the client
		// can say how long is too long. The default transport sets no such limit.
		base: http.DefaultTransport.(*http.Transport).Clone(),
	}
	p.base.MaxIdleConnsPerHost = p.base.MaxIdleConns // There is seldom more than one host.
	p.base.DisableCompression = true                 // Compression that the client did not ask for could delay a stream.
	p.base.DialContext = writingWhole(p.base.DialContext)
	if opts.RootCAs != nil {
		p.base.TLSClientConfig = &tls.Config{RootCAs: opts.RootCAs}
	}
	opts.Transport.Base, opts.Transport.OnEvent = p.base, p.logEvent
	var err error
	if p.transport, err = transport.New(opts.Transport); err != nil {
		return nil, err
	}
	p.forward = httputil.ReverseProxy{
		Rewrite: p.rewrite, Transport: p.transport, ErrorHandler: p.fail,
		BufferPool:    new(copyBuffers),
		FlushInterval: -1, // Every write goes out at once.
		ErrorLog:      slog.NewLogLogger(p.log.Handler(), slog.LevelWarn),
	}
	p.own = p.routes()
	return p, nil
}

// ServeHTTP implements [http.Handler].
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		http.Error(w, "winnow serve is not a forward proxy; use its address as the base URL", http.StatusMethodNotAllowed)
		return
	}
	if strings.HasPrefix(r.URL.Path, ownPrefix) {
		p.own.ServeHTTP(w, r)
		return
	}
	if refuseSocket(w, r) {
		return
	}
	if id := p.conversationOf(r.Header); id != "" {
		r = r.WithContext(transport.WithID(r.Context(), id))
	}
	p.forward.ServeHTTP(w, r)
}

// Close releases the conversations and the idle connections. Requests that are in
// progress may finish.
func (p *Proxy) Close() error {
	p.base.CloseIdleConnections()
	return p.transport.Close()
}

func (p *Proxy) rewrite(r *httputil.ProxyRequest) {
	target := *cmp.Or(p.upstream, &url.URL{Scheme: r.In.URL.Scheme, Host: r.In.URL.Host})
	// SDKs disagree on whether a base URL ends in /v1, so people put it in both the
	// upstream and the client's base URL. No API has that element twice in a row.
	base := strings.TrimSuffix(target.Path, "/")
	if strings.HasPrefix(r.In.URL.Path, "/"+path.Base(base)+"/") && strings.HasPrefix(path.Base(base), "v1") {
		target.Path, target.RawPath = path.Dir(base), ""
	}
	r.SetURL(&target)
	r.Out.Header.Del(IDHeader)
}

// fail answers a request for which the upstream gave no response.
func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == context.Canceled {
		return // The client has gone, and there is no one to tell.
	}
	p.unreachable.Add(1)
	p.log.Error("no response from the upstream", "error", err)
	writeFailure(w, r, "winnow: no response from "+r.URL.Host+": "+err.Error())
}

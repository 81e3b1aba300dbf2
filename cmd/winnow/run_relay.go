package main

import (
	"crypto/rand"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/transport"
)

// relay is the proxy of one run of an agent. An agent may call several providers, so each request
// names its upstream in its path: /SECRET/https/api.example.com/v1/messages. Only the agent is told
// the secret, so no other user of the machine, and no web page, can send anything through it.
type relay struct {
	// base is the address up to the upstream's scheme, and prefix is its path.
	base, prefix string
	options      proxy.Options
	server       http.Server
	// proxy is made at its first use, since pointing the agent may change the options.
	proxy func() (*proxy.Proxy, error)
}

// codexDefault stands in a path for the upstream that Codex has when none is configured. Which that
// is depends on how it is signed in, and only its requests show that.
const codexDefault = "codex/default"

func startRelay(opts transport.Options, getenv func(string) string) (*relay, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{prefix: "/" + rand.Text() + "/"}
	r.base, r.options = "http://"+l.Addr().String()+r.prefix, proxy.Options{Transport: opts, RootCAs: agentsRoots(getenv)}
	r.proxy = sync.OnceValues(func() (*proxy.Proxy, error) { return proxy.New(r.options) })
	r.server = http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = r.server.Serve(l) }() // It serves until it is closed.
	return r, nil
}

// agentsRoots returns the system's certificates with those that agents are told to trust, as on a
// company's network. It returns nil if there are no such others.
func agentsRoots(getenv func(string) string) (roots *x509.CertPool) {
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "REQUESTS_CA_BUNDLE"} {
		if pem, err := os.ReadFile(getenv(name)); err == nil {
			if roots == nil {
				if roots, err = x509.SystemCertPool(); err != nil {
					roots = x509.NewCertPool()
				}
			}
			roots.AppendCertsFromPEM(pem)
		}
	}
	return roots
}

// address returns the address at which the relay serves an upstream's. What is not an address of
// the web comes back as it is.
func (r *relay) address(upstream string) string {
	u, err := parseURL("", upstream)
	if err != nil || u.User != nil || strings.HasPrefix(upstream, r.base) {
		return upstream
	}
	return r.base + u.Scheme + "/" + upstream[len(u.Scheme+"://"):]
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	rest, ok := strings.CutPrefix(req.URL.RequestURI(), r.prefix)
	target, err := upstreamIn(rest, req.Header)
	if !ok || err != nil {
		http.NotFound(w, req)
		return
	}
	p, err := r.proxy()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	req = req.Clone(req.Context())
	req.URL = target
	p.ServeHTTP(w, req)
}

// upstreamIn returns the address that a request stands for, given what follows the secret in its path.
func upstreamIn(rest string, header http.Header) (*url.URL, error) {
	if path, ok := strings.CutPrefix(rest, codexDefault); ok {
		if rest = "https/api.openai.com/v1" + path; header.Get("Chatgpt-Account-Id") != "" {
			rest = "https/chatgpt.com/backend-api/codex" + path
		}
	}
	return parseURL("", strings.Replace(rest, "/", "://", 1))
}

// close ends the relay, and returns what it has done.
func (r *relay) close() transport.Totals {
	_ = r.server.Close() // The agent has ended, so no reply is awaited.
	p, err := r.proxy()
	if err != nil {
		return transport.Totals{}
	}
	defer p.Close()
	return p.Totals()
}

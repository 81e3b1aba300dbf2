package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"

	"github.com/winnow/winnow/transport"
)

// ownPrefix starts the paths that the proxy answers itself. No provider's API has it.
const ownPrefix = "/winnow/"

func (p *Proxy) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /winnow/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /winnow/metrics", p.metrics)
	mux.HandleFunc("DELETE /winnow/conversations/{id...}", p.delete)
	return mux
}

// delete ends a conversation. The request must have the credentials that the conversation's requests have.
func (p *Proxy) delete(w http.ResponseWriter, r *http.Request) {
	forwarded := &httputil.ProxyRequest{In: r, Out: r.Clone(r.Context())}
	p.rewrite(forwarded)
	id := r.PathValue("id")
	switch err := p.transport.Delete(r.Context(), p.transport.CallerOf(forwarded.Out), id); {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case id == "" || errors.Is(err, transport.ErrNoConversation):
		http.Error(w, "winnow: no conversation with this id has been used with these credentials", http.StatusNotFound)
	default:
		p.log.Error("a conversation could not be deleted", "error", err)
		http.Error(w, "winnow: the conversation could not be deleted; try again", http.StatusServiceUnavailable)
	}
}

// Totals returns what the proxy's transport has done so far.
func (p *Proxy) Totals() transport.Totals { return p.transport.Totals() }

// metrics writes the totals in Prometheus's text format. Nothing in them comes from a client.
func (p *Proxy) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	describe := func(name, help string) {
		fmt.Fprintf(w, "# HELP winnow_%[1]s_total %[2]s\n# TYPE winnow_%[1]s_total counter\n", name, help)
	}
	counter := func(name, help string, n int64) {
		describe(name, help)
		fmt.Fprintf(w, "winnow_%s_total %d\n", name, n)
	}
	failures := func(kind string, n int64) { fmt.Fprintf(w, "winnow_failures_total{kind=%q} %d\n", kind, n) }
	t := p.Totals()
	counter("requests", "Model requests.", t.Requests)
	counter("tokens_before", "Tokens in the requests as clients sent them.", t.TokensBefore)
	counter("tokens_after", "Tokens in the requests as the upstream got them.", t.TokensAfter)
	counter("compactions", "Compactions.", t.Compactions)
	counter("recalls", "Requests to which recalled passages were attached.", t.Recalls)
	counter("summary_calls", "Calls for a summary.", int64(t.Summaries.Calls))
	counter("summary_input_tokens", "Input tokens of those calls, the cached ones included.", int64(t.Summaries.Input))
	counter("summary_cached_tokens", "Input tokens of those calls that were read from the cache.", int64(t.Summaries.CacheRead))
	counter("summary_output_tokens", "Output tokens of those calls.", int64(t.Summaries.Output))
	describe("failures", "Failures, by kind.")
	failures("passed", t.Passed)
	failures("too_large", t.TooLarge)
	failures("refused", t.Refused)
	failures("survived", t.Warnings)
	failures("unreachable", p.unreachable.Load())
}

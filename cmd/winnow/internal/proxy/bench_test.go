package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

// BenchmarkServe times one request, from a client through a proxy to an upstream that
// answers at once, all on loopback. The difference between winnow and bare is the
// latency that Winnow adds.
//
// The requests take turns at ending in one of two new steps, so each has two messages
// that the proxy did not see in the one before. The longest history is past a window of
// 200,000 tokens, and is compacted once, before the timing starts. In winnow-searching the step
// ends in a message of the user's, for which automatic recall searches what was removed. In
// winnow-whole the window is so large that the body goes out as it came.
func BenchmarkServe(b *testing.B) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"Done."}}]}`)
	}))
	defer upstream.Close()
	target, err := url.Parse(upstream.URL)
	require.NoError(b, err)

	for _, calls := range []int{10, 300, 1000} {
		raw := testkit.RecordedCalls(b, calls)
		steps := twoEndings(b, raw, func(id string) []winnow.Message {
			return []winnow.Message{winnow.Assistant("", winnow.Call(id, "read", `{"path":"go.mod"}`)), winnow.ToolResult(id, "module shop")}
		})
		turns := twoEndings(b, raw, func(id string) []winnow.Message {
			return []winnow.Message{winnow.Assistant("That is " + id + "."), winnow.User("Go on.")}
		})
		b.Run(fmt.Sprintf("calls=%d/impl=bare", calls), func(b *testing.B) {
			timeRequests(b, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1}, steps)
		})
		for _, c := range []struct {
			name   string
			window int
			bodies [3][]byte
		}{{"winnow", 200_000, steps}, {"winnow-searching", 200_000, turns}, {"winnow-whole", 1_000_000, steps}} {
			b.Run(fmt.Sprintf("calls=%d/impl=%s", calls, c.name), func(b *testing.B) {
				p, err := proxy.New(proxy.Options{Upstream: target, Transport: transport.Options{Window: c.window}})
				require.NoError(b, err)
				defer p.Close()
				timeRequests(b, p, c.bodies)
				require.LessOrEqual(b, p.Totals().Compactions, int64(1))
			})
		}
	}
}

// twoEndings returns two bodies that each add a different step to raw, and then raw.
func twoEndings(b *testing.B, raw []byte, step func(id string) []winnow.Message) (bodies [3][]byte) {
	body, err := wire.Decode(raw, nil)
	require.NoError(b, err)
	bodies[2] = raw
	for i := range 2 {
		bodies[i], err = body.Encode(append(body.Prompt.Messages, step(fmt.Sprint("part_", i))...))
		require.NoError(b, err)
	}
	return bodies
}

func timeRequests(b *testing.B, handler http.Handler, bodies [3][]byte) {
	server := httptest.NewServer(handler)
	defer server.Close()
	post := func(body []byte) {
		req, err := http.NewRequest(http.MethodPost, server.URL+"/v1/chat/completions", bytes.NewReader(body))
		require.NoError(b, err)
		req.Header.Set(proxy.IDHeader, "one")
		resp, err := server.Client().Do(req)
		require.NoError(b, err)
		defer resp.Body.Close()
		_, err = io.Copy(io.Discard, resp.Body)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, resp.StatusCode)
	}
	post(bodies[2])
	post(bodies[1])
	post(bodies[0])
	for i := 1; b.Loop(); i++ {
		post(bodies[i%2])
	}
	b.ReportMetric(float64(len(bodies[0])), "body-bytes")
}

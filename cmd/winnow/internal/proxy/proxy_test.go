package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

// rig is a proxy on loopback, with its log.
type rig struct {
	t    *testing.T
	url  string
	stop context.CancelFunc
	// wait returns what Serve returned.
	wait func() error

	mu  sync.Mutex
	log strings.Builder
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func upstream(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func start(t *testing.T, target string, opts Options, grace time.Duration) *rig {
	r := &rig{t: t}
	var err error
	opts.Upstream, err = url.Parse(target)
	require.NoError(t, err)
	opts.Logger, opts.Transport.Window = slog.New(slog.NewTextHandler(r, nil)), 5000
	p, err := New(opts)
	require.NoError(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- p.Serve(ctx, l, grace) }()
	r.url, r.stop, r.wait = "http://"+l.Addr().String(), stop, sync.OnceValue(func() error { return <-done })
	t.Cleanup(func() {
		_ = r.wait() // The tests of shutting down look at it.
		assert.NoError(t, p.Close())
	})
	return r
}

// open posts a body with headers given as names and values in turn.
func (r *rig) open(path, body string, headers ...string) *http.Response {
	req, err := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	require.NoError(r.t, err)
	return resp
}

func (r *rig) post(path, body string, headers ...string) (int, string) {
	resp := r.open(path, body, headers...)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	return resp.StatusCode, string(reply)
}

func fixture(t *testing.T, format string) string {
	data, err := os.ReadFile("../../../../testdata/" + format + ".json")
	require.NoError(t, err)
	return string(data)
}

const small = `{"model":"m","messages":[{"role":"user","content":"hi"}]}`

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func TestEachFormatIsCompactedWithItsCredentialsPassedOnAndNotLogged(t *testing.T) {
	credentials := []string{"Authorization", "Bearer s3cret-a", "X-Api-Key", "s3cret-b", "Cookie", "session=s3cret-c"}
	target := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(credentials); i += 2 {
			assert.Equal(t, credentials[i+1], r.Header.Get(credentials[i]))
		}
		assert.Equal(t, "key=s3cret-d", r.URL.RawQuery)
		assert.Empty(t, r.Header.Get(IDHeader)+r.Header.Get("X-Forwarded-For"))
		echo(w, r)
	})
	r := start(t, target, Options{}, time.Minute)
	for format, path := range map[string]string{
		"openai-chat": "/v1/chat/completions", "openai-responses": "/v1/responses", "anthropic": "/v1/messages", "gemini": "/v1beta/models/g:generateContent",
	} {
		body := fixture(t, format)
		_, sent := r.post(path+"?key=s3cret-d", body, append(credentials, IDHeader, format+"\u202e")...)
		assert.Less(t, len(sent), len(body)*3/4, format)
		assert.Regexp(t, `msg=compacted format=`+format+` model=\S+ conversation="`+format+`\\u202e" before=\d+ after=\d+`, r.logged())
	}
	_, sent := r.post("/v1/chat/completions?key=s3cret-d", small, credentials...)
	assert.Equal(t, small, sent)
	_, sent = r.post("/v1/chat/completions?key=s3cret-d", "not JSON", credentials...)
	assert.Equal(t, "not JSON", sent)

	assert.Contains(t, r.logged(), `msg="sent unchanged"`)
	assert.Equal(t, 5, strings.Count(r.logged(), "\n"), "a request that needs nothing is not logged")
	assert.NotContains(t, r.logged(), "s3cret")
}

func TestARefusalIsMendedAndLogged(t *testing.T) {
	var sizes []int64
	r := start(t, upstream(t, func(w http.ResponseWriter, r *http.Request) {
		if sizes = append(sizes, r.ContentLength); len(sizes) == 1 {
			http.Error(w, `{"error":{"code":"context_length_exceeded","message":"Your input exceeds the context window."}}`, http.StatusBadRequest)
		}
	}), Options{}, time.Minute)
	status, _ := r.post("/v1/chat/completions", fixture(t, "openai-chat"))
	assert.Equal(t, http.StatusOK, status)
	require.Len(t, sizes, 2)
	assert.Less(t, sizes[1], sizes[0])
	assert.Contains(t, r.logged(), `msg="compacted after a refusal"`)
}

// idStore notes the ids under which conversations are saved.
type idStore struct {
	store.Memory
	ids sync.Map
}

func (s *idStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.ids.Store(id, true)
	return s.Memory.Swap(ctx, id, old, next)
}

func TestAHeaderNamesTheConversationInTheStore(t *testing.T) {
	var saved idStore
	target := upstream(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Session-Id")) })
	r := start(t, target, Options{IDHeader: "session-id", Transport: transport.Options{Conversation: winnow.Options{Store: &saved}}}, time.Minute)
	r.post("/v1/chat/completions", small)
	_, passed := r.post("/v1/chat/completions", small, "Session-Id", "ferry")
	assert.Equal(t, "ferry", passed, "a header that is not Winnow's own goes on to the upstream")
	var ids []string
	for id := range saved.ids.Range {
		ids = append(ids, fmt.Sprint(id))
	}
	require.NotEmpty(t, ids)
	for _, id := range ids {
		assert.True(t, strings.HasSuffix(id, "ferry"), id)
	}
}

func TestPathsAreJoined(t *testing.T) {
	target := upstream(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	for _, c := range [][3]string{
		{"", "/v1/models", "/v1/models"},
		{"/v1", "/models", "/v1/models"},
		{"/v1", "/v1/models", "/v1/models"},
		{"/api/v1/", "/v1/models", "/api/v1/models"},
		{"/api", "/api/tags", "/api/api/tags"},
		{"/ai?version=2", "/model/a%2Fb/converse?x=1", "/ai/model/a%2Fb/converse?version=2&x=1"},
	} {
		_, got := start(t, target+c[0], Options{}, time.Minute).post(c[1], "")
		assert.Equal(t, c[2], got)
	}
}

func TestRequestsGoToTheUpstreamAndNowhereElse(t *testing.T) {
	elsewhere := upstream(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went to another server") })
	host := strings.TrimPrefix(elsewhere, "http://")
	target := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotEqual(t, host, r.Host)
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	r := start(t, target, Options{}, time.Minute)
	for line, want := range map[string]string{"GET " + elsewhere + "/a": "307", "GET //" + host + "/a": "307", "GET /a": "307", "CONNECT " + host: "405"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		require.NoError(t, err)
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", line, host)
		status, err := bufio.NewReader(conn).ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, status, want, line)
		require.NoError(t, conn.Close())
	}
}

func TestNoResponseGivesAnErrorInTheProvidersShape(t *testing.T) {
	target := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			assert.NoError(t, conn.Close())
		}
	})
	r := start(t, target, Options{}, time.Minute)
	const (
		openAI    = `{"error":{"message":"TEXT","type":"server_error","param":null,"code":"upstream_unreachable"}}`
		anthropic = `{"type":"error","error":{"type":"api_error","message":"TEXT"}}`
		gemini    = `{"error":{"code":502,"message":"TEXT","status":"UNAVAILABLE"}}`
	)
	for _, c := range []struct {
		path, want string
		headers    []string
	}{
		{"/v1/chat/completions", openAI, nil},
		{"/api/chat/completions", openAI, nil},
		{"/v1/responses", openAI, nil},
		{"/v1/models", openAI, nil},
		{"/v1/messages", anthropic, nil},
		{"/v1/models", anthropic, []string{"Anthropic-Version", "2023-06-01"}},
		{"/v1beta/models/g:streamGenerateContent", gemini, nil},
		{"/v1beta/files", gemini, []string{"X-Goog-Api-Key", "s3cret"}},
		{"/api/chat", `{"error":"TEXT"}`, nil},
		{"/model/arn:aws:bedrock:profile%2Fm/converse", `{"message":"TEXT"}`, nil},
		{"/model/m/converse-stream", `{"message":"TEXT"}`, nil},
	} {
		status, reply := r.post(c.path+"?key=s3cret", small, c.headers...)
		assert.Equal(t, http.StatusBadGateway, status)
		before, after, _ := strings.Cut(c.want, "TEXT")
		assert.True(t, strings.HasPrefix(reply, before+"winnow: no response from 127.0.0.1:") && strings.HasSuffix(reply, after), "%s: %s", c.path, reply)
		assert.NotContains(t, reply+r.logged(), "s3cret")
	}
	assert.Contains(t, r.logged(), "no response from the upstream")
}

// slowStream sends one line at once, and a second only when it is released. A proxy
// that held the first back would leave its test waiting.
func slowStream(t *testing.T, contentType string, release <-chan struct{}, left chan<- struct{}) string {
	return upstream(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", "13")
		fmt.Fprint(w, "first\n")
		assert.NoError(t, http.NewResponseController(w).Flush())
		select {
		case <-release:
			fmt.Fprint(w, "second\n")
		case <-r.Context().Done():
			close(left)
		}
	})
}

func firstLine(t *testing.T, body io.Reader) *bufio.Reader {
	lines := bufio.NewReader(body)
	line, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "first\n", line)
	return lines
}

func TestAStreamIsNotHeldBackAndOutlivesTheStartOfShutdown(t *testing.T) {
	for _, contentType := range []string{"text/event-stream", "application/json"} {
		release := make(chan struct{})
		r := start(t, slowStream(t, contentType, release, make(chan struct{})), Options{}, time.Minute)
		resp := r.open("/v1/chat/completions", small)
		lines := firstLine(t, resp.Body)

		r.stop()
		require.Eventually(t, func() bool { return strings.Contains(r.logged(), "shutting down") }, time.Minute, time.Millisecond)
		close(release)
		rest, err := io.ReadAll(lines)
		require.NoError(t, err)
		assert.Equal(t, "second\n", string(rest))
		require.NoError(t, resp.Body.Close())
		assert.NoError(t, r.wait())
	}
}

func TestShutdownCutsOffAStreamThatOutlastsTheGrace(t *testing.T) {
	left := make(chan struct{})
	r := start(t, slowStream(t, "text/event-stream", nil, left), Options{}, time.Millisecond)
	resp := r.open("/v1/chat/completions", small)
	defer resp.Body.Close()
	lines := firstLine(t, resp.Body)
	r.stop()
	assert.ErrorContains(t, r.wait(), "were cut off")
	_, err := io.ReadAll(lines)
	assert.Error(t, err, "the client can tell that the reply is not whole")
	<-left
}

func TestAClientThatLeavesCancelsTheUpstreamRequest(t *testing.T) {
	left := make(chan struct{})
	r := start(t, slowStream(t, "text/event-stream", nil, left), Options{}, time.Minute)
	resp := r.open("/v1/chat/completions", small)
	firstLine(t, resp.Body)
	require.NoError(t, resp.Body.Close())
	<-left
	assert.NotContains(t, r.logged(), "level=ERROR")
}

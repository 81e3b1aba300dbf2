package transport_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

func TestNewRefusesBadOptions(t *testing.T) {
	anyWindow := func(string) int { return window }
	silent := winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) { return winnow.Summary{}, nil })
	for want, opts := range map[string]transport.Options{
		"negative":      {Window: window, MaxBytes: -1},
		"WithID":        {Window: window, Conversation: winnow.Options{ID: "one"}},
		"Policy.Window": {WindowFor: anyWindow, Conversation: winnow.Options{Policy: winnow.Policy{Window: window}}},
		"MinGain":       {WindowFor: anyWindow, Conversation: winnow.Options{MinGain: new(2.0)}},
		"SummaryModel":  {Window: window, SummaryModel: "m", Conversation: winnow.Options{Summarizers: winnow.Summarizers{Cheap: silent}}},
	} {
		_, err := transport.New(opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestAZeroTransportSaysWhatIsWrong(t *testing.T) {
	var zero transport.Transport
	_, err := zero.Fit(t.Context(), transport.Request{Body: newChat().body()})
	require.ErrorContains(t, err, "not made by New")

	r := newRig(t, transport.Options{}, nil)
	_, err = zero.RoundTrip(r.request(t.Context(), chatPath, newChat().body())) //nolint:bodyclose // there is no response
	require.ErrorContains(t, err, "not made by New")
	assert.NoError(t, zero.Close())
}

func TestFormatAndModelComeFromThePath(t *testing.T) {
	const vertex = "/v1/projects/p/locations/l"
	bodies := map[winnow.Provider]string{
		winnow.OpenAIChat:      `{"messages":[{"role":"user","content":"Hi"}]}`,
		winnow.OpenAIResponses: `{"input":"Hi"}`,
		winnow.Anthropic:       `{"messages":[{"role":"user","content":"Hi"}]}`,
		winnow.Gemini:          `{"contents":[{"parts":[{"text":"Hi"}]}]}`,
	}
	r := newRig(t, transport.Options{}, nil)
	for i, c := range []struct {
		path   string
		format winnow.Provider
		model  string
	}{
		{chatPath, winnow.OpenAIChat, ""},
		{"/api/v1/chat/completions/", winnow.OpenAIChat, ""},
		{"/v1beta/openai/chat/completions", winnow.OpenAIChat, ""},
		{"/openai/deployments/big/chat/completions?api-version=1", winnow.OpenAIChat, "big"},
		{"/v1/responses", winnow.OpenAIResponses, ""},
		{"/v1/account/gateway/openai/responses", winnow.OpenAIResponses, ""},
		{"/anthropic/v1/messages?beta=true", winnow.Anthropic, ""},
		{vertex + "/publishers/anthropic/models/claude-x@1:streamRawPredict", winnow.Anthropic, "claude-x@1"},
		{"/v1beta/models/gemini-x:generateContent", winnow.Gemini, "gemini-x"},
		{"/models/gateway/v1beta/models/gemini-x:streamGenerateContent?alt=sse", winnow.Gemini, "gemini-x"},
		{vertex + "/publishers/google/models/gemini-x:generateContent", winnow.Gemini, "gemini-x"},
	} {
		r.do(r.request(t.Context(), c.path, []byte(bodies[c.format])))
		events := r.eventsOf(transport.Fitted)
		require.Len(t, events, i+1, c.path)
		assert.Equal(t, c.format, events[i].Format, c.path)
		assert.Equal(t, c.model, events[i].Model, c.path)
		assert.Equal(t, bodies[c.format], r.last().body)
	}
}

// spy is a body that records its use.
type spy struct {
	io.Reader
	reads, closes atomic.Int32
}

func (s *spy) Read(p []byte) (int, error) { s.reads.Add(1); return s.Reader.Read(p) }
func (s *spy) Close() error               { s.closes.Add(1); return nil }

func TestOtherRequestsPassUntouchedAndUnread(t *testing.T) {
	var got *http.Request
	want := &http.Response{Body: http.NoBody}
	r := newRig(t, transport.Options{Base: roundTripper(func(req *http.Request) (*http.Response, error) { got = req; return want, nil })}, nil)
	for _, target := range []string{
		"GET " + chatPath, "DELETE /v1/responses", "POST /v1/chat/completions/abc", "POST /v1/embeddings",
		"POST /v1/batches", "POST /v1/messages/batches", "POST /v1/threads/abc/messages",
		"POST /v1beta/models/g:batchGenerateContent",
	} {
		method, path, _ := strings.Cut(target, " ")
		body := &spy{Reader: bytes.NewReader(newChat().body())}
		req := r.request(t.Context(), path, nil)
		req.Method, req.Body = method, body
		resp, err := r.RoundTrip(req)
		require.NoError(t, err)
		assert.Same(t, req, got, target)
		assert.Same(t, want, resp, target)
		assert.Zero(t, body.reads.Load(), target)
		assert.NoError(t, resp.Body.Close())
	}
	assert.Empty(t, r.eventsOf())
}

func TestWhatCannotBeFittedGoesUnchangedWithAnEvent(t *testing.T) {
	long := newChat().steps("alpha", 40)
	unknown := long
	unknown.model = "mystery"
	for want, c := range map[string]struct {
		path   string
		body   []byte
		header []string
	}{
		"wire:":            {chatPath, []byte(`{"messages":[`), nil},
		"no body":          {chatPath, nil, nil},
		"compressed":       {chatPath, long.body(), []string{"Content-Encoding", "br"}},
		"signed":           {chatPath, long.body(), []string{"Authorization", "AWS4-HMAC-SHA256 Signature=0"}},
		"no window":        {chatPath, unknown.body(), nil},
		"holds the":        {"/v1/responses", []byte(`{"model":"gpt-4o","previous_response_id":"r","input":"Go on"}`), nil},
		"server holds the": {"/v1beta/models/gpt-4o:generateContent", []byte(`{"cachedContent":"c","contents":[]}`), nil},
	} {
		r := newRig(t, transport.Options{WindowFor: func(model string) int { return map[string]int{"gpt-4o": window}[model] }}, nil)
		r.do(r.request(t.Context(), c.path, c.body, c.header...))
		assert.Equal(t, string(c.body), r.last().body, want)
		require.Len(t, r.eventsOf(), 1, want)
		assert.Equal(t, transport.Passed, r.eventsOf()[0].Kind)
		assert.ErrorContains(t, r.eventsOf()[0].Err, want)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestAnOversizeBodyArrivesWhole(t *testing.T) {
	const size = wire.MaxBytes + 1000
	for _, claimed := range []int64{size, -1} {
		var arrived int64
		r := newRig(t, transport.Options{Base: roundTripper(func(req *http.Request) (resp *http.Response, err error) {
			arrived, err = io.Copy(io.Discard, req.Body)
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, errors.Join(err, req.Body.Close())
		})}, nil)
		body := &spy{Reader: io.LimitReader(zeros{}, size)}
		req := r.request(t.Context(), chatPath, nil)
		req.Body, req.ContentLength = body, claimed
		r.do(req)
		assert.EqualValues(t, size, arrived)
		assert.EqualValues(t, 1, body.closes.Load())
		assert.ErrorContains(t, r.eventsOf(transport.Passed)[0].Err, "over the limit")
	}
}

func TestTheRequestIsNotModifiedAndTheNewOneCanBeReplayed(t *testing.T) {
	r := newRig(t, transport.Options{}, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == chatPath {
			http.Redirect(w, req, "/moved"+chatPath, http.StatusTemporaryRedirect)
		}
	})
	original := newChat().steps("alpha", 40).body()
	r.do(r.request(t.Context(), chatPath, original))
	all := r.requests()
	require.Len(t, all, 2)
	assert.Less(t, len(all[0].body), len(original))
	assert.Equal(t, all[0].body, all[1].body)

	var out *http.Request
	r.restart(transport.Options{Base: roundTripper(func(req *http.Request) (*http.Response, error) {
		out = req
		return nil, io.ErrUnexpectedEOF
	})})
	body := &spy{Reader: bytes.NewReader(original)}
	req := r.request(t.Context(), chatPath, original, "Accept-Encoding", "br", "Content-Length", "1")
	req.Body = body
	header := req.Header.Clone()
	_, err := r.RoundTrip(req) //nolint:bodyclose // there is no response
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, header, req.Header)
	assert.Same(t, body, req.Body)
	assert.EqualValues(t, len(original), req.ContentLength)
	assert.EqualValues(t, 1, body.closes.Load())

	sent, _ := io.ReadAll(out.Body)
	again, err := out.GetBody()
	require.NoError(t, err)
	replayed, _ := io.ReadAll(again)
	assert.Equal(t, sent, replayed)
	assert.EqualValues(t, len(sent), out.ContentLength)
}

func TestFailuresCloseTheBodyAndSendNothing(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	try := func(ctx context.Context, body io.ReadCloser) error {
		req := r.request(ctx, chatPath, nil)
		req.Body = body
		_, err := r.RoundTrip(req) //nolint:bodyclose // there is no response
		return err
	}

	broken := &spy{Reader: iotest.ErrReader(io.ErrNoProgress)}
	assert.ErrorIs(t, try(t.Context(), broken), io.ErrNoProgress)
	assert.EqualValues(t, 1, broken.closes.Load())

	ctx, cancel := context.WithCancel(t.Context())
	stalled, w := io.Pipe()
	go func() { _, _ = w.Write([]byte("{")); cancel() }()
	assert.ErrorIs(t, try(ctx, stalled), context.Canceled)

	require.NoError(t, r.Close())
	late := &spy{Reader: bytes.NewReader(newChat().body())}
	assert.ErrorIs(t, try(t.Context(), late), transport.ErrClosed)
	assert.EqualValues(t, 1, late.closes.Load())
	assert.Empty(t, r.requests())
}

func TestWhatIsTooLargeGoesOutSmallestForTheProviderToJudge(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	c := newChat()
	c.system = strings.Repeat("A rule that must stay. ", 1000)
	c = c.steps("alpha", 10)
	sent := r.send(t.Context(), c)
	assert.Contains(t, sent, c.system)
	assert.Less(t, len(sent), len(c.body()))
	require.Len(t, r.eventsOf(), 1)
	assert.Equal(t, transport.TooLarge, r.eventsOf()[0].Kind)
	assert.ErrorAs(t, r.eventsOf()[0].Err, new(*winnow.TooLargeError))
}

func TestClassifyMarksMessages(t *testing.T) {
	r := newRig(t, transport.Options{Classify: func(_ int, m winnow.Message) wire.Marks {
		return wire.Marks{Pinned: m.Role == winnow.RoleTool && strings.Contains(m.Parts[0].Text, "precious")}
	}}, nil)
	_, sent := r.grow(t.Context(), newChat().step("precious"), "alpha", 4)
	assert.Equal(t, 20, strings.Count(sent, "about precious"))
}

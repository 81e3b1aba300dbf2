package transport_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/transport"
)

// described is a server that needs no network. It answers a GET from its pages, and accepts any POST.
type described struct {
	pages map[string]string
	// hangs says that it never answers a GET.
	hangs bool
	// It refuses the first refusals POSTs. If starting is set, it has no pages until it has accepted one.
	refusals int
	starting bool

	mu    sync.Mutex
	asked []string
	// overtaken says that a GET came before the first POST had been answered.
	posted, overtaken bool
}

func (d *described) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if req.Method == http.MethodGet {
		d.mu.Lock()
		d.asked = append(d.asked, req.URL.RequestURI()+" "+req.Header.Get("Authorization"))
		d.mu.Unlock()
		if d.hangs {
			<-req.Context().Done()
			return nil, req.Context().Err()
		}
		if d.pages[req.URL.Path] == "" || d.starting {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, d.pages[req.URL.Path])
		return w.Result(), nil
	}
	synctest.Wait() // A model takes longer than a page.
	d.overtaken, d.posted = d.overtaken || !d.posted && len(d.asked) > 0, true
	if d.refusals--; d.refusals >= 0 {
		w.WriteHeader(http.StatusBadRequest)
	} else {
		d.starting = false
	}
	return w.Result(), nil
}

// windows sends a request three times, and returns the room that each was fitted to, or 0 if it was passed.
func windows(t *testing.T, opts transport.Options, server *described, address, body string, header ...string) (got []int) {
	synctest.Test(t, func(t *testing.T) {
		opts.Base, opts.OnEvent = server, func(e transport.Event) { got = append(got, e.Report.Window) }
		tr, err := transport.New(opts)
		require.NoError(t, err)
		defer tr.Close()
		for range 3 {
			req := (&rig{t: t}).request(t.Context(), address, []byte(body), append(header, "Authorization", "key")...)
			resp, err := tr.RoundTrip(req)
			require.NoError(t, err)
			require.NoError(t, resp.Body.Close())
			synctest.Wait()
		}
	})
	return got
}

// greeting is a request that leaves 100 tokens for the reply.
func greeting(model, more string) string {
	return fmt.Sprintf(`{"model":%q,"max_tokens":100,%s"messages":[{"role":"user","content":"Hello."}]}`, model, more)
}

func TestAServerIsAskedOnceForItsWindow(t *testing.T) {
	const gemini = `{"contents":[{"parts":[{"text":"Hello."}]}],"generationConfig":{"maxOutputTokens":100}}`
	const ollama = `{"model":"qwen3","messages":[{"role":"user","content":"Hello."}],"options":{"num_predict":100,"num_ctx":64000}}`
	const loaded = `{"models":[{"name":"other:latest","context_length":999},{"name":"qwen3:latest","context_length":8100}]}`
	for name, c := range map[string]struct {
		path, body, page, answer string
		first, asks              int
	}{
		"vLLM":       {chatPath, greeting("m", ""), "/v1/models", `{"data":[{"id":"m","max_model_len":8100},{"id":"n","max_model_len":999}]}`, 0, 1},
		"OpenRouter": {"/api" + chatPath, greeting("a/m", ""), "/api/v1/models", `{"data":[{"id":"a/m","context_length":8100}]}`, 0, 1},
		"llama.cpp":  {chatPath, greeting("gpt-4o", ""), "/props", `{"default_generation_settings":{"n_ctx":8100}}`, 127_900, 2},
		"Ollama":     {chatPath, greeting("qwen3", ""), "/api/ps", loaded, 0, 3},
		"num_ctx":    {"/api/chat", ollama, "/api/ps", loaded, 63_900, 1},
		"Anthropic":  {"/v1/messages", greeting("claude-opus-9", ""), "/v1/models/claude-opus-9", `{"max_input_tokens":8100}`, 0, 1},
		"Gemini":     {"/v1beta/models/g:streamGenerateContent?alt=sse", gemini, "/v1beta/models/g", `{"inputTokenLimit":8000,"outputTokenLimit":500}`, 0, 1},
	} {
		server := &described{pages: map[string]string{c.page: c.answer}}
		assert.Equal(t, []int{c.first, 8000, 8000}, windows(t, transport.Options{}, server, "http://models.test"+c.path, c.body), name)
		assert.False(t, server.overtaken, name)
		require.Len(t, server.asked, c.asks, name)
		assert.Equal(t, c.page+" key", server.asked[c.asks-1], name)
	}
}

func TestAServerThatRefusesOrIsStartingStillSaysItsWindow(t *testing.T) {
	pages := map[string]string{"/v1/models": `{"data":[{"id":"m","max_model_len":8100}]}`}
	ask := func(server *described) []int {
		return windows(t, transport.Options{}, server, "http://models.test"+chatPath, greeting("m", ""))
	}
	assert.Equal(t, []int{0, 8000, 8000}, ask(&described{pages: pages, refusals: 3}))
	assert.Equal(t, []int{0, 0, 8000}, ask(&described{pages: pages, refusals: 1, starting: true}))
}

func TestWithoutAnAnswerTheTableServesAndNothingIsGuessed(t *testing.T) {
	garbled := map[string]string{"/v1/models": `{"data":[{"id":"m","max_model_len":-1}]}`, "/props": "<html>"}
	for model, want := range map[string]int{"gpt-4.1": 1_047_476, "gpt-5": 272_000, "m": 0, "gpt-4": 0} {
		for _, server := range []*described{{hangs: true}, {pages: garbled}} {
			assert.Equal(t, []int{want, want, want}, windows(t, transport.Options{}, server, "http://models.test"+chatPath, greeting(model, "")), model)
		}
	}
	long := windows(t, transport.Options{}, &described{}, "http://models.test/v1/messages", greeting("claude-sonnet-4-5", ""), "Anthropic-Beta", "a,context-1m-2025-08-07")
	assert.Equal(t, 999_900, long[0])
}

func TestTheUsersWindowComesFirst(t *testing.T) {
	server := &described{}
	assert.Equal(t, 7900, windows(t, transport.Options{Window: 8000}, server, "http://models.test"+chatPath, greeting("m", ""))[2])
	for asked, want := range map[string]int{"64000": 7900, "4000": 3900} {
		body := strings.Replace(greeting("m", `"options":{"num_predict":100,"num_ctx":N},`), "N", asked, 1)
		assert.Equal(t, want, windows(t, transport.Options{Window: 8000}, server, "http://models.test/api/chat", body)[2])
	}
	assert.Empty(t, server.asked)
}

package transport_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

type object = map[string]any

const (
	chatPath = "/v1/chat/completions"
	window   = 4000
)

// rig is a transport in front of a loopback server, with a record of both.
type rig struct {
	*transport.Transport
	t   *testing.T
	url string

	mu     sync.Mutex
	events []transport.Event
	seen   []seen
}

// seen is a request as the server got it.
type seen struct {
	*http.Request
	body string
}

// newRig answers with handler, or if that is nil with an empty object.
func newRig(t *testing.T, opts transport.Options, handler http.HandlerFunc) *rig {
	t.Helper()
	r := &rig{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet {
			http.NotFound(w, req) // It does not say its window.
			return
		}
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		r.seen = append(r.seen, seen{req, string(body)})
		r.mu.Unlock()
		if req.Body = io.NopCloser(bytes.NewReader(body)); handler == nil {
			fmt.Fprint(w, "{}")
			return
		}
		handler(w, req)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	if opts.Base == nil {
		opts.Base = server.Client().Transport
	}
	r.restart(opts)
	return r
}

// restart replaces the transport, as a new process would. A window of 0 stands for the usual one, and a
// negative window for none.
func (r *rig) restart(opts transport.Options) {
	if opts.Window == 0 && opts.WindowFor == nil {
		opts.Window = window
	}
	opts.Window = max(opts.Window, 0)
	opts.OnEvent = func(e transport.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	tr, err := transport.New(opts)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, tr.Close()) })
	r.Transport = tr
}

// request makes a POST with the header's names and values in turn.
func (r *rig) request(ctx context.Context, path string, body []byte, header ...string) *http.Request {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+path, bytes.NewReader(body))
	require.NoError(r.t, err)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

func (r *rig) do(req *http.Request) (status int, reply string) {
	r.t.Helper()
	resp, err := r.Client().Do(req)
	require.NoError(r.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	return resp.StatusCode, string(body)
}

// send posts a chat and returns the body that the server got.
func (r *rig) send(ctx context.Context, c chat, header ...string) string {
	r.t.Helper()
	r.do(r.request(ctx, chatPath, c.body(), header...))
	return r.last().body
}

func (r *rig) requests() []seen {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.seen)
}

func (r *rig) last() seen {
	all := r.requests()
	return all[len(all)-1]
}

func (r *rig) eventsOf(kinds ...transport.Kind) []transport.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e transport.Event) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, e.Kind)
	})
}

// report is that of the latest request that was fitted.
func (r *rig) report() winnow.Report {
	events := r.eventsOf(transport.Fitted)
	return events[len(events)-1].Report
}

// grow sends ever longer chats until that many have been compacted, and returns
// the last with what the server got for it.
func (r *rig) grow(ctx context.Context, c chat, word string, compactions int, header ...string) (chat, string) {
	r.t.Helper()
	for range 500 {
		c = c.step(word)
		sent := r.send(ctx, c, header...)
		if r.report().Decision == winnow.Compacted {
			if compactions--; compactions == 0 {
				return c, sent
			}
		}
	}
	require.FailNow(r.t, "too few compactions")
	return c, ""
}

// chat is a history for Chat Completions. Its methods return a longer copy.
type chat struct {
	model, system string
	// extra holds any other members of the body, each followed by a comma.
	extra    string
	messages []object
}

func newChat() chat {
	return chat{model: "gpt-4o", system: "You survey code."}.say("Survey the repository.")
}

func (c chat) with(messages ...object) chat {
	c.messages = slices.Concat(c.messages, messages)
	return c
}

func (c chat) say(text string) chat { return c.with(object{"role": "user", "content": text}) }

// step adds a call and its result, each of which has the word in it.
func (c chat) step(word string) chat {
	id := fmt.Sprint("call_", len(c.messages))
	path := fmt.Sprintf("%s/part%d.go", word, len(c.messages))
	call := object{"id": id, "type": "function", "function": object{"name": testkit.Tool, "arguments": `{"path":"` + path + `"}`}}
	return c.with(
		object{"role": "assistant", "content": "Now for " + word + ".", "tool_calls": []object{call}},
		object{"role": "tool", "tool_call_id": id, "content": strings.Repeat("// This line is about "+word+", and no more than that.\n", 20) + path})
}

func (c chat) steps(word string, n int) chat {
	for range n {
		c = c.step(word)
	}
	return c
}

// body puts the messages last, so that a request's bytes extend the one before.
func (c chat) body() []byte {
	messages := append([]object{{"role": "system", "content": c.system}}, c.messages...)
	return fmt.Appendf(nil, `{"model":%q,%s"messages":%s}`, c.model, c.extra, encode(messages))
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// extends reports whether a provider's cache of one chat's body would serve another.
func extends(later, earlier string) bool {
	return strings.HasPrefix(later, strings.TrimSuffix(earlier, "]}"))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

package testkit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

// A loop of this many steps fills the window about three times.
const steps = 24

// source returns a file of about 500 tokens, whose lines all differ.
func source(step int) string {
	var b strings.Builder
	for line := range 16 + step%5 {
		fmt.Fprintf(&b, "func rate%d_%d(units int) int { return units*%d + base }\n", step, line, step+line)
	}
	return b.String()
}

// mostForgotten is the number of requests that a server may cut before Winnow has learnt its limit.
const mostForgotten = 3

// eachServer runs a test against each server, at the same time. cuts says that the server cuts a
// prompt that is too long, where the other refuses it.
func eachServer(t *testing.T, behaviour testkit.Behaviour, test func(t *testing.T, server testkit.Server, cuts bool)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, testkit.Behaviour) testkit.Server{"llama.cpp": testkit.Llama, "ollama": testkit.Ollama} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, behaviour), name == "ollama")
		})
	}
}

func postJSON(t *testing.T, through http.RoundTripper, url string, body jsonObject) (status int, reply string) {
	data, err := json.Marshal(body)
	require.NoError(t, err)
	resp, err := (&http.Client{Transport: through}).Post(url, "application/json", bytes.NewReader(data))
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}

// outcome is what a loop saw.
type outcome struct {
	// prompts has the text that the server rendered at each step.
	prompts []string
	events  map[transport.Kind][]transport.Event
	// sent is the body of the latest request, as the transport sent it.
	sent string
}

// RoundTrip notes what the transport sends.
func (o *outcome) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	o.sent, req.Body = string(body), io.NopCloser(bytes.NewReader(body))
	return testkit.Transport().RoundTrip(req)
}

// play runs a loop through a transport with the given window, and requires that the client sees no
// error. The model calls no tools, so the loop writes the calls itself.
func play(t *testing.T, server testkit.Server, d dialect, stream bool, window int) *outcome {
	o := &outcome{events: map[transport.Kind][]transport.Event{}}
	compactor, err := transport.New(transport.Options{
		Window: window, Base: o, OnEvent: func(e transport.Event) { o.events[e.Kind] = append(o.events[e.Kind], e) },
	})
	require.NoError(t, err)
	defer compactor.Close()
	history := slices.Clone(d.opening)
	for step := range steps {
		path := fmt.Sprintf("internal/part%d.go", step)
		history = append(history, d.step(fmt.Sprint("call_", step), path, source(step))...)
		status, reply := postJSON(t, compactor, server.URL+d.path, d.body(history, stream))
		require.Equal(t, http.StatusOK, status, "step %d: %s", step, reply)
		require.Contains(t, reply, testkit.Reply, "step %d", step)
		o.prompts = append(o.prompts, server.Prompt(t))
		require.Contains(t, o.prompts[step], source(step), "the newest result should reach the model whole")
		require.LessOrEqual(t, len(o.forgot()), mostForgotten, "the task was cut at steps %v", o.forgot())
	}
	assert.Empty(t, o.events[transport.Passed])
	assert.Len(t, o.events[transport.Observed], steps, "each reply should give its usage")

	last := o.prompts[steps-1]
	assert.Contains(t, last, system)
	assert.Contains(t, last, "<|im_start|>user\n"+task+digest.Joint+"<"+string(digest.DigestFrame)+">\n", "the digest should follow the task in one turn")
	assert.Equal(t, gjson.String, gjson.Get(o.sent, d.list+`.#(role=="user").content`).Type)
	return o
}

// forgot returns the steps at which the model was not shown the task.
func (o *outcome) forgot() (at []int) {
	for step, prompt := range o.prompts {
		if !strings.Contains(prompt, task) {
			at = append(at, step)
		}
	}
	return at
}

func (o *outcome) complaints() (errs []error) {
	for _, e := range o.events[transport.Observed] {
		if e.Err != nil {
			errs = append(errs, e.Err)
		}
	}
	return errs
}

func eachAPI(t *testing.T, server testkit.Server, test func(t *testing.T, d dialect, stream bool)) {
	for _, format := range server.Formats {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", format, stream), func(t *testing.T) { test(t, dialects[format], stream) })
		}
	}
}

func TestALoopKeepsItsTaskInTheRightWindowOnARealServer(t *testing.T) {
	eachServer(t, testkit.Brief, func(t *testing.T, server testkit.Server, _ bool) {
		eachAPI(t, server, func(t *testing.T, d dialect, stream bool) {
			o := play(t, server, d, stream, testkit.Window)
			assert.Empty(t, o.forgot())
			assert.Empty(t, o.complaints())
			assert.Empty(t, o.events[transport.Recovered])
		})
	})
}

func TestALoopRecoversFromAWindowThatIsTooLargeOnARealServer(t *testing.T) {
	eachServer(t, testkit.Brief, func(t *testing.T, server testkit.Server, cuts bool) {
		eachAPI(t, server, func(t *testing.T, d dialect, stream bool) {
			o := play(t, server, d, stream, 100_000)
			if !cuts {
				require.Len(t, o.events[transport.Recovered], 1)
				assert.Equal(t, testkit.Window, o.events[transport.Recovered][0].Rejection.Limit)
				assert.Empty(t, o.forgot())
				return
			}
			// The cut shows only in the usage, so the task is lost until that has been noticed.
			assert.NotEmpty(t, o.forgot())
			require.Len(t, o.complaints(), 1)
			assert.ErrorContains(t, o.complaints()[0], "the server is cutting")
		})
	})
}

func TestOllamaIsFittedToTheWindowThatARequestAsksForOnARealServer(t *testing.T) {
	t.Parallel()
	const asked = testkit.Window * 3 / 4
	d := dialects[winnow.Ollama]
	d.head = jsonObject{"tools": chatTools, "options": jsonObject{"num_ctx": asked, "num_predict": limit}}
	o := play(t, testkit.Ollama(t, testkit.Brief), d, true, 100_000)
	assert.Empty(t, o.forgot())
	assert.Equal(t, asked-limit, o.events[transport.Fitted][0].Report.Window)
}

// Without this, the loops above would pass with templates that refuse nothing.
func TestTheTemplatesAreStrictOnARealServer(t *testing.T) {
	eachServer(t, testkit.Brief, func(t *testing.T, server testkit.Server, _ bool) {
		d := dialects[winnow.OpenAIChat]
		for want, last := range map[string]jsonObject{"roles must alternate": say("user", "And?"), "a system message": say("system", "Be brief.")} {
			history := slices.Concat(d.opening, d.step("call", "a.go", "package a"), []jsonObject{last})
			status, reply := postJSON(t, testkit.Transport(), server.URL+d.path, d.body(history, false))
			assert.NotEqual(t, http.StatusOK, status)
			assert.Contains(t, reply, want)
		}
	})
}

func TestRealServersSayTheirWindows(t *testing.T) {
	eachServer(t, testkit.Brief, func(t *testing.T, server testkit.Server, _ bool) {
		for _, format := range server.Formats {
			var window atomic.Int64
			compactor, err := transport.New(transport.Options{Base: testkit.Transport(), OnEvent: func(e transport.Event) {
				if e.Kind == transport.Fitted {
					window.Store(int64(e.Report.Window))
				}
			}})
			require.NoError(t, err)
			d := dialects[format]
			for began := time.Now(); window.Load() == 0 && time.Since(began) < time.Minute; {
				status, reply := postJSON(t, compactor, server.URL+d.path, d.body(d.opening, false))
				require.Equal(t, http.StatusOK, status, reply)
			}
			assert.InDelta(t, testkit.Window, window.Load(), testkit.Window/8, "%s: the window less the reserve", format)
			require.NoError(t, compactor.Close())
		}
	})
}

package summarize_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

var chat, anthropic, gemini = formats[0], formats[2], formats[3]

func TestExchange(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		c, s := f.serve(t, f.says("notes"))
		got, err := c.Summarize(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, winnow.Summary{Text: "notes"}, got)

		require.Len(t, s.requests(), 1)
		sent := s.requests()[0]
		assert.Equal(t, f.path, sent.uri)
		assert.JSONEq(t, f.request, sent.body)
		assert.Equal(t, f.keyPrefix+key, sent.header.Get(f.keyHeader))
		assert.Equal(t, "application/json", sent.header.Get("Content-Type"))
		assert.Equal(t, f.provider == winnow.Anthropic, sent.header.Get("Anthropic-Version") != "")
	})
}

func TestHowAReplyEnds(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		get := func(body string) (winnow.Summary, error) {
			c, s := f.serve(t, answer(200, body))
			c.Retries = 3
			got, err := c.Summarize(t.Context(), request)
			assert.Len(t, s.requests(), 1)
			return got, err
		}
		got, err := get(fill(f.cutOff, "not"))
		require.NoError(t, err)
		assert.Equal(t, winnow.Summary{Text: "not", CutOff: true}, got)
		for _, body := range f.calls {
			got, err := get(body)
			require.NoError(t, err)
			assert.True(t, got.ToolCall, body)
		}
		for _, body := range f.refusals {
			got, err := get(body)
			assert.Regexp(t, "refused|stopped|blocked", err, body)
			assert.Zero(t, got)
		}
		for body, want := range map[string]string{
			`{"error":{"message":"upstream died"}}`: "upstream died",
			`{}`:                                    "no reply",
			``:                                      "malformed",
			`<html>`:                                "malformed",
			strings.Repeat("[", 1<<16):              "malformed",
			strings.Repeat(" ", 8<<20+1):            "over 8 MiB",
		} {
			_, err := get(body)
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestThinkingAloudIsDropped(t *testing.T) {
	for text, want := range map[string]winnow.Summary{
		"<think>\nhmm\n</think>\n\nnotes":  {Text: "notes"},
		"<thinking>hmm</thinking>notes":    {Text: "notes"},
		"hmm\n</think>\nnotes":             {Text: "notes"},
		"<think>hmm, and":                  {CutOff: true},
		"Done: strip <think> and </think>": {Text: "Done: strip <think> and </think>"},
		"Done: `</think>` is handled":      {Text: "Done: `</think>` is handled"},
	} {
		c, _ := chat.serve(t, chat.says(text))
		got, err := c.Summarize(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestBaseURL(t *testing.T) {
	for _, test := range []struct {
		f                 format
		base, model, want string
	}{
		{chat, "/v1/", "m", "/v1/chat/completions"},
		{chat, "/v1beta/openai?api-version=1", "m", "/v1beta/openai/chat/completions?api-version=1"},
		{anthropic, "/v1", "m", "/v1/messages"},
		{anthropic, "/anthropic", "m", "/anthropic/v1/messages"},
		{gemini, "/v1", "models/m", "/v1/models/m:generateContent"},
		{gemini, "", "m?x#y", "/v1beta/models/m%3Fx%23y:generateContent"},
		{formats[5], "/gateway", "arn:aws:bedrock:r:1:inference-profile/us.m", "/gateway/model/arn:aws:bedrock:r:1:inference-profile%2Fus.m/converse"},
	} {
		c, s := test.f.serve(t, test.f.says("notes"))
		c.BaseURL, c.Model = c.BaseURL+test.base, test.model
		_, err := c.Summarize(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, test.want, s.requests()[0].uri)
	}
}

func TestAnotherRequestsEndpointAndHeader(t *testing.T) {
	c, s := gemini.serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zw := gzip.NewWriter(w)
		defer zw.Close()
		_, _ = io.WriteString(zw, fill(gemini.finished, "notes"))
	})
	header := http.Header{
		"authorization": {"Bearer theirs"}, "Accept": {"text/event-stream"}, "Accept-Encoding": {"gzip, br"},
		"Content-Encoding": {"zstd"}, "Content-Length": {"3"}, "Idempotency-Key": {"1"},
	}
	before := header.Clone()
	c = summarize.Client{Provider: winnow.Gemini, Endpoint: c.BaseURL + "/p/m:streamGenerateContent?alt=sse&key=k", Header: header}
	got, err := c.Summarize(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, "notes", got.Text)
	assert.Equal(t, before, header)

	sent := s.requests()[0]
	assert.Equal(t, "/p/m:generateContent?key=k", sent.uri)
	assert.Equal(t, "Bearer theirs", sent.header.Get("Authorization"))
	assert.Equal(t, "application/json", sent.header.Get("Accept"))
	for _, name := range []string{"Content-Encoding", "Idempotency-Key", "X-Goog-Api-Key"} {
		assert.NotContains(t, sent.header, name)
	}
}

func TestBadSettings(t *testing.T) {
	for want, edit := range map[string]func(*summarize.Client){
		`unknown provider ""`: func(c *summarize.Client) { c.Provider = "" },
		"no model":            func(c *summarize.Client) { c.Model = "" },
		"http://":             func(c *summarize.Client) { c.BaseURL = "localhost:11434" },
		"not a URL":           func(c *summarize.Client) { c.Endpoint = "http://127.0.0.1:x/?key=" + key },
	} {
		c, s := chat.inMemory(chat.says("notes"))
		edit(&c)
		_, err := c.Summarize(t.Context(), request)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key)
		assert.Empty(t, s.requests())
	}
}

func TestTheOutputLimitSuitsTheServer(t *testing.T) {
	wrongName := answer(400, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."}}`)
	unknownName := answer(422, `{"detail":[{"loc":["max_completion_tokens"],"msg":"Extra inputs are not permitted"}]}`)
	tooLarge := answer(400, `{"message":"'max_tokens' or 'max_completion_tokens' is too large"}`)
	for _, test := range []struct {
		model    string
		spare    int
		refusals []http.HandlerFunc
		want     string
	}{
		{"gpt-oss:20b", 0, nil, `"max_tokens":8292`},
		{"gpt-5-mini", 50, nil, `"max_completion_tokens":150`},
		{"m", 20_000, nil, `"max_tokens":8292`},
		{"m", 0, []http.HandlerFunc{wrongName}, `"max_completion_tokens":8292`},
		{"o3", 0, []http.HandlerFunc{unknownName}, `"max_tokens":8292`},
		{"m", 0, []http.HandlerFunc{tooLarge}, `"max_tokens":100`},
		{"m", 0, []http.HandlerFunc{wrongName, tooLarge}, `"max_completion_tokens":100`},
	} {
		c, s := chat.serve(t, append(test.refusals, chat.says("notes"))...)
		req := request
		c.Model, req.Spare = test.model, test.spare
		_, err := c.Summarize(t.Context(), req)
		require.NoError(t, err)
		body := s.requests()[len(test.refusals)].body
		assert.Contains(t, body, test.want+",")
		assert.Equal(t, 1, strings.Count(body, `"max_`))
	}

	c, s := chat.serve(t, wrongName, unknownName)
	_, err := c.Summarize(t.Context(), request)
	assert.ErrorContains(t, err, "not permitted")
	assert.Len(t, s.requests(), 3, "each remedy is tried once")
}

func TestRetriesAreBounded(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for status, want := range map[int]int{408: 3, 429: 3, 500: 3, 529: 3, 400: 1, 401: 1, 404: 1, 413: 1} {
			c, s := f.serve(t, answer(status, `{"error":{"message":"not now"}}`, "Retry-After", "0"))
			c.Retries = 0
			_, err := c.Summarize(t.Context(), request)
			assert.Regexp(t, fmt.Sprintf("status %d.*: not now$", status), err)
			assert.Len(t, s.requests(), want, "status %d", status)
		}
	})
}

func TestABrokenConnectionIsRetried(t *testing.T) {
	for name, broken := range map[string]http.HandlerFunc{
		"before the reply": breakConnection,
		"within the reply": answer(200, `{"cho`, "Content-Length", "100"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, s := chat.serve(t, broken, chat.says("notes"))
			c.Retries = 1
			got, err := c.Summarize(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, "notes", got.Text)
			assert.Equal(t, s.requests()[0].body, s.requests()[1].body)
		})
	}
}

func TestRetryAfter(t *testing.T) {
	const never = -1
	for _, test := range []struct {
		header []string
		want   time.Duration
	}{
		{[]string{"Retry-After", "7"}, 7 * time.Second},
		{[]string{"Retry-After", "1.5"}, 1500 * time.Millisecond},
		{[]string{"Retry-After", "7", "Retry-After-Ms", "250"}, 250 * time.Millisecond},
		{[]string{"Retry-After", "Sat, 01 Jan 2000 00:00:09 GMT"}, 9 * time.Second}, // the fake clock's day
		{[]string{"Retry-After", "Mon, 01 Jan 2001 00:00:09 GMT", "Date", "Mon, 01 Jan 2001 00:00:05 GMT"}, 4 * time.Second},
		{[]string{"Retry-After", "Fri, 01 Jan 1999 00:00:00 GMT"}, 0},
		{[]string{"Retry-After", "31"}, never},
		{[]string{"Retry-After", "1e30"}, never},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := chat.inMemory(answer(429, "", test.header...), chat.says("notes"))
			start := time.Now()
			_, err := c.Summarize(t.Context(), request)
			if test.want == never {
				assert.ErrorContains(t, err, "too far off: status 429")
			} else {
				assert.NoError(t, err)
			}
			assert.Equal(t, max(test.want, 0), time.Since(start), test.header)
		})
	}
}

func TestTime(t *testing.T) {
	run := func(name string, handler http.HandlerFunc, timeout, cancelAt time.Duration, check func(*testing.T, error, time.Duration)) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := chat.inMemory(handler)
				ctx, cancel := context.WithCancel(t.Context())
				if timeout > 0 {
					var stop context.CancelFunc
					ctx, stop = context.WithTimeout(ctx, timeout)
					defer stop()
				}
				defer time.AfterFunc(cancelAt, cancel).Stop()
				start := time.Now()
				_, err := c.Summarize(ctx, request)
				check(t, err, time.Since(start))
			})
		})
	}
	run("the pause doubles", answer(503, "", "Retry-After", "NaN"), 0, time.Hour, func(t *testing.T, err error, took time.Duration) {
		assert.ErrorContains(t, err, "503")
		assert.True(t, took > 1125*time.Millisecond && took <= 1500*time.Millisecond, took)
	})
	run("a hang times out", hang, 0, time.Hour, func(t *testing.T, err error, took time.Duration) {
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 2*time.Minute, took)
	})
	busy := answer(429, "", "Retry-After", "10")
	run("no pause outlasts the deadline", busy, 5*time.Second, time.Hour, func(t *testing.T, err error, took time.Duration) {
		assert.ErrorContains(t, err, "too far off")
		assert.Zero(t, took)
	})
	run("cancelling ends a pause", busy, 0, time.Second, func(t *testing.T, err error, took time.Duration) {
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, time.Second, took)
	})
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		other, elsewhere := f.serve(t, f.says("notes"))
		c, _ := f.serve(t, answer(307, "", "Location", other.BaseURL))
		_, err := c.Summarize(t.Context(), request)
		assert.ErrorContains(t, err, "redirect is not followed")
		assert.Empty(t, elsewhere.requests())

		c, s := f.serve(t, answer(308, "", "Location", "/moved"), f.says("notes"))
		_, err = c.Summarize(t.Context(), request)
		require.NoError(t, err)
		assert.JSONEq(t, f.request, s.requests()[1].body)

		c, s = f.serve(t, answer(307, "", "Location", "/again"))
		_, err = c.Summarize(t.Context(), request)
		assert.ErrorContains(t, err, "307")
		assert.Len(t, s.requests(), 6)
	})
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	echo := "bad key " + key + " or " + url.QueryEscape(key) + "\x1b[2J\n"
	eachFormat(t, func(t *testing.T, f format) {
		for _, place := range []func(*summarize.Client){
			func(c *summarize.Client) { c.APIKey = key + "\n" },
			func(c *summarize.Client) { c.Header = http.Header{"Authorization": {"Bearer " + key}} },
			func(c *summarize.Client) { c.Header = http.Header{"X-Gateway": {key}} },
			func(c *summarize.Client) { c.Endpoint = c.BaseURL + "/x?key=" + url.QueryEscape(key) },
			func(c *summarize.Client) {
				c.BaseURL = strings.Replace(c.BaseURL, "//", "//u:"+url.QueryEscape(key)+"@", 1)
			},
		} {
			for _, handler := range []http.HandlerFunc{
				answer(401, echo),
				answer(401, strings.Repeat("x", 355)+key),
				answer(401, strings.ReplaceAll(fill(`{"detail":%s}`, echo), "/", `\/`)),
				answer(200, fill(`{"error":%s}`, echo)),
				answer(307, "", "Location", "http://127.0.0.1:x/?key="+url.QueryEscape(key)),
				breakConnection,
			} {
				c, _ := f.serve(t, handler)
				c.APIKey = ""
				place(&c)
				_, err := c.Summarize(t.Context(), request)
				require.Error(t, err)
				assert.NotRegexp(t, `test.{1,3}key|0123456789|[\x00-\x1f]`, err.Error())
			}
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, format := range formats {
		f.Add(fill(format.finished, "<think>hmm</think>notes"))
		f.Add(format.calls[0])
		f.Add(format.refusals[0])
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, format := range formats {
			c, _ := format.inMemory(answer(200, body))
			if got, err := c.Summarize(t.Context(), request); err != nil {
				require.Zero(t, got)
				require.Less(t, len(err.Error()), 1500)
			}
		}
	})
}

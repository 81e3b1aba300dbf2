package transport_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

const (
	usage    = `{"usage":{"prompt_tokens":1234,"completion_tokens":5}}`
	overflow = `{"error":{"message":"Too long.","code":"context_length_exceeded"}}`
)

func zip(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestAStreamIsNotDelayedAndItsUsageCountsBeforeItIsClosed(t *testing.T) {
	proceed := make(chan struct{})
	r := newRig(t, transport.Options{}, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Stream") == "" {
			return
		}
		for _, data := range []string{"{}", usage} {
			fmt.Fprintf(w, "data: %s\n", data)
			_ = http.NewResponseController(w).Flush()
			<-proceed
		}
	})
	defer close(proceed)
	resp, err := r.Client().Do(r.request(t.Context(), chatPath, newChat().body(), "Stream", "yes"))
	require.NoError(t, err)
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	require.True(t, lines.Scan(), "the server is still holding back the rest")
	proceed <- struct{}{}
	require.True(t, lines.Scan())
	assert.Equal(t, "data: "+usage, lines.Text())

	r.send(t.Context(), newChat().step("alpha"))
	assert.Greater(t, r.report().Before, 1234)
	require.NoError(t, resp.Body.Close())
	assert.Len(t, r.eventsOf(transport.Observed), 1)
}

func TestUsageIsReadFromCompressedReplies(t *testing.T) {
	for accepted, want := range map[string]struct{ asked, reply string }{
		"":               {"gzip", usage},
		"br, zstd":       {"gzip", usage},
		"br, gzip;q=0.5": {"gzip;q=0.5", zip(usage)},
	} {
		r := newRig(t, transport.Options{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, zip(usage))
		})
		_, reply := r.do(r.request(t.Context(), chatPath, newChat().body(), "Accept-Encoding", accepted))
		assert.Equal(t, want.reply, reply)
		assert.Equal(t, want.asked, r.last().Header.Get("Accept-Encoding"))
		require.Len(t, r.eventsOf(transport.Observed), 1)
		assert.Equal(t, winnow.Usage{Input: 1234, Output: 5}, r.eventsOf(transport.Observed)[0].Usage)
	}
}

// refuseOver refuses bodies longer than limit.
func refuseOver(limit int64, status int, reply string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if req.ContentLength > limit {
			if len(header) > 0 {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(status)
			fmt.Fprint(w, reply)
		}
	}
}

func TestARefusalIsMendedAndRemembered(t *testing.T) {
	c := newChat().steps("alpha", 40)
	limit := int64(len(c.body())) * 9 / 10
	for name, handler := range map[string]http.HandlerFunc{
		"overflow":       refuseOver(limit, http.StatusBadRequest, overflow),
		"compressed":     refuseOver(limit, http.StatusBadRequest, zip(overflow), "Content-Encoding", "gzip"),
		"a proxy's page": refuseOver(limit, http.StatusRequestEntityTooLarge, "<html>No.</html>"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, transport.Options{Window: 100_000}, handler)
			status, _ := r.do(r.request(t.Context(), chatPath, c.body(), "Accept-Encoding", "gzip", "Idempotency-Key", "k"))
			assert.Equal(t, http.StatusOK, status)
			require.Len(t, r.requests(), 2)
			assert.Len(t, r.eventsOf(transport.Recovered), 1)
			mended := r.last()
			assert.NotEqual(t, "k", mended.Header.Get("Idempotency-Key"))
			assert.True(t, extends(r.send(t.Context(), c.step("alpha")), mended.body))
			assert.Len(t, r.requests(), 3)
		})
	}
}

func TestARefusalThatStandsReachesTheCallerIntact(t *testing.T) {
	long := newChat().steps("alpha", 200)
	for name, c := range map[string]struct {
		chat           chat
		status         int
		reply          string
		sent, refusals int
	}{
		"retries run out":   {long, http.StatusBadRequest, overflow, 4, 1},
		"nothing to remove": {newChat(), http.StatusBadRequest, overflow, 1, 1},
		"throttled":         {long, http.StatusTooManyRequests, overflow, 1, 0},
		"another, long":     {long, http.StatusBadGateway, strings.Repeat("Sorry. ", 100_000), 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, transport.Options{Window: 100_000}, refuseOver(0, c.status, c.reply, "Request-Id", "abc"))
			resp, err := r.Client().Do(r.request(t.Context(), chatPath, c.chat.body()))
			require.NoError(t, err)
			defer resp.Body.Close()
			reply, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			assert.Equal(t, c.status, resp.StatusCode)
			assert.Equal(t, "abc", resp.Header.Get("Request-Id"))
			assert.Equal(t, c.reply, string(reply))
			assert.Len(t, r.requests(), c.sent)
			assert.Len(t, r.eventsOf(transport.Refused), c.refusals)
		})
	}
}

func TestARefusalInsideAStreamMendsTheNextRequest(t *testing.T) {
	c := newChat().steps("alpha", 40)
	stream := "data: " + overflow + "\n\n"
	r := newRig(t, transport.Options{Window: 100_000}, refuseOver(int64(len(c.body()))-1, http.StatusOK, stream))
	_, reply := r.do(r.request(t.Context(), chatPath, c.body()))
	assert.Equal(t, stream, reply)
	_, reply = r.do(r.request(t.Context(), chatPath, c.body()))
	assert.Empty(t, reply)
}

func TestFitWorksOnBodiesWithoutHTTP(t *testing.T) {
	r := newRig(t, transport.Options{Window: 100_000, SummaryModel: "small"}, nil)
	fit := func(body []byte, caller string) *transport.Call {
		call, err := r.Fit(t.Context(), transport.Request{Body: body, Caller: caller})
		require.NoError(t, err)
		return call
	}
	fit(newChat().body(), "ann").Observe(t.Context(), []byte(usage))
	assert.Equal(t, 1234, fit(newChat().body(), "ann").Event.Report.Before)
	assert.Less(t, fit(newChat().body(), "bob").Event.Report.Before, 100)

	body := newChat().steps("alpha", 40).body()
	call := fit(body, "ann")
	assert.Same(t, &body[0], &call.Body[0])
	assert.False(t, call.Recover(t.Context(), http.StatusInternalServerError, []byte("Oops.")))
	assert.True(t, call.Recover(t.Context(), http.StatusBadRequest, []byte(overflow)))
	assert.Less(t, len(call.Body), len(body))
	assert.Equal(t, call.Body, fit(body, "ann").Body)

	call = fit([]byte("Not JSON."), "")
	assert.Equal(t, transport.Passed, call.Event.Kind)
	assert.Equal(t, "Not JSON.", string(call.Body))
	call.Observe(t.Context(), []byte(usage))
	assert.False(t, call.Recover(t.Context(), http.StatusBadRequest, []byte(overflow)))
}

func TestASlowStoreHoldsUpNoReplyAndStillGetsTheUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saved := new(watched)
		tr := newTransport(t, transport.Options{Window: window, Conversation: winnow.Options{Store: saved}, Base: roundTripper(func(*http.Request) (*http.Response, error) {
			saved.beforeWrite.Store(new(func() { time.Sleep(3 * time.Second) }))
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"usage":{"prompt_tokens":25}}`))}, nil
		})})
		req, err := http.NewRequestWithContext(transport.WithID(t.Context(), "one"), http.MethodPost, "http://provider.test"+chatPath, bytes.NewReader(newChat().body()))
		require.NoError(t, err)
		req.Header.Set("User", "ann")
		resp, err := tr.RoundTrip(req)
		require.NoError(t, err)
		started := time.Now()
		_, err = io.ReadAll(resp.Body)
		require.NoError(t, errors.Join(err, resp.Body.Close()))
		assert.Equal(t, time.Second, time.Since(started))

		time.Sleep(time.Minute)
		assert.Equal(t, 25, status(t, tr, "ann", "one").Budget.Used)
	})
}

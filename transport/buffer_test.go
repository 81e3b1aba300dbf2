package transport_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/transport"
)

// A server may answer before it has read the request, and Base may then go on reading.
func TestABodyIsNeverOverwrittenWhileItCanBeRead(t *testing.T) {
	for _, window := range []int{8000, 1_000_000} {
		var sent []*http.Request
		r := newRig(t, transport.Options{Window: window, Base: roundTripper(func(req *http.Request) (*http.Response, error) {
			if sent = append(sent, req); len(sent)%2 == 0 {
				assert.NoError(t, req.Body.Close())
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
		})}, nil)
		for n := range 6 {
			r.do(r.request(t.Context(), chatPath, newChat().steps(fmt.Sprint("word", n), 60).body()))
		}
		for n, req := range sent {
			body, err := io.ReadAll(req.Body)
			if n%2 == 0 {
				require.NoError(t, err)
				assert.Len(t, body, int(req.ContentLength))
				assert.Equal(t, strings.Count(string(body), "about word"), strings.Count(string(body), fmt.Sprint("about word", n)))
				continue
			}
			require.ErrorIs(t, err, http.ErrBodyReadAfterClose)
			_, err = req.GetBody()
			require.ErrorIs(t, err, http.ErrBodyReadAfterClose)
		}
	}
}

func TestABodyIsNeverOverwrittenWhileItIsBeingWritten(t *testing.T) {
	var sent []*io.PipeReader
	r := newRig(t, transport.Options{Window: 1_000_000, Base: roundTripper(func(req *http.Request) (*http.Response, error) {
		from, to := io.Pipe()
		go func() {
			_, err := io.Copy(to, req.Body)
			to.CloseWithError(err)
		}()
		_, err := from.Read(make([]byte, 1))
		assert.NoError(t, err)
		sent = append(sent, from)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, req.Body.Close()
	})}, nil)
	body := func(n int) []byte { return newChat().steps(fmt.Sprint("word", n), 60).body() }
	for n := range 6 {
		r.do(r.request(t.Context(), chatPath, body(n)))
	}
	for n, from := range sent {
		rest, err := io.ReadAll(from)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(body(n)[1:], rest), "request %d", n)
	}
}

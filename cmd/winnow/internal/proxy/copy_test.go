package proxy

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Large requests and all replies pass through memory that is used again.
func TestNoRequestOrReplyGetsAnothersBytes(t *testing.T) {
	var refused sync.Map
	r := start(t, upstream(t, func(w http.ResponseWriter, r *http.Request) {
		if _, again := refused.LoadOrStore(r.URL.RawQuery, true); !again && strings.HasSuffix(r.URL.RawQuery, "=2") {
			http.Error(w, `{"error":{"code":"context_length_exceeded"}}`, http.StatusBadRequest)
			return
		}
		echo(w, r)
	}), Options{}, time.Minute)
	var clients sync.WaitGroup
	for client := range 4 {
		clients.Go(func() {
			word, steps := fmt.Sprint("word", client), ""
			padding := `"metadata":"` + strings.Repeat(word+" ", 20_000) + `"`
			for turn := range 5 {
				steps += fmt.Sprintf(`{"role":"user","content":"Go on."},{"role":"assistant","content":"%s"},`, strings.Repeat(word+" ", 500))
				body := `{"model":"m","messages":[` + steps + `{"role":"user","content":"And?"}],` + padding + `}`
				_, sent := r.post(fmt.Sprint("/v1/chat/completions?", word, "=", turn), body, IDHeader, word)
				assert.True(t, strings.HasSuffix(sent, padding+`}`), "turn %d: %.200s", turn, sent)
				assert.Equal(t, strings.Count(sent, "word"), strings.Count(sent, word))
				assert.True(t, turn > 0 || sent == body)

				// This client hangs up, either half way through its body or before the reply.
				conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
				require.NoError(t, err)
				_, err = io.WriteString(conn, fmt.Sprintf("POST /v1/chat/completions HTTP/1.1\r\nHost: p\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:len(body)>>(turn%2)]))
				assert.NoError(t, err)
				assert.NoError(t, conn.Close())
			}
		})
	}
	clients.Wait()
	assert.Contains(t, r.logged(), `msg="compacted after a refusal"`)
}

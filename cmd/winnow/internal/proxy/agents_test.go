package proxy

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgentsNameTheirConversationsInTheirOwnHeaders(t *testing.T) {
	usual, chosen := &Proxy{idHeader: IDHeader}, &Proxy{idHeader: "X-Chat"}
	for want, header := range map[string]http.Header{
		"":           {"X-Request-Id": {"a"}},
		"ours":       {IDHeader: {"ours"}, "X-Session-Id": {"a"}},
		"thread":     {"Thread-Id": {"thread"}, "Session-Id": {"a"}},
		"opencode":   {"X-Session-Id": {"opencode"}},
		"main":       {"X-Claude-Code-Session-Id": {"main"}},
		"main/agent": {"X-Claude-Code-Session-Id": {"main"}, "X-Claude-Code-Agent-Id": {"agent"}},
	} {
		assert.Equal(t, want, usual.conversationOf(header))
		assert.Empty(t, chosen.conversationOf(header))
	}
}

func TestOnlyTheSocketOfResponsesIsRefused(t *testing.T) {
	r := start(t, upstream(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }), Options{}, time.Second)
	for path, want := range map[string]int{"/v1/responses": http.StatusUpgradeRequired, "/v1/realtime": http.StatusTeapot} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.url+path, nil)
		require.NoError(t, err)
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, want, resp.StatusCode, path)
	}
}

package proxy

import (
	"net/http"
	"strings"
)

// idHeaders are those in which agents and chat programs name their conversations, the narrowest first.
// They are Claude Code's, Codex's, opencode's and Open WebUI's. The upstream still gets them.
var idHeaders = []string{
	"X-Claude-Code-Session-Id", "Thread-Id", "Session-Id", "Session_id", "X-Session-Id", "X-Session-Affinity", "X-Opencode-Session",
	"X-Openwebui-Chat-Id",
}

// conversationOf returns the id that a request's headers give to its conversation, or "". A user who has
// chosen a header gets that one alone.
func (p *Proxy) conversationOf(h http.Header) string {
	if id := h.Get(p.idHeader); id != "" || p.idHeader != IDHeader {
		return id
	}
	for _, name := range idHeaders {
		if id := h.Get(name); id != "" {
			// Claude Code's sub-agents send their parent's id, and one of their own.
			return strings.TrimSuffix(id+"/"+h.Get("X-Claude-Code-Agent-Id"), "/")
		}
	}
	return ""
}

// refuseSocket answers a request for the Responses API over a WebSocket, and reports whether r is one.
// The server would hold that history, out of reach. At this status, Codex falls back to HTTP.
func refuseSocket(w http.ResponseWriter, r *http.Request) bool {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") || !strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), "/responses") {
		return false
	}
	http.Error(w, "winnow cannot compact the Responses API over a WebSocket; use HTTP", http.StatusUpgradeRequired)
	return true
}

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

func TestAnSDKsOwnLoopGetsARemovedDetailBack(t *testing.T) {
	t.Parallel()
	const buried = "The spare key is under pot 4127."
	calls, searched := 0, false
	// The model reads files until the detail has gone, searches for it, and says whether it came back.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls++
		shown, offered := strings.Contains(string(body), buried), strings.Contains(string(body), winnow.RecallTool().Description)
		stop, block := "tool_use", fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":%q,"input":{"path":"bed%d"}}`, calls, toolName, calls)
		switch {
		case searched || calls > 100:
			stop, block = "end_turn", fmt.Sprintf(`{"type":"text","text":"found: %t"}`, searched && shown)
		case offered && !shown:
			searched, block = true, `{"type":"tool_use","id":"r","name":"winnow_recall","input":{"search":"spare key"}}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"m","type":"message","role":"assistant","stop_reason":%q,"content":[%s],"usage":{"output_tokens":9}}`, stop, block)
	}))
	defer server.Close()
	readFile := func(path string) string {
		// The lines differ, since a digest would keep the one that stood out among repeats.
		var weeds string
		for pot := range 60 {
			weeds += fmt.Sprintf("The weeds of %s are under pot %d.\n", path, 4000+pot)
		}
		if path == "bed1" {
			return weeds + buried + "\n" + weeds
		}
		return weeds
	}
	answer, err := examples["fantasy"].run(t.Context(), window, job{url: server.URL, key: "test", model: "claude-opus-5-5", task: task, readFile: readFile})
	require.NoError(t, err)
	assert.Equal(t, "found: true", answer)
}

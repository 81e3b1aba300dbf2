package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
)

// TestMain lets a test run the test binary as the command itself, and so send it signals.
func TestMain(m *testing.M) {
	if os.Getenv("WINNOW_TEST_AS_COMMAND") != "" {
		main()
	}
	m.Run()
}

// startServe runs winnow serve in a process of its own, on a free port. The function
// that it returns stops the process with a signal, and returns the rest of its log.
func startServe(t *testing.T, flags ...string) (baseURL string, stop func() string) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process SIGTERM")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"serve", "--json", "--listen", "0"}, flags...)...)
	// By default, the race detector sleeps for a second as a process exits.
	cmd.Env = append(os.Environ(), "WINNOW_TEST_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	log := bufio.NewReader(stderr)
	first, err := log.ReadString('\n')
	require.NoError(t, err)
	baseURL = gjson.Get(first, "base_url").Str
	require.True(t, strings.HasPrefix(baseURL, "http://127.0.0.1:"), first)
	rest := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(log) // It ends with the process.
		rest <- text
	}()
	return baseURL, func() string {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		text := first + string(<-rest)
		require.NoError(t, cmd.Wait(), text)
		return text
	}
}

func TestListenMeansLoopbackUnlessAHostIsGiven(t *testing.T) {
	for flags, want := range map[string]string{
		"": "127.0.0.1:8787", "--listen 9000": "127.0.0.1:9000", "--listen :9000": "127.0.0.1:9000", "--listen 0.0.0.0:80": "0.0.0.0:80", "--listen [::1]:80": "[::1]:80",
	} {
		var c config
		require.NoError(t, c.parse(strings.Fields("serve --upstream http://localhost "+flags), os.Getenv))
		assert.Equal(t, want, c.listen)
	}
}

func TestServeSummarisesThroughTheUpstreamAndResumesFromItsStore(t *testing.T) {
	var summaries atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "s3cret", r.Header.Get("X-Api-Key"))
		body, _ := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "model").Str != "small" {
			_, _ = w.Write(body)
			return
		}
		summaries.Add(1)
		fmt.Fprint(w, `{"stop_reason":"end_turn","content":[{"type":"text","text":"Goal: mend the shop. Done: tax is rounded once."}]}`)
	}))
	defer upstream.Close()

	dir := filepath.Join(t.TempDir(), "store")
	ask := func() (sent, log string) {
		baseURL, stop := startServe(t, "--upstream", upstream.URL+"?key=s3cret", "--store", dir,
			"--window", "28k", "--trigger", "55", "--target", "15", "--summarizer-model", "small")
		req, err := http.NewRequest(http.MethodPost, baseURL+"/v1/messages", strings.NewReader(fixture(t, "anthropic")))
		require.NoError(t, err)
		req.Header = http.Header{"X-Api-Key": {"s3cret"}, proxy.IDHeader: {"shop\u009b"}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return string(body), stop()
	}
	sent, log := ask()
	assert.Contains(t, sent, "Goal: mend the shop.")
	assert.JSONEq(t, `["listening","compacted","asked for a summary","shutting down"]`, gjson.Get(log, "..#.msg").Raw)
	assert.Contains(t, log, `"conversation":"shop\u009b"`)
	assert.NotContains(t, log, "s3cret")

	asked := summaries.Load()
	again, log := ask()
	assert.Equal(t, sent, again)
	assert.Equal(t, asked, summaries.Load(), "the second process found the compaction in the store")
	assert.NotContains(t, log, "compacted")
}

// The script .ci/run installs the client for this test.
func TestServeWithTheNPMClient(t *testing.T) {
	installed := os.Getenv("WINNOW_NPM_OPENAI")
	if installed == "" {
		t.Skip("WINNOW_NPM_OPENAI does not name a folder in which npm has installed openai")
	}
	script := testkit.Script{Window: 8000, Steps: 80, System: "You survey code.", Task: "Survey the repository."}
	runClient := func(t *testing.T, baseURL, mode string) string {
		cmd := exec.CommandContext(t.Context(), "node", "testdata/openai.cjs", baseURL+"/v1", mode, script.System, script.Task)
		cmd.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(installed, "node_modules"))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		return strings.TrimSpace(string(out))
	}
	provide := func(t *testing.T) (*testkit.Provider, string) {
		provider, mux := testkit.NewProvider(script), http.NewServeMux()
		mux.HandleFunc("/files/{path...}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, testkit.ReadFile(r.PathValue("path"))) })
		mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Bearer s3cret", r.Header.Get("Authorization"))
			provider.ServeHTTP(w, r)
		})
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		return provider, server.URL
	}

	for _, mode := range []string{"chat", "chat-stream", "responses", "responses-stream"} {
		t.Run(mode, func(t *testing.T) {
			provider, upstream := provide(t)
			baseURL, stop := startServe(t, "--upstream", upstream, "--window", fmt.Sprint(script.Window))
			assert.Equal(t, testkit.Done, runClient(t, baseURL, mode))
			log, seen := stop(), provider.Log()
			assert.Empty(t, seen.Rejections)
			assert.Positive(t, seen.Rewrites)
			assert.Equal(t, seen.Rewrites, strings.Count(log, `"msg":"compacted"`), log)
			assert.Contains(t, log, `"conversation":"survey"`)
			assert.NotContains(t, log, "s3cret")
		})
	}
	t.Run("without the proxy, the same loop overflows", func(t *testing.T) {
		_, upstream := provide(t)
		assert.Regexp(t, "^BadRequestError 400 context_length_exceeded", runClient(t, upstream, "chat"))
	})
	t.Run("an upstream that is down", func(t *testing.T) {
		down := httptest.NewServer(http.NotFoundHandler())
		baseURL, stop := startServe(t, "--upstream", down.URL)
		down.Close()
		assert.Regexp(t, "^InternalServerError 502 upstream_unreachable: winnow: no response from 127.0.0.1", runClient(t, baseURL, "chat"))
		assert.Contains(t, stop(), "no response from the upstream")
	})
}

func TestIdleConversationsExpire(t *testing.T) {
	folder, err := store.NewFolder(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, folder.Swap(t.Context(), "idle", nil, []byte("state")))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	time.Sleep(20 * time.Millisecond)
	go func() {
		defer close(done)
		expire(ctx, folder, time.Millisecond, slog.New(slog.DiscardHandler))
	}()
	assert.Eventually(t, func() bool {
		ids, err := folder.List(t.Context(), "")
		return err == nil && len(ids) == 0
	}, time.Minute, 5*time.Millisecond)
	cancel()
	<-done

	for flags, want := range map[string]time.Duration{
		"--store s --expire 30d": 720 * time.Hour, "--store s --expire 90m": 90 * time.Minute,
		"--store s --expire 0": 0, "--store s --expire -1d": 0, "--store s --expire 1h2d": 0, "--store s --expire soon": 0, "--expire 1h": 0,
	} {
		var c config
		err := c.parse(strings.Fields("serve --upstream http://localhost "+flags), os.Getenv)
		if assert.Equal(t, want == 0, err != nil, flags); err == nil {
			assert.Equal(t, want, c.expire)
		}
	}
}

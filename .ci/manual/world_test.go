package manual_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// agentName is the manual's name for the reader's own agent. Under that name, the test binary plays it.
const agentName = "my-agent"

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != agentName {
		os.Exit(m.Run())
	}
	if err := agent(); err != nil {
		log.Fatal(err)
	}
}

// agent sends a history that is several windows long, and fails unless it arrives compacted.
func agent() error {
	messages := []map[string]string{{"role": "user", "content": "Fix the tests."}}
	for step := range 300 {
		output := strings.Repeat(fmt.Sprintf("step %d: ok  example.com/pkg 0.%ds\n", step, step), 250)
		messages = append(messages, map[string]string{"role": "assistant", "content": output}, map[string]string{"role": "user", "content": "Go on."})
	}
	body, err := json.Marshal(map[string]any{"model": "gpt-5", "messages": messages})
	if err != nil {
		return err
	}
	res, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	var reply struct{ Received int }
	if err := json.NewDecoder(res.Body).Decode(&reply); err != nil {
		return err
	}
	if reply.Received == 0 || reply.Received > len(body)/2 {
		return fmt.Errorf("%d of %d bytes reached the provider", reply.Received, len(body))
	}
	return nil
}

// world is a reader's machine: a scratch home, Go, and a provider on loopback.
type world struct {
	home, provider string
	env            []string
}

func newWorld(t *testing.T) world {
	if os.Getenv("WINNOW_SOAK") == "" {
		t.Skip("WINNOW_SOAK is not set")
	}
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":"Done."}}],"received":%d}`, received)
	}))
	t.Cleanup(provider.Close)

	w := world{home: t.TempDir(), provider: provider.URL}
	bin := filepath.Join(w.home, "bin")
	// The reader's own keys and settings stay out, but Go keeps its caches and its way to the modules.
	w.env = []string{
		"HOME=" + w.home, "GOBIN=" + bin, "PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"OPENAI_BASE_URL=" + w.provider, "ANTHROPIC_BASE_URL=" + w.provider,
	}
	output, err := exec.CommandContext(t.Context(), "go", "env", "-json", "GOCACHE", "GOPATH", "GOMODCACHE", "GOENV", "GOFLAGS", "GOPROXY", "GOSUMDB").Output()
	require.NoError(t, err)
	var settings map[string]string
	require.NoError(t, json.Unmarshal(output, &settings))
	for name, value := range settings {
		w.env = append(w.env, name+"="+value)
	}
	// Without this, Go counts its use in the scratch home, from a process that can outlive the test.
	w.run(t, w.home, "go telemetry off")
	return w
}

// local replaces each server that code names, other than one at 127.0.0.1, with the provider.
func (w world) local(code string) string {
	return regexp.MustCompile(`https?://[a-zA-Z][\w.:-]*`).ReplaceAllString(code, w.provider)
}

// run runs a script in a folder, and returns its output.
func (w world) run(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, w.env, time.Minute
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}

// write makes a file in the home folder.
func (w world) write(t *testing.T, path, text string) {
	path = filepath.Join(w.home, path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

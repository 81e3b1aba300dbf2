package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

// TestAgentProcess is the agent of the tests below. It posts its standard input as a chat request.
func TestAgentProcess(t *testing.T) {
	if os.Getenv("WINNOW_RELAY") == "" || !strings.HasSuffix(os.Args[len(os.Args)-1], "TestAgentProcess") {
		t.Skip("it is run by other tests")
	}
	resp, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions?tag=a%2Fb", "application/json", os.Stdin)
	require.NoError(t, err)
	_, _ = io.Copy(os.Stdout, resp.Body)
	_ = resp.Body.Close()
	os.Exit(7)
}

func TestRunCompactsAnAgentsRequestsOnTheirWayToItsOwnUpstream(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, r.URL, " ", n < 20_000)
	}))
	defer upstream.Close()
	turn := `{"role":"user","content":"And then?"},{"role":"assistant","content":"` + strings.Repeat("Pears and plums. ", 60) + `"},`
	env := map[string]string{"OPENAI_BASE_URL": upstream.URL + "/team/v1"}
	got := runWith(t, command{getenv: func(name string) string { return env[name] }},
		`{"model":"m","messages":[`+strings.Repeat(turn, 60)+`{"role":"user","content":"So?"}]}`,
		"run", "--window", "4k", os.Args[0], "-test.run", "TestAgentProcess")
	assert.Equal(t, 7, got.status)
	assert.Equal(t, "/team/v1/chat/completions?tag=a%2Fb true", got.stdout)
	assert.Regexp(t, `^winnow: 1 model request, 1 compaction; saved [\d,]+ of [\d,]+ input tokens \(\d+%\)\n$`, got.stderr)
}

func TestRunExpiresIdleConversations(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	dir := t.TempDir()
	folder, err := store.NewFolder(dir)
	require.NoError(t, err)
	require.NoError(t, folder.Swap(t.Context(), "idle", nil, []byte("state")))
	const untilGone = `for i in $(seq 60); do [ -e "$0"/*.winnow ] || exit 0; sleep 1; done; exit 1`
	assert.Zero(t, runWith(t, command{}, "", "run", "--store", dir, "--expire", "1ms", "--", "sh", "-c", untilGone, dir).status)
}

func TestRunEndsAsItsAgentDoes(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	for script, status := range map[string]int{"true": 0, "exit 3": 3, "kill -TERM $$": 143} {
		got := runWith(t, command{}, "", "run", "--", "sh", "-c", script)
		assert.Equal(t, status, got.status)
		assert.Contains(t, got.stderr, "no model request came through")
	}
	assert.Equal(t, exitNotFound, runWith(t, command{}, "", "run", "--", "no-such-agent").status)
	assert.Equal(t, exitUsage, runWith(t, command{}, "", "run", "--").status)
}

func TestEachAgentKeepsItsUpstream(t *testing.T) {
	const ownProvider = "model_provider = 'own'\n[model_providers.own]\nbase_url = 'http://own.test/v1'"
	type values = map[string]string
	for name, c := range map[string]struct {
		args       string
		files, env values
		// want is the arguments and then some of the variables, with @ for the relay.
		want, unset string
	}{
		"any agent":            {args: "aider", want: "aider; OPENAI_BASE_URL=@https/api.openai.com/v1; ANTHROPIC_BASE_URL=@https/api.anthropic.com"},
		"a variable":           {args: "aider", env: values{"OPENAI_API_BASE": "http://own.test"}, want: "aider; OPENAI_API_BASE=@http/own.test", unset: "OPENAI_BASE_URL"},
		"a .env file":          {args: "aider", files: values{".env": "export OPENAI_BASE_URL=http://own.test"}, want: "aider", unset: "OPENAI_BASE_URL"},
		"an HTTP proxy":        {args: "aider", env: values{"NO_PROXY": "own.test"}, want: "aider; NO_PROXY=own.test,127.0.0.1"},
		"Codex":                {args: "codex exec", want: `codex -c openai_base_url="@codex/default" exec`},
		"Codex's own provider": {args: "codex", files: values{"home/.codex/config.toml": ownProvider}, want: `codex -c model_providers.own.base_url="@http/own.test/v1"`},
		"a profile of Codex's": {
			args: "codex -p work", files: values{"home/.codex/work.config.toml": ownProvider},
			want: `codex -c model_providers.own.base_url="@http/own.test/v1" -p work`,
		},
		"Codex's arguments": {
			args: "codex exec --config=openai_base_url=http://own.test hi",
			want: `codex exec --config=openai_base_url=http://own.test -c openai_base_url="@http/own.test" hi`,
		},
		"Claude Code": {args: "claude", want: "claude; ANTHROPIC_BASE_URL=@https/api.anthropic.com; ENABLE_TOOL_SEARCH=true"},
		"Claude Code's settings": {
			args: "claude", files: values{"home/.claude/settings.json": `{"env":{"ANTHROPIC_BASE_URL":"http://own.test"}}`},
			want: `claude --settings {"env":{"ANTHROPIC_BASE_URL":"@http/own.test"}}`, unset: "ENABLE_TOOL_SEARCH",
		},
		"a project's settings": {
			args: "claude", files: values{".claude/settings.json": `{"env":{"ANTHROPIC_BASE_URL":"http://own.test"}}`},
			want: "claude; ANTHROPIC_BASE_URL=@https/api.anthropic.com",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for path, text := range c.files {
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			}
			l := &launch{Cmd: &exec.Cmd{Args: strings.Fields(c.args), Env: []string{"A=b"}}, relay: &relay{base: "@"}}
			l.getenv = func(name string) string { return values{"HOME": "home"}[name] + c.env[name] }
			require.NoError(t, l.point(t.Context()))
			want := strings.Split(c.want, "; ")
			assert.Equal(t, want[0], strings.Join(l.Args, " "))
			assert.Subset(t, l.Env, want[1:])
			assert.NotContains(t, strings.Join(l.Env, " "), " "+c.unset+"=")
		})
	}
}

func TestCodexsDefaultUpstreamFollowsItsSignIn(t *testing.T) {
	for account, want := range map[string]string{"": "https://api.openai.com/v1/responses", "a": "https://chatgpt.com/backend-api/codex/responses"} {
		got, err := upstreamIn(codexDefault+"/responses", http.Header{"Chatgpt-Account-Id": {account}})
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
}

func TestTheRelayServesOnlyThoseWhoKnowItsSecret(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer upstream.Close()
	r, err := startRelay(transport.Options{}, func(string) string { return "" })
	require.NoError(t, err)
	defer r.close()
	address := r.address(upstream.URL + "/models")
	for address, want := range map[string]int{
		address: http.StatusTeapot, strings.Replace(address, r.prefix, "/", 1): http.StatusNotFound, r.base + "file/etc": http.StatusNotFound,
	} {
		resp, err := http.Get(address)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, want, resp.StatusCode)
	}
}

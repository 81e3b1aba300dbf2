package testkit

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// agent is how to run one real agent. Its settings switch off all that would call home, and name
// the model's server, for which URL stands. They say nothing of Winnow.
type agent struct {
	// program is its path among the installed packages.
	program string
	files   map[string]string
	env     []string
	// start and resume are the arguments before a task.
	start, resume string
	// flags are for "winnow run".
	flags string
	// window is the model's, and fileBytes is the size of each file that it reads.
	window, fileBytes int
}

var agents = map[string]agent{
	// The window comes from the table, and pi asks for 64,000 tokens of it for output.
	"pi": {
		program: "pi/node_modules/.bin/pi",
		files: map[string]string{
			".pi/agent/settings.json": `{"enableAnalytics":false,"enableInstallTelemetry":false}`,
			".pi/agent/models.json":   `{"providers":{"anthropic":{"baseUrl":"URL"}}}`,
		},
		env:   []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0", "ANTHROPIC_API_KEY=dummy"},
		start: "--provider anthropic --model claude-haiku-4-5 -p", resume: "--provider anthropic --model claude-haiku-4-5 --continue -p",
		window: 200_000, fileBytes: 16_000,
	},
	// The window comes from Codex, whose default model is newer than the table.
	"codex": {
		program: "codex/node_modules/.bin/codex",
		files: map[string]string{".codex/config.toml": `
			openai_base_url = "URL/v1"
			check_for_update_on_startup = false
			web_search = "disabled"
			analytics.enabled = false
			feedback.enabled = false
			otel = {exporter = "none", metrics_exporter = "none", trace_exporter = "none"}
			[features]
			apps = false
			plugins = false
			remote_plugin = false
			daemon_auto_start = false
			daemon_updates = false
			in_app_updates = false
			api_key_model_discovery = false
			unbounded_connection_retries = false`},
		env:   []string{"OPENAI_API_KEY=dummy", "CODEX_API_KEY=dummy"},
		start: "exec --skip-git-repo-check", resume: "exec --skip-git-repo-check resume --last",
		window: 272_000, fileBytes: 24_000,
	},
	"opencode": {
		// The package's install script is not run, so this is the program that it would have linked.
		program: "opencode/node_modules/opencode-linux-x64/bin/opencode",
		files: map[string]string{".config/opencode/opencode.json": `{
			"autoupdate": false, "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
			"enabled_providers": ["local"], "model": "local/gpt-4o",
			"provider": {"local": {
				"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "URL/v1", "apiKey": "dummy"},
				"models": {"gpt-4o": {"limit": {"context": 128000, "output": 8000}}}}}}`},
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "npm_config_offline=true",
		},
		// It is pointed at Winnow in another way when plugins are off.
		start: "run", resume: "run --pure --continue",
		window: 128_000, fileBytes: 16_000,
	},
	"gemini": {
		program: "gemini/node_modules/.bin/gemini",
		files: map[string]string{".gemini/settings.json": `{
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
			"tools": {"useRipgrep": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`},
		env: []string{
			"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_CLI_TRUST_WORKSPACE=true",
			"GEMINI_TELEMETRY_ENABLED=false", "NO_GCE_CHECK=true", "METADATA_SERVER_DETECTION=none",
		},
		start: "-p", resume: "--resume latest -p",
		// These calls would not fill the real model's window.
		flags: "--window 80k", window: 80_000, fileBytes: 16_000,
	},
}

// agentTasks are given one to a run, and the second resumes the first.
var agentTasks = []agentTask{
	{"Audit every file in src for rounding errors, and report in French.", 32},
	{"Now list the functions that handle refunds, and change nothing.", 23},
}

const projectRule = "Never use floats for money."

// The script .ci/agents installs the agents, and runs this test where they can reach nothing but loopback.
func TestRealAgentsFinishUnderWinnowRun(t *testing.T) {
	packages := os.Getenv("WINNOW_AGENTS")
	if packages == "" {
		t.Skip("run .ci/agents")
	}
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }),
		"the agents must run in a network namespace that has only loopback")
	for name, a := range agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, project, scratch := t.TempDir(), t.TempDir(), t.TempDir()
			model := &scriptedModel{window: a.window, t: t, keep: os.Getenv("WINNOW_AGENTS_BODIES")}
			server := httptest.NewServer(model)
			defer server.Close()
			served := strings.NewReplacer(`"URL`, `"`+server.URL, "=URL", "="+server.URL)
			for path, text := range a.files {
				writeFile(t, filepath.Join(home, path), served.Replace(text))
			}
			writeProject(t, project, a.fileBytes)

			for i, args := range []string{a.start, a.resume} {
				ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
				defer cancel()
				run := exec.CommandContext(ctx, "winnow", slices.Concat(strings.Fields("run "+a.flags), []string{"--", filepath.Join(packages, a.program)}, strings.Fields(args), []string{agentTasks[i].text})...)
				run.Cancel, run.WaitDelay = func() error { return run.Process.Signal(os.Interrupt) }, 10*time.Second
				run.Dir, run.Env = project, []string{"HOME=" + home, "TMPDIR=" + scratch, "PATH=" + os.Getenv("PATH"), "DO_NOT_TRACK=1"}
				for _, variable := range a.env {
					run.Env = append(run.Env, served.Replace(variable))
				}
				out, err := run.CombinedOutput()
				lines := strings.Split(strings.TrimSpace(string(out)), "\n")
				end := strings.Join(lines[max(len(lines)-15, 0):], "\n")
				require.NoError(t, err, end)
				require.Contains(t, string(out), Done, end)
				assert.Regexp(t, `^winnow: \d+ model requests, .*saved`, lines[len(lines)-1])
				t.Logf("%s, task %d: %s", name, i+1, lines[len(lines)-1])
			}
			model.mu.Lock()
			defer model.mu.Unlock()
			assert.Equal(t, len(agentTasks), model.task, "tasks finished")
			assert.LessOrEqual(t, len(model.breaks), 10, "breaks of the cache, of which Gemini CLI makes four itself")
			assert.True(t, model.recalled, "%q should come back from call %d", model.missed, model.searched)
			t.Logf("%s: %d calls; the largest request had %d of %d tokens; %d breaks of the cache (request@block): %s",
				name, model.calls, model.peak, model.window, len(model.breaks), strings.Join(model.breaks, " "))
		})
	}
}

func writeFile(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// writeProject writes the rules and the files that the agent reads.
func writeProject(t *testing.T, dir string, fileBytes int) {
	for _, name := range []string{"AGENTS.md", "GEMINI.md"} {
		writeFile(t, filepath.Join(dir, name), "# Rules\n\n"+projectRule+"\n")
	}
	for n := 1; n <= agentTasks[0].calls+agentTasks[1].calls; n++ {
		var text strings.Builder
		for i := 0; text.Len() < fileBytes; i++ {
			text.WriteString(ReadFile(fmt.Sprintf("part%d/%d.go", n, i)))
		}
		writeFile(t, filepath.Join(dir, "src", fmt.Sprintf("part%d.go", n)), text.String())
	}
}

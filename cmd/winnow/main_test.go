package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

const testdata = "../../testdata"

var formats = []string{"anthropic", "gemini", "openai-chat", "openai-responses"}

type outcome struct {
	status         int
	stdout, stderr string
}

func runWith(t *testing.T, c command, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	c.stdin, c.stdout, c.stderr = strings.NewReader(stdin), &stdout, &stderr
	if c.getenv == nil {
		c.getenv = func(string) string { return "" }
	}
	status := c.run(t.Context(), args)
	return outcome{status, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	got := runWith(t, command{}, stdin, args...)
	require.Zero(t, got.status, got.stderr)
	return got
}

func fixture(t *testing.T, format string) string {
	data, err := os.ReadFile(filepath.Join(testdata, format+".json"))
	require.NoError(t, err)
	return string(data)
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func TestBadUsageIsExplained(t *testing.T) {
	for args, want := range map[string]string{
		"frob x":                                `unknown command "frob"`,
		"count":                                 "count needs a FILE",
		"replay --emit a b":                     "takes one FILE, not 2",
		"count - --frob":                        "not defined: -frob",
		"count - --window":                      "needs an argument",
		"count - --window 0":                    "--window must be above zero",
		"count - --window -5":                   "want a number of tokens",
		"count - --window 64.000":               "want a number of tokens",
		"count - --window NaN":                  "want a number of tokens",
		"count - --window 1k --reserve 1000":    "leaves no room",
		"count - --format xml":                  "want openai-chat",
		"count - --tokenizer gpt":               "o200k_base",
		"count - --emit":                        "--emit is for replay",
		"count - --store d":                     "--store is for run and serve",
		"serve":                                 "needs the provider's base URL",
		"serve --upstream localhost":            "want an address",
		"serve --upstream http://a:b@localhost": "no user or password",
		"serve --listen localhost":              "want a port",
		"serve --id-header a:b":                 "want the name of a header",
		"serve --reserve 1k":                    "is for count, compact and replay",
		"compact - --strategy best":             "want none, sliding",
		"compact - --strategy none,staged":      "takes one strategy",
		"compact - --trigger 40 --target 50":    "must be below the trigger",
		"compact - --target 0":                  "from 1 to 95",
		"compact - --cache-read 0":              "above 0",
		"compact - --summarizer gemini":         "need both",
		"compact - --summarizer-url localhost":  "want an address",
		"replay - --emit --html a.html":         "cannot be used together",
		"replay --html a.json b.json":           "the page to write",

		"compact - --summarizer anthropic --summarizer-model m": "ANTHROPIC_API_KEY",
	} {
		got := runWith(t, command{}, "", strings.Fields(args)...)
		assert.Equal(t, exitUsage, got.status, args)
		assert.Contains(t, got.stderr, want, args)
		assert.Empty(t, got.stdout, args)
	}
	assert.Equal(t, outcome{exitUsage, "", usage()}, runWith(t, command{}, ""))
}

func TestHelpNamesEveryFlag(t *testing.T) {
	assert.Equal(t, usage(), succeed(t, "", "help").stdout)
	assert.Equal(t, usage(), succeed(t, "", "replay", "file", "--help").stdout)
	new(config).flags().VisitAll(func(f *flag.Flag) {
		assert.Contains(t, usage(), "--"+f.Name+" ")
	})
}

func TestFlagsGoBeforeOrAfterTheFile(t *testing.T) {
	path := filepath.Join(testdata, "gemini.json")
	want := succeed(t, "", "count", "--window", "9k", "--json", path)
	assert.Equal(t, want, succeed(t, "", "count", path, "--window=9000", "--json"))
	assert.Equal(t, want, succeed(t, fixture(t, "gemini"), "count", "--json", "-", "--window", "0.009M"))
	assert.Contains(t, runWith(t, command{}, "", "count", "--", "--json").stderr, "winnow: --json: ", "after --, it is a file")
}

func TestCountAgreesWithFit(t *testing.T) {
	for _, format := range formats {
		census := gjson.Parse(succeed(t, fixture(t, format), "count", "--json", "--window", "3k", "-").stdout)
		report := gjson.Parse(succeed(t, fixture(t, format), "compact", "--json", "--window", "3k", "--reserve", "1000", "-").stderr)
		assert.Equal(t, format, census.Get("format").Str)
		assert.Equal(t, report.Get("before").Int(), census.Get("tokens").Int(), format)
		assert.Equal(t, report.Get("window").Int(), census.Get("window").Int(), "the body's output limit is the reserve")
		assert.Len(t, census.Get("stages").Array(), 5)
	}
}

func TestCompactLeavesWhatFitsAlone(t *testing.T) {
	for _, format := range formats {
		saved := "\ufeff" + strings.ReplaceAll(fixture(t, format), "\n", "\r\n")
		got := succeed(t, saved, "compact", "-")
		assert.Equal(t, saved, got.stdout)
		assert.Len(t, lines(got.stderr), 1)
	}
}

func TestCompactedBodyFitsAndIsThenLeftAlone(t *testing.T) {
	for _, format := range formats {
		first := succeed(t, fixture(t, format), "compact", "--window", "5k", "--json", "-")
		assert.Equal(t, "compacted", gjson.Get(first.stderr, "decision").Str)
		census := succeed(t, first.stdout, "count", "--window", "5k", "--json", "-").stdout
		assert.LessOrEqual(t, gjson.Get(census, "tokens").Int(), int64(4000))
		assert.Equal(t, first.stdout, succeed(t, first.stdout, "compact", "--window", "5k", "-").stdout)
	}
}

func TestPolicyFlagsTakeEffect(t *testing.T) {
	after := func(flags ...string) int64 {
		got := succeed(t, fixture(t, "anthropic"), append([]string{"compact", "--json", "--window", "60k", "-"}, flags...)...)
		return gjson.Get(got.stderr, "after").Int()
	}
	assert.Less(t, after("--trigger", "30%", "--target", "25"), after())
	assert.Less(t, after("--trigger", "30%", "--target", "10"), after("--trigger", "30%", "--target", "25"))
}

func TestCompactReportsRepairs(t *testing.T) {
	got := succeed(t, `[{"role":"user","content":"hi"},{"role":"tool","tool_call_id":"a","content":"stray"}]`, "compact", "-")
	assert.Contains(t, got.stderr, "repaired: message 1")
	assert.NotContains(t, got.stdout, "tool_call_id")
}

func TestFailureLeavesNoPartialResult(t *testing.T) {
	body := fixture(t, "anthropic")
	for _, c := range []struct {
		stdin, args string
		status      int
		want        string
	}{
		{body, "compact - --window 5k --strategy none", exitTooLarge, "over its limit of 4000"},
		{body, "compact - --window 10 --reserve 0", exitTooLarge, "over its limit of 10"},
		{body, "compact - --window 1000", exitTooLarge, "over its limit of 750"},
		{body, "compact - --format gemini", exitFailed, "contents"},
		{body[:len(body)/2], "compact -", exitFailed, "standard input: message "},
		{body[:len(body)/2], "replay --emit -", exitFailed, "malformed JSON at line "},
		{body, "replay - --html no/such/folder.html", exitFailed, "no/such/folder.html: "},
		{`{"type":"user","message":{"content":"hi"}}`, "replay - --format gemini", exitFailed, "Claude Code log is read as anthropic"},
		{"", "count missing.json", exitFailed, "winnow: missing.json: "},
	} {
		got := runWith(t, command{}, c.stdin, strings.Fields(c.args)...)
		assert.Equal(t, c.status, got.status, c.args)
		assert.Contains(t, got.stderr, c.want, c.args)
		assert.Empty(t, got.stdout, c.args)
	}
}

func TestEmitPrintsWhatCannotFitWithAWarning(t *testing.T) {
	got := succeed(t, fixture(t, "gemini"), "replay", "--emit", "--strategy", "none", "--window", "3k", "-")
	requests := lines(got.stdout)
	require.Len(t, requests, 18)
	for _, request := range requests {
		assert.True(t, json.Valid([]byte(request)))
	}
	assert.JSONEq(t, fixture(t, "gemini"), requests[17])
	assert.Contains(t, got.stderr, "warning: call 18: request is ")
	assert.NotContains(t, got.stderr, "call 1:")
}

func TestReplayAddsUpAFolder(t *testing.T) {
	dir := t.TempDir()
	assert.Contains(t, runWith(t, command{}, "", "replay", dir).stderr, "has no .json")
	for path, content := range map[string]string{
		"a.json": fixture(t, "gemini"), "deep/b.JSON": fixture(t, "openai-chat"), "notes.txt": "?", ".cache/c.json": "?",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	}
	page := filepath.Join(dir, "report.html")
	got := succeed(t, "", "replay", dir, "--window", "5k", "--strategy", "staged,none", "--json", "--html", page)
	assert.Empty(t, got.stderr, "progress is for terminals")
	assert.FileExists(t, page)
	report := gjson.Parse(got.stdout)
	assert.JSONEq(t, `["staged","none"]`, report.Get("totals.#.strategy").Raw)
	costs := report.Get("transcripts.#.runs.0.cost").Array()
	require.Len(t, costs, 2)
	assert.Equal(t, costs[0].Int()+costs[1].Int(), report.Get("totals.0.cost").Int())
	assert.Contains(t, succeed(t, "", "replay", dir).stdout, "2 transcripts, 41 calls")
}

func TestTerminalPageAndJSONGiveOneVerdict(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	args := []string{"replay", "-", "--window", "5k", "--trigger", "70", "--target", "30", "--reserve", "0", "--tokenizer", "estimate"}
	terminal := succeed(t, fixture(t, "gemini"), append(args, "--html", page)...).stdout
	written, err := os.ReadFile(page)
	require.NoError(t, err)
	top, _, _ := strings.Cut(html.UnescapeString(string(written)), "<script")

	sentences := gjson.Get(succeed(t, fixture(t, "gemini"), append(args, "--json")...).stdout, "verdict").Array()
	require.GreaterOrEqual(t, len(sentences), 3)
	assert.Regexp(t, `^Cheapest of those that fit: "\w+"`, sentences[0].Str)
	settings := gjson.Result{Str: "settings: window 5,000; reserve 0; trigger 70%; target 30%; tokenizer estimate; no summaries by a model"}
	for _, sentence := range append(sentences, settings) {
		assert.Contains(t, lines(terminal), sentence.Str)
		assert.Contains(t, top, sentence.Str)
	}
}

func TestTranscriptCannotDriveTheTerminal(t *testing.T) {
	// JSON has to escape ESC and BEL, but not the one-byte CSI or the override of direction.
	const hostile = `\u001b[2J\u0007` + "\u009b2J\u202e"
	body := strings.NewReplacer("read_file", "read"+hostile, "gpt-4.1", "gpt"+hostile, "money.go", hostile+".go").Replace(fixture(t, "openai-chat"))
	path := filepath.Join(t.TempDir(), "a\u009b\u202e.json")
	require.NoError(t, os.WriteFile(path, []byte(body), 0o600))
	terminal := command{stdoutIsTerminal: true, stderrIsTerminal: true}
	for _, args := range []string{
		"count", "count --json", "compact", "compact --json", "compact --format gemini", "replay --strategy sliding", "replay --json", "replay --emit",
	} {
		got := runWith(t, terminal, "", append(strings.Fields(args), "--window", "5k", path)...)
		shown := strings.ReplaceAll(got.stdout+got.stderr, "\r\x1b[K", "") // the progress line's own
		assert.False(t, strings.ContainsAny(shown, "\x1b\x07\r\u009b\u202e"), args)
		assert.Contains(t, shown, `\u202e`, args)
	}
	assert.JSONEq(t, body, runWith(t, terminal, "", "compact", path).stdout)
	assert.True(t, strings.HasSuffix(runWith(t, terminal, "", "replay", path).stderr, ".json\r\x1b[K"), "progress is shown, then erased")
}

func TestSummarizerFlagsChooseModelsAndKey(t *testing.T) {
	var c config
	require.NoError(t, c.parse(strings.Fields("compact - --summarizer openai-responses --summarizer-model big --summarizer-cheap-model small"),
		func(name string) string { return map[string]string{"OPENAI_API_KEY": "k3y"}[name] }))
	assert.Equal(t, winnow.Summarizers{
		Main:  summarize.Client{Provider: winnow.OpenAIResponses, Model: "big", APIKey: "k3y"},
		Cheap: summarize.Client{Provider: winnow.OpenAIResponses, Model: "small", APIKey: "k3y"},
	}, c.settings.Options.Summarizers)
}

func TestSummarizerFlagsReachTheServer(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Model string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		mu.Lock()
		defer mu.Unlock()
		if seen[body.Model+" "+r.Header.Get("Authorization")] = true; body.Model == "broken" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"Goal: mend the shop. Done: tax is rounded once."}}]}`)
	}))
	defer server.Close()
	env := map[string]string{"OPENAI_API_KEY": "for-openai-only"}
	run := func(verb string, flags ...string) outcome {
		clear(seen)
		args := []string{verb, "-", "--window", "28k", "--trigger", "55", "--target", "15", "--summarizer", "openai-chat", "--summarizer-url", server.URL}
		return runWith(t, command{getenv: func(name string) string { return env[name] }}, fixture(t, "anthropic"), append(args, flags...)...)
	}

	assert.Contains(t, run("compact", "--summarizer-model", "big").stdout, "Goal: mend the shop.")
	assert.Equal(t, map[string]bool{"big ": true}, seen, "a provider's key stays with that provider")

	env["WINNOW_API_KEY"] = "k3y"
	run("compact", "--summarizer-model", "big")
	assert.Equal(t, map[string]bool{"big Bearer k3y": true}, seen)

	got := run("replay", "--summarizer-model", "broken", "--strategy", "staged")
	assert.Zero(t, got.status)
	assert.Contains(t, got.stderr, "warning: standard input: staged, first at call ")
}

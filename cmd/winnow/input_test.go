package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
)

func sessionLog(t *testing.T, name string) string {
	data, err := os.ReadFile("internal/transcript/testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func oneLine(t *testing.T, body string) string {
	var line bytes.Buffer
	require.NoError(t, json.Compact(&line, []byte(body)))
	return line.String()
}

func TestASessionLogIsReadAsTheRequestThatCompactMakesOfIt(t *testing.T) {
	for name, kind := range map[string]string{"claude-code.jsonl": "Claude Code", "codex.jsonl": "Codex", "gemini-cli.json": "Gemini CLI"} {
		log := sessionLog(t, name)
		request := succeed(t, log, "compact", "-")
		assert.Contains(t, request.stderr, "winnow: read 1 "+kind+" log, leaving out ")
		assert.Regexp(t, "not in the log, and so not counted: .*tool schemas", request.stderr)
		assert.Len(t, gjson.Get(succeed(t, log, "compact", "--json", "-").stderr, "notes").Array(), 2)

		// A request in Gemini's format cannot name its model.
		assert.Equal(t,
			strings.Replace(succeed(t, log, "count", "--window", "9k", "--tokenizer", "estimate", "-").stdout, "gemini-2.5-pro, ", "", 1),
			succeed(t, request.stdout, "count", "--window", "9k", "--tokenizer", "estimate", "-").stdout)
		assert.Equal(t, succeed(t, request.stdout, "replay", "--emit", "-").stdout, succeed(t, log, "replay", "--emit", "-").stdout)

		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(log, "\n", "\r\n"))
		require.NoError(t, err)
		assert.JSONEq(t, request.stdout, succeed(t, wide, "compact", "-").stdout, "as PowerShell saves it")
	}
}

func TestASessionLogMayBeSavedAsAnArray(t *testing.T) {
	for _, name := range []string{"codex.jsonl", "codex-bare.jsonl", "gemini-cli-changes.jsonl"} {
		log := sessionLog(t, name)
		assert.Equal(t, succeed(t, log, "compact", "-"), succeed(t, "[\n"+strings.Join(lines(log), ",\n")+"\n]", "compact", "-"))
	}
}

func TestAHalfWrittenLastLineIsLeftOutAndNamed(t *testing.T) {
	const message = `{"role":"user","content":"hi"}`
	for _, whole := range []string{message + "\n", `{"messages":[` + message + "]}\n", sessionLog(t, "codex.jsonl")} {
		got := succeed(t, whole+whole[:20], "compact", "-")
		assert.Equal(t, succeed(t, whole, "compact", "-").stdout, got.stdout)
		assert.Contains(t, got.stderr, "1 half-written last line")
	}
}

func TestAnAgentsFolderIsTakenAsItIs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".agents")
	write := func(files map[string]string) {
		for path, content := range files {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
		}
	}
	others := map[string]string{
		"auth.json": `{"token":"s3cret"}`, "history.jsonl": `{"display":"hi"}` + "\n" + `{"display":"bye"}`, "todos/a.json": "[]", "empty.jsonl": "",
		"projects/ferry/a/subagents/agent-1.jsonl": `{"type":"user","isSidechain":true,"message":{"content":"search"}}`,
		"sessions/old.jsonl.zst":                   "\x28\xb5\x2f\xfd",
	}
	write(others)
	got := runWith(t, command{}, "", "replay", dir)
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "none of the files holds a conversation")

	others["chats/s.json"] = sessionLog(t, "gemini-cli.json")
	write(others)
	write(map[string]string{
		"projects/ferry/a.jsonl": sessionLog(t, "claude-code.jsonl"), "projects/ferry/b.jsonl": sessionLog(t, "claude-code.jsonl"),
		"sessions/2026/rollout.jsonl": sessionLog(t, "codex.jsonl"), "chats/s.jsonl": sessionLog(t, "gemini-cli-changes.jsonl"),
	})
	for verb, want := range map[string]string{"count": "4 conversations, ", "replay": "4 transcripts, 20 calls", "compact": `{"contents":`} {
		got := succeed(t, "", verb, dir)
		assert.Contains(t, got.stdout, want)
		for path := range others {
			assert.Contains(t, got.stderr, "winnow: skipped "+filepath.Join(dir, path)+": ")
		}
		assert.Equal(t, len(others), strings.Count(got.stderr, "winnow: skipped"))
		assert.Contains(t, got.stderr, "read 2 Claude Code logs, leaving out 4 sub-agent messages")
		assert.Contains(t, got.stderr, "it is compressed")
		assert.NotContains(t, got.stderr, "s3cret")
	}
	assert.Len(t, lines(succeed(t, "", "compact", dir).stdout), 4)

	census := gjson.Parse(succeed(t, "", "count", "--json", dir).stdout)
	var user int64
	for _, n := range census.Get("conversations.#.kinds.user").Array() {
		user += n.Int()
	}
	assert.Positive(t, user)
	assert.Equal(t, user, census.Get("totals.kinds.user").Int())
	assert.Contains(t, succeed(t, "", "count", filepath.Join(dir, "projects/ferry/a/subagents/agent-1.jsonl")).stdout, "1 message", "it is read if it is named")
}

func TestALogOfRequestsIsReadAsItsLastRequest(t *testing.T) {
	for _, format := range []string{"gemini", "openai-responses"} {
		body := fixture(t, format)
		requests := succeed(t, body, "replay", "--emit", "-").stdout
		got := succeed(t, requests, "replay", "--window", "5k", "--strategy", "staged", "-")
		assert.Equal(t, succeed(t, body, "replay", "--window", "5k", "--strategy", "staged", "-").stdout, got.stdout)
		assert.Contains(t, got.stderr, fmt.Sprintf("leaving out %d requests that later ones continue", len(lines(requests))-1))

		aside := succeed(t, `{"messages":[{"role":"user","content":"Name this chat."}]}`+"\n"+requests, "replay", "--emit", "-")
		assert.Equal(t, requests, aside.stdout)
		assert.Contains(t, aside.stderr, "of 2 conversations, these are the requests of the longest")
	}
}

func TestCompactKeepsTheShapeOfABatchAndOfARecord(t *testing.T) {
	body := oneLine(t, fixture(t, "openai-chat"))
	smaller := succeed(t, body, "compact", "--window", "5k", "-").stdout
	require.Less(t, len(smaller), len(body))
	for _, shape := range []string{
		`{"custom_id":"1","url":"/v1/chat/completions","body":BODY}` + "\r\n" + `{"custom_id":"2","body":{"input":"hi"}}` + "\r\n" + `{"custom_id":"3","body":BODY}` + "\r\n",
		`[{"request":BODY},{"custom_id":"2","body":BODY}]` + "\n",
		`{"type":"exchange","request":BODY,"response":{"id":"r"}}` + "\n",
	} {
		file := strings.ReplaceAll(shape, "BODY", body)
		assert.Equal(t, "\ufeff"+file, succeed(t, "\ufeff"+file, "compact", "-").stdout)
		assert.Equal(t, strings.ReplaceAll(shape, "BODY", smaller), succeed(t, file, "compact", "--window", "5k", "-").stdout)
	}
	batch := `{"custom_id":"1","body":{"input":"hi"}}` + "\n" + `{"custom_id":"2","body":` + body + "}"
	report := succeed(t, batch, "compact", "--window", "5k", "--json", "-").stderr
	assert.JSONEq(t, `["standard input:1","standard input:2"]`, gjson.Get(report, "conversations.#.name").Raw)
	failed := runWith(t, command{}, batch, "compact", "--window", "5k", "--strategy", "none", "-")
	assert.Equal(t, exitTooLarge, failed.status)
	assert.Contains(t, failed.stderr, "standard input:2: ")
	assert.Empty(t, failed.stdout)
}

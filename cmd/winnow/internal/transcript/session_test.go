package transcript

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

func readTestSession(t *testing.T, text string) *session {
	log, err := splitRecords([]byte(text), new(Origin))
	require.NoError(t, err)
	return readSession(log)
}

// sessionOutline returns a line for each message of a session, with "next" between its conversations.
func sessionOutline(t *testing.T, s *session) (lines []string) {
	for _, r := range s.requests {
		body, err := r.decode(s.format)
		require.NoError(t, err)
		lines = append(append(lines, "next"), bodyOutline(t, body)...)
	}
	return lines[1:]
}

// bodyOutline returns a line for each message, and checks that the request is one that needs no repair.
func bodyOutline(t *testing.T, body *wire.Body) (lines []string) {
	conv, err := winnow.New(1_000_000, strategies.NoCompact{}, nil)
	require.NoError(t, err)
	res, err := conv.Fit(t.Context(), body.Prompt)
	require.NoError(t, err)
	assert.Empty(t, res.Report.Repairs)
	for _, m := range body.Prompt.Messages {
		var parts []string
		for _, p := range m.Parts {
			switch p.Kind {
			case winnow.KindCall:
				parts = append(parts, "call "+p.ID)
			case winnow.KindResult:
				parts = append(parts, p.ID+"="+p.Text)
			case winnow.KindText:
				parts = append(parts, p.Text)
			default:
				parts = append(parts, string(p.Kind))
			}
		}
		lines = append(lines, fmt.Sprintf("%s: %s", m.Role, strings.Join(parts, " | ")))
	}
	return lines
}

func leftOut(s *session) map[omission]int {
	counts := map[omission]int{}
	for kind, n := range s.origin.leftOut {
		if n > 0 {
			counts[omission(kind)] = n
		}
	}
	return counts
}

const task = "user: Why is the ferry timetable an hour out?"

func TestEachLogGivesItsMainThread(t *testing.T) {
	earlyCodex := []string{task, "assistant: reasoning", "assistant: call c1", "tool: c1=package clock"}
	for file, want := range map[string]struct {
		model    string
		messages []string
		leftOut  map[omission]int
	}{
		"claude-code.jsonl": {"claude-sonnet-4-5", []string{
			task,
			"assistant: reasoning | call t1 | call t2",
			"user: t1=package clock | t2=package tides | Mind the winter service.",
			"assistant: The clock ignores summer time.",
			"user: Mend only the clock. | Try again.",
			"assistant: call t3",
			"user: t3=package zone",
			"assistant: It is mended.",
			"user: Add a test.",
		}, map[omission]int{
			subAgentMessage: 2, abandonedMessage: 2, agentCompaction: 1, closingReply: 1,
			localReply: 1, agentAttachment: 1, bookkeeping: 5,
		}},
		"codex.jsonl": {"gpt-5-codex", []string{
			"user: <environment_context>/srv/ferry</environment_context>", task,
			"assistant: reasoning", "assistant: call c1", "tool: c1=package clock", "assistant: The clock ignores summer time.",
			"user: Mend only the clock.", "assistant: call c3", "tool: c3=package clock", "assistant: It is mended.", "user: Add a test.",
		}, map[omission]int{abandonedMessage: 4, agentCompaction: 1, closingReply: 1, bookkeeping: 4}},
		"codex-bare.jsonl":  {"", earlyCodex, map[omission]int{closingReply: 1, bookkeeping: 2}},
		"codex-object.json": {"", earlyCodex, map[omission]int{closingReply: 1}},
		"gemini-cli.json": {"gemini-2.5-pro", []string{
			task, "assistant: call c1 | call c2", "user: c1=package clock | c2=package tides",
			"assistant: The clock ignores summer time.", "user: /srv/ferry needs it mended.",
		}, map[omission]int{closingReply: 1, thoughtSummary: 1, bookkeeping: 2}},
		"gemini-cli-changes.jsonl": {"gemini-2.5-pro", []string{
			task, "assistant: Reading. | call c1", "user: c1=package clock", "assistant: The clock ignores summer time.",
			"user: Mend only the clock.", "assistant: call c2", "user: c2=package zone", "assistant: It is mended.", "user: Add a test.",
		}, map[omission]int{abandonedMessage: 2, agentCompaction: 2, closingReply: 1, bookkeeping: 3}},
		"pi.jsonl": {"claude-sonnet-4-5", []string{
			"system: You mend code.\n\n/srv/ferry", task, "assistant: reasoning | call c1", "tool: c1=package clock", "assistant: Summer time.",
			"user: Ran `date`\n```\nSunday\n```", "user: Mend it. | media",
		}, map[omission]int{abandonedMessage: 1, agentCompaction: 1, closingReply: 1, failedReply: 1}},
		"opencode.json": {"gpt-5", []string{
			task, "assistant: reasoning | call c1 | call c2", "tool: c1=package clock", "tool: c2=No such file.", "assistant: Summer time.", "user: Mend it.",
		}, map[omission]int{abandonedMessage: 1, agentCompaction: 1, closingReply: 1, failedReply: 1}},
		"gemini-cli-saved.json": {"", []string{task, "assistant: Summer time.", "user: Mend it."}, map[omission]int{}},
	} {
		t.Run(file, func(t *testing.T) {
			text, err := os.ReadFile("testdata/" + file)
			require.NoError(t, err)
			s := readTestSession(t, string(text))
			assert.Equal(t, want.messages, sessionOutline(t, s))
			assert.Equal(t, want.leftOut, leftOut(s))
			assert.Equal(t, want.model, s.requests[0].model)
			assert.False(t, s.subAgent)
			assert.NotContains(t, s.requests[0].body, "null")
			if file == "pi.jsonl" {
				assert.Empty(t, s.origin.lacks)
				assert.Equal(t, `["read"]`, gjson.Get(s.requests[0].body, "tools.#.function.name").Raw)
				return
			}
			assert.Contains(t, s.origin.lacks, toolSchemas)
			assert.Equal(t, file == "codex.jsonl", strings.Contains(s.requests[0].body, `"instructions":"You are a coding agent."`))
			assert.Equal(t, file != "codex.jsonl", s.origin.lacks[0] == systemPrompt)
		})
	}
}

// claude returns a Claude Code log. Each line is given as "uuid parent text", where a
// uuid that starts with a is a reply, one with s a summary, and a parent of - is null.
func claude(lines ...string) string {
	var log strings.Builder
	for _, line := range lines {
		f := strings.SplitN(line, " ", 3)
		role, parent := "user", `"`+f[1]+`"`
		if line[0] == 'a' {
			role = "assistant"
		}
		if f[1] == "-" {
			parent = "null"
		}
		fmt.Fprintf(&log, `{"uuid":%q,"parentUuid":%s,"type":%q,"isCompactSummary":%t,"message":{"content":%q}}`+"\n", f[0], parent, role, line[0] == 's', f[2])
	}
	return log.String()
}

// with adds a member to each line of a Claude Code log.
func with(member, log string) string { return strings.ReplaceAll(log, `{"uuid"`, "{"+member+`,"uuid"`) }

func TestUnusualLogs(t *testing.T) {
	const item = `{"type":"response_item","payload":{"type":"message","role":"user","content":"next"}}`
	for name, c := range map[string]struct{ log, want string }{
		"the first message was edited": {claude("u1 - old", "a1 u1 no", "u2 - new"), "user: new"},
		"links form a loop":            {claude("u1 u2 one", "a1 u1 two", "u2 a1 three"), "user: one; assistant: two; user: three"},
		"a summary opens the log":      {claude("s1 - before", "a1 s1 yes", "u1 a1 next"), "user: before; assistant: yes; user: next"},
		"a summary has no link":        {claude("u1 - one", "a1 u1 two", "s1 - before", "u2 s1 three"), "user: one; assistant: two; user: three"},
		"a link jumps a compaction": {
			claude("u1 - one", "a1 u1 two", "s1 - before", "u2 s1 three", "a2 u2 four", "u3 a1 five"),
			"user: one; assistant: two; user: three; assistant: four; user: five",
		},
		"a line comes before its parent": {claude("u1 - one", "u2 a1 three", "a2 u2 four", "u3 a2 five", "a1 u1 two"), "user: one; assistant: two; user: three; assistant: four; user: five"},
		"a line of a dead branch comes last": {
			with(`"timestamp":"2026-01-01T10:00:00Z"`, claude("u1 - one", "a1 u1 two")) + with(`"timestamp":"2026-01-01T10:09:00Z"`, claude("u3 a1 new")) +
				with(`"timestamp":"2026-01-01T10:05:00Z"`, claude("u2 a1 old")),
			"user: one; assistant: two; user: new",
		},
		"two sessions take turns": {
			with(`"sessionId":"x"`, claude("u1 - one")) + with(`"sessionId":"y"`, claude("u7 - other", "a7 u7 yes")) +
				with(`"sessionId":"x"`, claude("a1 u1 two", "s1 - before", "u2 s1 three")) + with(`"sessionId":"y"`, claude("u8 a7 more")),
			"user: one; assistant: two; user: three; next; user: other; assistant: yes; user: more",
		},
		"a session is resumed under a new id": {
			with(`"sessionId":"x"`, claude("u1 - one", "a1 u1 two")) + with(`"sessionId":"y"`, claude("u1 - one", "u2 a1 three")),
			"user: one; assistant: two; user: three",
		},
		"stream-json has no links": {
			`{"type":"user","message":{"content":"one"}}{"type":"assistant","message":{"content":"two"}}` +
				`{"type":"user","parent_tool_use_id":"t","message":{"content":"aside"}}{"type":"user","message":{"content":"three"}}`,
			"user: one; assistant: two; user: three",
		},
		"Codex opens with a history": {
			`{"type":"compacted","payload":{"replacement_history":[{"role":"user","content":"before"}]}}` + item, "user: before; user: next",
		},
		"Codex opens with a summary": {`{"type":"compacted","payload":{"message":"before"}}` + item, "user: before; user: next"},
		"Codex rolls back too far":   {item + `{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":9}}` + item, "user: next"},
		"Gemini CLI takes a turn back": {
			`{"sessionId":"s","projectHash":"p"}{"id":"1","type":"user","content":"one"}{"id":"2","type":"gemini","content":"two"}` +
				`{"id":"3","type":"user","content":"failed"}{"$patch":{"removeIds":["3"]}}{"id":"4","type":"user","content":"failed too"}` +
				`{"$set":{"messages":[{"id":"1","type":"user","content":"masked"},{"id":"2"},{"id":"5","type":"user","content":"three"}]}}`,
			"user: one; assistant: two; user: three",
		},
	} {
		s := readTestSession(t, c.log)
		assert.Equal(t, c.want, strings.Join(sessionOutline(t, s), "; "), name)
	}
}

func TestACodexForkKeepsOtherAgentsMessagesAndNamesWhatItLacks(t *testing.T) {
	s := readTestSession(t, `{"type":"session_meta","payload":{"history_base":{"thread_id":"t","end_byte_offset":9}}}`+
		`{"type":"inter_agent_communication","payload":{"author":"/root","recipient":"/root/a","content":"Count the crates."}}`)
	assert.JSONEq(t, `{"input":[{"type":"agent_message","author":"/root","recipient":"/root/a",
		"content":[{"type":"input_text","text":"Count the crates."}]}]}`, s.requests[0].body)
	assert.Contains(t, s.origin.lacks, "the history that a fork inherits from another log")
}

func TestASubAgentsOwnLogIsReadAndMarked(t *testing.T) {
	for _, log := range []string{
		`{"type":"user","isSidechain":true,"message":{"content":"search"}}`,
		`{"type":"session_meta","payload":{"source":{"subagent":"review"}}}{"type":"session_meta","payload":{"source":"cli"}}` +
			`{"type":"response_item","payload":{"role":"user","content":"search"}}`,
		`{"sessionId":"s","projectHash":"p","kind":"subagent"}{"id":"1","type":"user","content":"search"}`,
	} {
		s := readTestSession(t, log)
		assert.True(t, s.subAgent, log)
		assert.Equal(t, []string{"user: search"}, sessionOutline(t, s))
	}
}

func TestWhatIsNoSession(t *testing.T) {
	for _, log := range []string{`{"type":"summary","leafUuid":"u"}`, `{"type":"session_meta","payload":{}}`, `{"sessionId":"s","projectHash":"p","messages":[]}`} {
		_, err := Read(strings.NewReader(log), "")
		assert.ErrorIs(t, err, errNoMessages, log)
	}
	for _, log := range []string{`{"role":"user","content":"hi"}`, `{"session_id":"s","ts":1,"text":"hi"}`, `{"id":"r","timestamp":"t","instructions":"x","input":"hi"}`} {
		s := readTestSession(t, log)
		assert.Nil(t, s, log)
	}
}

// The corpus has three real logs, and a request that another program made from each.
func TestRealLogsGiveTheCorpusTranscripts(t *testing.T) {
	corpus := os.Getenv("WINNOW_CORPUS")
	if corpus == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	for log, transcript := range map[string]string{
		"claude-code.jsonl": "anthropic/cc-pomodoro.json",
		"codex.jsonl":       "openai-responses/codex-pomodoro.json",
		"gemini-cli.json":   "gemini/gemini-cli-pomodoro.json",
	} {
		text, err := os.ReadFile(corpus + "/logs/" + log)
		require.NoError(t, err)
		want, err := os.ReadFile(corpus + "/transcripts/" + transcript)
		require.NoError(t, err)
		s := readTestSession(t, string(text))
		assert.JSONEq(t, string(want), s.requests[0].body, log)
	}
}

package strategies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/strategies"
)

// handover folds all but the newest step, and returns the digest.
func handover(t *testing.T, history []winnow.Message) (digest.Digest, []winnow.Message) {
	t.Helper()
	res, err := strategies.Staged{}.Run(t.Context(), winnow.AutoCompact, winnow.Request{Messages: history, Budget: winnow.Budget{Window: 10_000}})
	require.NoError(t, err)
	return digest.Parse(winnow.OutlineOf(res.Messages).Digest), res.Messages
}

func didCall(history []winnow.Message, tool, arguments, output string) []winnow.Message {
	id := fmt.Sprint("c", len(history))
	return append(history, winnow.Assistant("", winnow.Call(id, tool, arguments)), winnow.ToolResult(id, output))
}

// passing is long enough that a digest is smaller.
var passing = strings.Repeat("ok\n", 1000)

func TestDigestCountsStepsAcrossFoldsWhenTheUserSaidNothing(t *testing.T) {
	history := []winnow.Message{winnow.User("Run the checks.")}
	for fold := 1; fold <= 3; fold++ {
		for range 4 {
			history = didCall(history, "bash", `{"command":"make check"}`, passing)
		}
		var d digest.Digest
		d, history = handover(t, history)
		assert.Equal(t, 4*fold-1, d.Steps)
		assert.Equal(t, "bash command=make check", d.Story[0].Text)
	}
}

func TestDigestShowsAFileAsItIsAfterAnEdit(t *testing.T) {
	history := []winnow.Message{winnow.User("Raise the limit.")}
	history = didCall(history, "Read", `{"file_path":"/src/app/limit.go"}`,
		"     1\tfunc allowRequest(n int) bool {\n     2\t\treturn n < defaultBurst // the old rule\n     3\t}\n"+strings.Repeat("     4\t\n", 20))
	history = didCall(history, "Edit", `{"file_path":"app/limit.go","old_string":"\treturn n < defaultBurst // the old rule","new_string":"\treturn n < raisedBurst // the new rule"}`, "done")
	history = didCall(history, "bash", `{"command":"cd /src && go vet ./..."}`, "limit.go:2:13: undefined: raisedBurst")
	history = didCall(history, "bash", `{"command":"make check"}`, passing)
	history = didCall(history, "bash", `{"command":"true"}`, "ok")
	d, _ := handover(t, history)

	var files []digest.Source
	for _, s := range d.Sources {
		if s.File {
			files = append(files, s)
		}
	}
	require.Len(t, files, 1, "a relative and an absolute path are one file")
	file := files[0]
	assert.Equal(t, "/src/app/limit.go", file.Title)
	assert.True(t, file.Edited)
	assert.Equal(t, []string{"all"}, file.Ranges)
	assert.Equal(t, []string{"\treturn n < raisedBurst // the new rule"}, file.Wrote)
	saw := strings.Join(file.Saw, "\n")
	assert.True(t, strings.HasPrefix(saw, "func allowRequest(n int) bool {"), "the line numbers are gone: %q", saw)
	assert.NotContains(t, saw, "the old rule")
	assert.Equal(t, digest.Entry{Kind: digest.Call, Text: "bash command=cd /src && go vet ./...", Output: "limit.go:2:13: undefined: raisedBurst"}, d.Story[2])
}

func TestDigestDoesNotShowAnEditThatWasRefusedAsWritten(t *testing.T) {
	history := []winnow.Message{winnow.User("Raise the limit.")}
	history = didCall(history, "Edit", `{"file_path":"limit.go","old_string":"return n < burst","new_string":"return n < refusedBurst // a first try"}`,
		"ERROR:\nNo replacement was performed.")
	history = didCall(history, "Edit", `{"file_path":"limit.go","old_string":"return n < defaultBurst","new_string":"return n < raisedBurst // the new rule"}`, "done")
	history = didCall(history, "bash", `{"command":"make check"}`, passing)
	history = didCall(history, "bash", `{"command":"true"}`, "ok")
	d, _ := handover(t, history)

	var wrote []string
	for _, s := range d.Sources {
		wrote = append(wrote, s.Wrote...)
	}
	assert.Equal(t, []string{"return n < raisedBurst // the new rule"}, wrote)
}

func TestDigestPrefersWhatTheAgentWorksOnWhenRoomIsShort(t *testing.T) {
	source := func(prefix string) string {
		var b strings.Builder
		for i := range 150 {
			fmt.Fprintf(&b, "func %sHandler%d(req *Request) error { return serve(req, %d) }\n\n", prefix, i, i)
		}
		return b.String()
	}
	history := []winnow.Message{winnow.User("Fix billing.")}
	history = didCall(history, "Read", `{"file_path":"billing.go"}`, source("billing"))
	history = didCall(history, "Edit", `{"file_path":"billing.go","old_string":"x","new_string":"// see billingHandler77"}`, "done")
	for _, name := range []string{"audit", "search", "export"} {
		history = didCall(history, "Read", `{"file_path":"`+name+`.go"}`, source(name))
	}
	d, _ := handover(t, didCall(history, "bash", `{"command":"true"}`, "ok"))

	text := d.String()
	assert.Contains(t, text, "func billingHandler77(req *Request) error { return serve(req, 77) }")
	assert.Greater(t, strings.Count(text, "func billing"), 3*strings.Count(text, "func export"), "the edited file, though older, gets more")
	assert.LessOrEqual(t, winnow.NewMeter(winnow.Prompt{}, nil).Text(text), policy.DefaultTarget(0, 10_000))
}

func TestDigestDoesNotRunAScriptsLinesIntoAFileOrIntoOneCommand(t *testing.T) {
	history := []winnow.Message{winnow.User("Reproduce the fault.")}
	history = didCall(history, "bash", `{"command":"cat > run.sh <<'EOF'\npytest --collect-only tests\nEOF\nchmod +x run.sh and_others.sh"}`, "")
	history = didCall(history, "bash", `{"command":"cat setup.cfg"}`, "<returncode>0</returncode>\n<output>\npython_files = check_*.py\n"+passing+"</output>")
	history = didCall(history, "bash", `{"command":"make clean\nmake \\\n  check"}`, passing)
	history = didCall(history, "bash", `{"command":"true"}`, "ok")
	d, _ := handover(t, history)

	assert.Equal(t, "bash command=make clean; make check", d.Story[2].Text)
	var wrote, saw []string
	for _, s := range d.Sources {
		wrote, saw = append(wrote, s.Wrote...), append(saw, s.Saw...)
	}
	assert.Equal(t, []string{"pytest --collect-only tests"}, wrote)
	require.Contains(t, strings.Join(saw, "\n"), "python_files")
	assert.NotContains(t, strings.Join(saw, "\n"), "returncode")
}

func TestDigestSaysNothingTwiceAndNothingUnreadable(t *testing.T) {
	history := []winnow.Message{winnow.User("Look around.")}
	for i := range 4 {
		history = didCall(history, "exec_command", fmt.Sprintf(`{"cmd":"cd /src && git log -%d","workdir":"/src","yield_time_ms":%d}`, i, 100*i),
			fmt.Sprintf("Chunk ID: %d\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\ncommit %d", i, i))
	}
	history = didCall(history, "download", `{"name":"a.docx"}`, strings.Repeat("PK\x03\x04\x14\x00\x06\x00word/", 400))
	d, _ := handover(t, didCall(history, "bash", `{"command":"true"}`, "ok"))
	assert.Equal(t, []digest.Entry{
		{Kind: digest.Call, Text: "exec_command cmd=cd /src && git log -0 workdir=/src", Output: "commit 0"},
		{Kind: digest.Call, Text: "exec_command cmd=git log -1", Output: "commit 1"},
	}, d.Story[:2])
	assert.Equal(t, "[5200 bytes of binary data]", d.Story[4].Output)
}

func TestDigestForgetsCodeThatWasReverted(t *testing.T) {
	const before, after = "return n < defaultBurst // the old rule", "return n < raisedBurst // the new rule"
	for _, undo := range [][3]string{
		{"bash", `{"command":"git checkout -- limit.go"}`, ""},
		{"bash", `{"command":"git stash && make"}`, ""},
		{"Read", `{"file_path":"limit.go"}`, before + "\n" + passing},
	} {
		history := []winnow.Message{winnow.User("Raise the limit.")}
		history = didCall(history, "Edit", fmt.Sprintf(`{"file_path":"limit.go","old_string":%q,"new_string":%q}`, before, after), "done")
		history = didCall(didCall(history, undo[0], undo[1], undo[2]), "bash", `{"command":"make check"}`, passing)
		d, _ := handover(t, didCall(history, "bash", `{"command":"true"}`, "ok"))
		assert.Contains(t, d.String(), "limit.go")
		assert.NotContains(t, d.String(), after, undo[1])
	}
}

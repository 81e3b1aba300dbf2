package tooluse

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow/compaction"
)

func TestTheHarnessIsToldFromTheUser(t *testing.T) {
	for text, harness := range map[string]bool{
		"<system-reminder>Be brief.</system-reminder>":                                   true,
		"<local-command-caveat>Needs no reply.</local-command-caveat>":                   true,
		"<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>":                       true,
		"<command-name>/theme</command-name>\n<command-args></command-args>":             true,
		"<turn_aborted>\nInterrupted.\n</turn_aborted>":                                  true,
		"Base directory for this skill: skills/a\n\n# A":                                 true,
		"# AGENTS.md instructions for /a\n\n<INSTRUCTIONS>\nTabs.\n</INSTRUCTIONS>":      true,
		"[Request interrupted by user]":                                                  true,
		"[Request interrupted by user]\nUse the other disk.":                             false,
		"<command-name>/fix</command-name>\n<command-args>the build</command-args>":      false,
		"<system-reminder>Be brief.</system-reminder>\nFix the build.":                   false,
		"<system-reminder>Be brief.</system-reminder>\n<user_query>Fix it.</user_query>": false,
		"<task>Fix the build.</task>":                                                    false,
		"<div>Why is this blank?</div>":                                                  false,
	} {
		assert.Equal(t, harness, IsStatus(text), text)
	}
}

func TestCallsInJavaScriptAreSeen(t *testing.T) {
	for script, want := range map[string][]compaction.FileAccess{
		`const r = await tools.exec_command({cmd: "cat src/a.go", login: false}); text(r.output);`:     {{Path: "src/a.go", Op: compaction.FileRead}},
		"text(await tools.exec_command({login: false, \"cmd\": `sed -n '2,9p' a.go`}))":                {{Path: "a.go", Op: compaction.FileRead, From: 2, To: 9}},
		`await tools.apply_patch("*** Begin Patch\n*** Update File: a.go\n@@\n-x\n+y\n*** End Patch")`: {{Path: "a.go", Op: compaction.FileEdit}},
		"for (const f of files) await tools.exec_command({cmd: `cat ${f}`})":                           nil,
	} {
		assert.Equal(t, want, Files("exec", script), script)
	}
}

func TestAnOutputLosesItsFrameButNotItsStatus(t *testing.T) {
	for text, want := range map[string][2]string{
		"Chunk ID: 356f3c\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nok\n": {"ok", ""},
		"Exit code: 2\nWall time: 0 seconds\nOutput:\nno":                                     {"no", "2"},
		"<returncode>1</returncode>\n<output>\nno\n</output>":                                 {"no\n", "1"},
		`{"output":"ok","metadata":{"exit_code":0}}`:                                          {"ok", ""},
		"Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n":                  {"Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n", ""},
	} {
		output, status := Output(text)
		assert.Equal(t, want, [2]string{output, status})
	}
}

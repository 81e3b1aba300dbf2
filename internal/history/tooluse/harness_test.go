package tooluse

import (
	"strings"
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
		"<project_rules>\nTabs.\n</project_rules>":                                       true,
		"Project rules (from .cursorrules):\nTabs.":                                      true,
		"Instructions from: /a/AGENTS.md\nTabs.":                                         true,
		"Stop hook feedback:\nThe tests were not run.":                                   true,
		"PostToolUse:Edit hook additional context: formatted":                            true,
		"[SYSTEM NOTIFICATION - NOT USER INPUT]\nThe job ended.":                         true,
		"[System note: the model changed.]":                                              true,
		"Ran `make`\n```\nno\n```\n\nCommand exited with code 2":                         true,
		"Ran `true`\n(no output)":                                                        true,
		"Ran `make`\n```\nno\n```\nFix it like this:\n```\nyes\n```":                     false,
		"Ran `make` and it broke.":                                                       false,
		"[System note: the model changed.]\n\nFix the build.":                            false,
		"[System design] Sketch a queue.":                                                false,
		"Stop hook feedback:\nThe tests were not run.\nWhy do I get this?":               false,
		"My hook feedback: too slow.":                                                    false,
		"Add these rules to AGENTS.md:\nTabs.":                                           false,
		"<project_rules>Tabs.</project_rules><task>Fix it.</task>":                       false,
		"<rules>Tabs.</rules>":                                                           false,
		"<task>Fix the build.</task>":                                                    false,
		"<div>Why is this blank?</div>":                                                  false,
	} {
		assert.Equal(t, harness, IsStatus(text), text)
	}
}

func TestCopiesOfTheRulesShareAKeyUnlessARequestMayFollow(t *testing.T) {
	key := func(text string) string {
		key, rules := Instructions(text)
		assert.True(t, rules, text)
		return key
	}
	heading, body := "Project rules (from .cursorrules):\n", strings.Repeat("Keep lines short.\n", 10)
	assert.Equal(t, key("<workspace_rules>Tabs.</workspace_rules>"), key("<workspace_rules>Spaces.</workspace_rules>"))
	assert.NotEqual(t, key(`<repo-rules dir="a">Tabs.</repo-rules>`), key(`<repo-rules dir="b">Tabs.</repo-rules>`))
	assert.Equal(t, key(heading+"Tabs.\n"+body), key(heading+"Spaces.\n"+body))
	assert.NotEqual(t, key(heading+body+"Fix the build."), key(heading+body+"Ship it."))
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
		"Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nok":                {"Process running with session ID 7\nok", ""},
		"ok\n<system-reminder>a</system-reminder>\n<system-reminder>b</system-reminder>\n":    {"ok", ""},
		"agentId: a1\n<usage>tool_uses: 3\nduration_ms: 9</usage>":                            {"agentId: a1", ""},
		"tar\n<usage>tar -x</usage>":                                                          {"tar\n<usage>tar -x</usage>", ""},
		"ok\n<system-reminder>New message: stop</system-reminder>":                            {"ok\n<system-reminder>New message: stop</system-reminder>", ""},
	} {
		output, status := Output(text)
		assert.Equal(t, want, [2]string{output, status})
	}
}

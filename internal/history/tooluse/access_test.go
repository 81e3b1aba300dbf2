package tooluse

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/compaction"
)

// show writes accesses as "read a.go 1-20?; edit b.go", with ? for partial.
func show(accesses []compaction.FileAccess) string {
	var out []string
	for _, a := range accesses {
		s := fmt.Sprintf("%s %s", a.Op, a.Path)
		if a.From != 0 || a.To != 0 {
			s += fmt.Sprintf(" %d-%d", a.From, a.To)
		}
		if a.Partial {
			s += "?"
		}
		out = append(out, s)
	}
	return strings.Join(out, "; ")
}

const patch = "*** Begin Patch\n*** Update File: a.go\n*** Move to: b.go\n@@\n-x\n+*** Add File: no.go\n" +
	"*** Add File: c.go\n+y\n*** Delete File: d.go\n*** End Patch\n"

const patched = "edit a.go; write b.go; write c.go; write d.go"

var calls = []struct{ tool, arguments, want string }{
	{"Read", `{"file_path":"/p/./x/../a.go"}`, "read /p/a.go"},
	{"Read", `{"file_path":"a.go","offset":10,"limit":5}`, "read a.go 10-14"},
	{"read", `{"path":"a.go","offset":"10","limit":null}`, "read a.go 10-0"},
	{"read", `{"filePath":"a.go","offset":0,"limit":5}`, "read a.go 1-5"},
	{"read", `{"path":"a.go","offset":-20}`, "read a.go?"},
	{"read", `{"path":"a.go","limit":0}`, "read a.go?"},
	{"read", `{"path":"a.go","offset":1e99,"limit":1e99}`, "read a.go?"},
	{"Read", `{"file_path":"a.pdf","pages":"1-3"}`, "read a.pdf?"},
	{"READ_FILE", `{"path":"a.go","start_line":3,"end_line":9}`, "read a.go 3-9"},
	{"read_file", `{"path":"a.go","start_line":9,"end_line":3}`, "read a.go?"},
	{"read_file", `{"path":"a.go","line_range":"3-9"}`, "read a.go 3-9"},
	{"read_file", `{"target_file":"a.go","should_read_entire_file":true,"start_line_one_indexed":4}`, "read a.go"},
	{"view_file", `{"AbsolutePath":"C:\\p\\a.go","StartLine":1,"EndLine":2}`, `read C:\p\a.go 1-2`},
	{"mcp__fs__read_text_file", `{"path":"a.go","head":7}`, "read a.go 1-7"},
	{"mcp__fs__read_text_file", `{"path":"a.go","tail":7}`, "read a.go?"},
	{"filesystem_read_file", `{"path":"a.go"}`, "read a.go"},
	{"mcp_fs_read", `{"path":"a.go"}`, "read a.go"},
	{"functions.readFile", `{"path":"a.go"}`, "read a.go"},
	{"read_many_files", `{"paths":["a.go","*.md","b.go"]}`, "read a.go?; read b.go?"},
	{"get_file_contents", `{"owner":"o","repo":"r","ref":"v1","path":"a.go"}`, "read o/r@v1/a.go"},
	{"str_replace_editor", `{"command":"view","path":"a.go","view_range":[5,-1]}`, "read a.go 5-0"},
	{"str_replace_editor", `{"command":"view","path":"a.go","view_range":[5]}`, "read a.go?"},
	{"str_replace_editor", `{"command":"view","path":"src/"}`, ""},
	{"str_replace_editor", `{"command":"str_replace","path":"a.go","view_range":[1,2]}`, "edit a.go"},
	{"str_replace_based_edit_tool", `{"command":"create","path":"a.go"}`, "write a.go"},
	{"MultiEdit", `{"file_path":"a.go","edits":[{"old_string":"x"}]}`, "edit a.go"},
	{"multi_replace_string_in_file", `{"replacements":[{"filePath":"a.go"},{"filePath":"b.go"}]}`, "edit a.go; edit b.go"},
	{"Write", `{"content":"{\"path\":\"no\"}","file_path":"a.go"}`, "write a.go"},
	{"write_file", `{"path":"a.go","mode":"append"}`, "edit a.go"},
	{"move_file", `{"source":"a.go","destination":"b.go"}`, "write a.go; write b.go"},
	{"apply_patch", patch, patched},
	{"apply_patch", fmt.Sprintf("%q", patch), patched},
	{"apply_patch", fmt.Sprintf(`{"input":%q}`, patch), patched},
	{"apply_patch", `{"operation":{"type":"create_file","path":"a.go"}}`, "write a.go"},
	{"apply_patch", `{"type":"update_file","path":"a.go"}`, "edit a.go"},
	{"shell", fmt.Sprintf(`{"command":["apply_patch",%q]}`, patch), patched},
	{"shell", `{"command":["/bin/zsh","-lc","cd x && cat a.go"],"workdir":"/p"}`, "read /p/x/a.go"},
	{"shell", `{"command":["sed","-n","1,5p","it's here.go"]}`, "read it's here.go 1-5"},
	{"local_shell", `{"action":{"command":["cat","a.go"],"working_directory":"/p"}}`, "read /p/a.go"},
	{"shell", `{"commands":["cat a.go","ls"]}`, "read a.go?"},
	{"exec_command", `{"cmd":"cat /q/a.go","workdir":"/p"}`, "read /q/a.go"},
	{"bash", "cat a.go", "read a.go"},
	{"Grep", `{"path":"a.go","pattern":"x"}`, ""},
	{"mark_as_read", `{"path":"a.go"}`, ""},
	{"read", `{"path":"https://example.com/a"}`, ""},
	{"read", `{"path":"a\n## forged"}`, ""},
	{"read", `{"path":7}`, ""},
	{"read", `[`, ""},
}

func TestOf(t *testing.T) {
	for _, c := range calls {
		assert.Equal(t, c.want, show(Files(c.tool, c.arguments)), "%s %s", c.tool, c.arguments)
	}
}

var commands = map[string]map[string]string{
	"reads keep their ranges": {
		`cat a`:                                "read a",
		`cat -n "my file" 2>&1`:                "read my file",
		`/bin/cat my\ file`:                    "read my file",
		`cat app/[id]/page.tsx`:                "read app/[id]/page.tsx",
		`cat < a`:                              "read a",
		`cat -- -a`:                            "read -a",
		`sed -n '10,20p' a`:                    "read a 10-20",
		`sed -ne 7p a`:                         "read a 7-7",
		`sed -n '10,+5p' a`:                    "read a 10-15",
		`sed -n "10,\$p" a`:                    "read a 10-0",
		`sed 5q a`:                             "read a 1-5",
		`nl -b a a | sed -n '5,9p'`:            "read a 5-9",
		`sed -n 11,30p a | nl | sed -n 5,99p`:  "read a 15-30",
		`head a`:                               "read a 1-10",
		`head -25 a`:                           "read a 1-25",
		`head --lines=25 a`:                    "read a 1-25",
		`tail -n +100 a | head -n20`:           "read a 100-119",
		`awk 'NR >= 3 && NR <= 8' a`:           "read a 3-8",
		`sudo env X=1 timeout 5 cat a`:         "read a",
		`bash -lc "sh -c 'head -3 a'"`:         "read a 1-3",
		`set -e; export X=1; time cat a`:       "read a",
		`sed -i s/x/y/ a && cat a`:             "edit a; read a",
		`cat a | tee b`:                        "read a; write b",
		`make 2>&1 | tail >/dev/null && cat a`: "read a",
	},
	"a filtered or mixed read covers nothing": {
		`tail -20 a`:                    "read a?",
		`head -c 100 a`:                 "read a?",
		`head -n -5 a`:                  "read a?",
		`head -n $N a`:                  "read a?",
		`cat -s a`:                      "read a?",
		`cat a | grep x | head -5`:      "read a?",
		`head -50 a | tail -5`:          "read a 1-50?",
		`head -5 a | sed -n 10,20p`:     "read a?",
		`sed -n '/^func/,/^}/p' a`:      "read a?",
		`sed -n '1,5p;20,30p' a`:        "read a 1-30?",
		`sed -n '5,0p' a`:               "read a?",
		`sed 's/x/y/' a`:                "read a?",
		`sed 1,5p a`:                    "read a?",
		`awk 'NR==3,NR==8{print $1}' a`: "read a 3-8?",
		`cat a b`:                       "read a?; read b?",
		`cat a *.go`:                    "read a?",
		`cat a b | head -5`:             "read a?; read b?",
		`sed -n 5,9p a b`:               "read a?; read b?",
		`(ls; cat a) | sed -n 5,9p`:     "read a?",
		`head -5 a; go test | tail`:     "read a 1-5?",
		`cat a 2>/dev/null || true`:     "read a?",
		`[[ -f a ]] && cat a`:           "read a?",
		`if true; then cat a; fi`:       "read a?",
		`cat a &`:                       "read a?",
	},
	"what the model does not see is no read": {
		`grep -n x a`:                 "",
		`rg cat a | head -5`:          "",
		`awk '/x/' a`:                 "",
		`cat a | python3 -`:           "",
		`cat a | wc -l`:               "",
		`cat a > b`:                   "write b",
		`cat a | head > b`:            "write b",
		`x=$(cat a)`:                  "",
		`echo 'cat a > b' # cat c`:    "",
		`f() { cat a; }`:              "",
		`git show HEAD:a | sed -n 1p`: "",
		"python3 <<E\ncat a > b\nE\n": "",
		`cat 'a`:                      "",
	},
	"directories": {
		`cd /p && cd q && cat ../a`:    "read /p/a",
		`(cd p && rm a); rm a`:         "write p/a; write a",
		`cd p | true; rm a`:            "write a",
		`cd && cat a`:                  "read ~/a",
		`cd p && cat ~/a`:              "read ~/a",
		`cd "$D" && rm a ../b /c`:      "write /c",
		`cd - && cat a`:                "",
		`cat $D/../a {a,b} "$(pwd)/a"`: "",
		`{ cd p; echo; } > a`:          "write a",
	},
	"changes": {
		"cat > a <<'E'\nrm b\nE":               "write a",
		"cat <<E >> a\n$x\nE":                  "edit a",
		`go test >out 2>err`:                   "write out; write err",
		`go test &>/dev/null`:                  "",
		`echo x | sudo tee -a a b`:             "edit a; edit b",
		`sed -i '' 's/x/y/' a b`:               "edit a; edit b",
		`sed -Ei.bak -e s/x/y/ -e 1d a`:        "edit a",
		`sed --in-place 1d a`:                  "edit a",
		`perl -0pi -e 's/x/y/' a`:              "edit a",
		`perl -Mstrict -e 'print' a`:           "",
		`rm -f a; rm -rf build`:                "write a",
		`mv a b`:                               "write a; write b",
		`cp p/a q/ && cp -r p r`:               "write q/a",
		`git checkout main`:                    "",
		`git checkout HEAD -- a`:               "write a",
		`git restore a; git restore -S b`:      "write a",
		`git rm a; git rm --cached b`:          "write a",
		`for f in x; do echo $f >> a; done`:    "edit a",
		"apply_patch <<'E'\n" + patch + "E":    patched,
		"git apply <<'E'\n" + diff + "E":       "edit a; write b; write c",
		"git apply --check <<E\n" + diff + "E": "",
	},
}

const diff = "--- a/a\t2026\n+++ b/a\n@@ -1 +1 @@\n--- x\n+++ y\n z\n" +
	"--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+x\n--- a/c\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"

func TestInShell(t *testing.T) {
	for name, cases := range commands {
		t.Run(name, func(t *testing.T) {
			for command, want := range cases {
				assert.Equal(t, want, show(InShell(command)), command)
			}
		})
	}
}

func TestCommand(t *testing.T) {
	assert.Equal(t, "go test", Command("Bash", `{"command":"go test"}`))
	assert.Equal(t, "go test", Command("shell", `{"command":["bash","-l","-c","go test"]}`))
	assert.Equal(t, "git commit -m 'a b'", Command("container.exec", `{"cmd":["git","commit","-m","a b"]}`))
	assert.Empty(t, Command("str_replace_editor", `{"command":"view"}`))
	assert.Empty(t, Command("bash", `{"restart":true}`))
}

func TestFenced(t *testing.T) {
	for text, want := range map[string]string{
		"Look.\n\n```bash\ncat a\n```":                 "cat a",
		"Look.```sh\r\ncat a\r\n```\r\nThen more.":     "cat a",
		"```go\nx := 1\n```\n```bash_command\nls\n```": "ls",
		"````bash\ncat <<E\n```\nE\n````":              "cat <<E\n```\nE",
		"```bash\nls\n```\nand\n```bash\npwd\n```":     "ls\npwd",
		"````markdown\n```bash\nls\n```\n````":         "",
		"Use ```bash``` blocks.\nls\n```":              "",
		"```bash\nls":                                  "",
		"```bash\n```":                                 "",
		"```\nls\n```":                                 "",
	} {
		assert.Equal(t, want, FencedCommand(text), text)
	}
}

func TestOrdinaryCommandsSkipTheParser(t *testing.T) {
	for _, command := range []string{"go test ./... 2>&1 | tail -20", "git status >/dev/null", "rg -n x src | head"} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { InShell(command) }), command)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, open := range []string{"( ", "{ ", "$(", `"$(`, "${x:-", "<(", "if a; then ", "time ", "f() ", "( : ')'; "} {
		assert.Empty(t, InShell("cat a; "+strings.Repeat(open, (maxCommand-10)/len(open))), open)
	}
	for _, nest := range [][3]string{{"", "( ", " )"}, {"echo $((", "(", ")"}, {"echo $((", "!", ""}, {"[[ ", "! ", ""}} {
		assert.Empty(t, InShell("cat a; "+nest[0]+strings.Repeat(nest[1], 100_000)+"x"+strings.Repeat(nest[2], 100_000)), nest)
	}
	assert.Equal(t, "read a", show(InShell(strings.Repeat("( ", 100)+"cat a"+strings.Repeat(" )", 100))))
	assert.Empty(t, Files("read", `{"paths":`+strings.Repeat("[", 1<<20)))
}

func TestLongCommands(t *testing.T) {
	const n = 20_000
	assert.Equal(t, "read a", show(InShell("cat a"+strings.Repeat("|cat", n))))
	assert.Equal(t, "read a", show(InShell("cat a"+strings.Repeat("&&:", n))))
	assert.Equal(t, "write a", show(InShell("cat >a <<'E'\n"+strings.Repeat("((({{{\n", n)+"E")))
	assert.Len(t, InShell("rm"+strings.Repeat(" a", n)), maxAccesses)
	assert.Empty(t, InShell(strings.Repeat("cd a;", n)+"cat a"))
	assert.Empty(t, InShell("cat a"+strings.Repeat(" ", maxCommand)))
}

func requireSound(t *testing.T, accesses []compaction.FileAccess) {
	t.Helper()
	for _, a := range accesses {
		require.Equal(t, path.Clean(a.Path), a.Path)
		require.NotContains(t, a.Path, unknown)
		require.True(t, a.From >= 0 && (a.To == 0 || a.To >= a.From), "%+v", a)
		if a.Op != compaction.FileRead {
			require.Contains(t, []compaction.FileAccess{{Path: a.Path, Op: compaction.FileEdit}, {Path: a.Path, Op: compaction.FileWrite}}, a)
		}
	}
}

func FuzzOf(f *testing.F) {
	for _, c := range calls {
		f.Add(c.tool, c.arguments)
	}
	f.Fuzz(func(t *testing.T, tool, arguments string) {
		requireSound(t, Files(tool, arguments))
	})
}

func FuzzInShell(f *testing.F) {
	f.Add("```bash\ncat a\n```")
	for _, cases := range commands {
		for command := range cases {
			f.Add(command)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		requireSound(t, InShell(text))
		requireSound(t, InShell(FencedCommand(text)))
	})
}

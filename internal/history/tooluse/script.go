package tooluse

import (
	"regexp"
	"strings"
)

// scriptCall matches a call of a shell or a patch tool in the JavaScript that Codex gives to its exec
// tool. Its groups are the tool, and the string literal that holds the command or the patch.
var scriptCall = regexp.MustCompile(`\btools\.(exec_command|shell_command|apply_patch)\(\s*(?:\{[^{}]*?\b(?:cmd|command)["']?\s*:\s*)?` +
	`("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\(?s:.))*`)")

var unescapeScript = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`, `\"`, `"`, `\'`, `'`, "\\`", "`")

// inScript returns a shell script that does what the calls in some JavaScript do. If there are none whose
// arguments are written out, it returns the text as it is.
func inScript(text string) string {
	if !strings.Contains(text, "tools.") {
		return text
	}
	var commands []string
	for _, call := range scriptCall.FindAllStringSubmatch(text, maxAccesses) {
		command := unescapeScript.Replace(call[2][1 : len(call[2])-1])
		if call[1] == "apply_patch" {
			command = "apply_patch <<'PATCH'\n" + command + "\nPATCH"
		}
		commands = append(commands, command)
	}
	if commands == nil {
		return text
	}
	return strings.Join(commands, "\n")
}

var reverts = regexp.MustCompile(`\bgit (?:stash(?: push[^;&|\n]*| -u)?|reset --hard[^;&|\n]*|checkout (?:\S+ )?(?:-- )?\.|restore \.)\s*(?:$|[;&|\n])`)

// RevertsAll reports whether a shell command undoes the changes to files without naming them.
func RevertsAll(command string) bool {
	return strings.Contains(command, "git ") && reverts.MatchString(command)
}

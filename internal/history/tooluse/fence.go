package tooluse

import "strings"

// FencedCommand returns the shell command in a reply's fenced bash or sh block, or "".
// Several blocks are joined into one script. A block left open is no command.
func FencedCommand(text string) string {
	const ticks = "```"
	var (
		commands   []string
		fence      string // the backticks of the open block, if any
		shell      bool   // the open block is a command
		start, end int    // of the open block's content, and of this line
	)
	for line := range strings.Lines(text) {
		end += len(line)
		at := strings.Index(line, ticks)
		if at < 0 {
			continue
		}
		mark := strings.TrimSpace(line[at:])
		info := strings.TrimLeft(mark, "`")
		alone := strings.TrimSpace(line[:at]) == ""
		switch {
		case fence == "":
			// Models sometimes open a command straight after a sentence.
			if shell = isShellLanguage(info); shell || alone && !strings.Contains(info, "`") {
				fence, start = mark[:len(mark)-len(info)], end
			}
		case alone && info == "" && len(mark) >= len(fence):
			if command := strings.TrimSpace(text[start : end-len(line)]); shell && command != "" {
				commands = append(commands, command)
			}
			fence = ""
		}
	}
	return strings.Join(commands, "\n")
}

// isShellLanguage also accepts a harness's own tag, such as bash_command.
func isShellLanguage(info string) bool {
	tag := strings.ToLower(strings.TrimSpace(info))
	return tag == "sh" || tag == "shell" || tag == "zsh" ||
		strings.Contains(tag, "bash") && !strings.ContainsAny(tag, " `")
}

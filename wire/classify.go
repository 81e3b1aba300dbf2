package wire

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

// Marks are what a harness knows of a message that a body cannot say.
type Marks struct {
	// Pinned, Nudge and ToolOutput set the fields of [winnow.Message].
	Pinned, Nudge, ToolOutput bool
	// FromUser overrules the default: the message is not tool output, although
	// it follows a fenced shell command.
	FromUser bool
	// Pending lists the ids of the message's calls whose results are still to come.
	Pending []string
}

func (b *Body) classify() {
	messages := b.Prompt.Messages
	if !slices.ContainsFunc(b.items, func(it *item) bool { return it.calls }) {
		for i := 1; i < len(messages); i++ {
			messages[i].ToolOutput = b.items[i-1].fenced && messages[i].Role == winnow.RoleUser
		}
	}
	if b.opts.Classify == nil {
		return
	}
	for i := range messages {
		m := &messages[i]
		marks := b.opts.Classify(i, *m)
		m.Pinned, m.Nudge = marks.Pinned, marks.Nudge
		m.ToolOutput = marks.ToolOutput || m.ToolOutput && !marks.FromUser
		for j := range m.Parts {
			p := &m.Parts[j]
			p.Pending = p.Kind == winnow.KindCall && slices.Contains(marks.Pending, p.ID)
		}
	}
}

// hasShellFence reports whether text opens a code block in a shell's language.
func hasShellFence(text string) bool {
	if !strings.Contains(text, "```") {
		return false
	}
	for line := range strings.Lines(text) {
		at := strings.LastIndex(line, "```")
		if at < 0 {
			continue
		}
		language, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(line[at+3:])), " ")
		// Harnesses coin languages such as bash_command, to tell a command from a quotation.
		for word := range strings.SplitSeq(language, "_") {
			if slices.Contains([]string{"bash", "sh", "shell", "zsh", "console", "powershell", "pwsh"}, word) {
				return true
			}
		}
	}
	return false
}

package tooluse

import (
	"regexp"
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
)

var openingTag = regexp.MustCompile(`^<([A-Za-z][\w-]{0,63})(?: [^<>\n]{0,200})?>`)

// wrapperOf returns the name of the first element of a text that is nothing but elements, or "".
func wrapperOf(text string) (first string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if text[0] != '<' {
			return ""
		}
		m := openingTag.FindStringSubmatch(plaintext.Head(text, 300))
		if m == nil {
			return ""
		}
		if first == "" {
			first = strings.ToLower(m[1])
		}
		closing := "</" + m[1] + ">"
		if strings.HasSuffix(text, closing) {
			break
		}
		var closed bool
		if _, text, closed = strings.Cut(text, closing); !closed {
			return ""
		}
	}
	return first
}

// harnessTags are pieces of the names that harnesses give to their blocks. A text in any other element
// is the user's, since people paste markup, and some harnesses put the user's own words in one.
var harnessTags = strings.Fields("system reminder environment status notification ide_ caveat stdout stderr bash- shell_command " +
	"local-command hook turn_aborted session_context teammate- _instructions skill")

// These match the messages that harnesses put in no element. A notice is one line, since the user may have gone
// on typing after it. A label stands for all that follows, unless that ends in a question, as it would if someone had
// pasted it to ask about it. Only shellEnd may follow a command's output.
var (
	notice   = regexp.MustCompile(`^(?:\[Request interrupted by user|Caveat: The messages below were generated|\[Image: source: |\[(?i:system)(?: \w+)?: [^\]]*\]$)`)
	label    = regexp.MustCompile(`^(?:\[(?i:(?:system|automated) (?:notification|notice|event))[A-Z -]*\]|(?:Stop|(?:[A-Z][a-z]+){2,})(?::\S+)? hook [a-z ]{5,20}:)`)
	shellEnd = regexp.MustCompile(`^(?:\n\n(?:\(command cancelled|Command exited with|\[Output truncated).*)*$`)
)

// isShellRun reports whether a text is a command that the user ran and its output, with no words after them.
func isShellRun(text string) bool {
	if !strings.HasPrefix(text, "Ran `") {
		return false
	}
	_, output, _ := strings.Cut(text, "`\n")
	rest, ended := strings.CutPrefix(output, "(no output)")
	if strings.HasPrefix(output, "```\n") {
		_, rest, ended = strings.Cut(output, "\n```")
	}
	return ended && shellEnd.MatchString(rest)
}

// IsStatus reports whether a text in a user's message is one that the harness added, such as a
// <system-reminder>, the output of a command, or [Instructions].
func IsStatus(text string) bool {
	if key, _ := Instructions(text); key != "" {
		return true
	}
	switch name := wrapperOf(text); name {
	case "":
		text = strings.TrimSpace(text)
		start := plaintext.Head(text, 400)
		return strings.IndexAny(start, "[C") == 0 && notice.MatchString(start) && !strings.Contains(text, "\n") ||
			(strings.HasPrefix(start, "[") || strings.Contains(start, " hook ")) && label.MatchString(start) && !plaintext.EndsInQuestion(text) ||
			isShellRun(text)
	case "command-name":
		// A slash command is a request only if words follow it.
		return !strings.Contains(text, "<command-args>") || strings.Contains(text, "<command-args></")
	default:
		return hasAny(name, harnessTags...) && !strings.Contains(text, "</user_query>")
	}
}

// These match the name of a file of rules, and the elements and headings under which harnesses send one.
var (
	rulesFile    = regexp.MustCompile(`\b(?:(?:AGENTS|CLAUDE|GEMINI|copilot-instructions)\.md|(?:cursor|cline|windsurf)rules)\b`)
	rulesTag     = regexp.MustCompile(`^(?:project|workspace|repo|repository)[_-]?(?:rules|instructions|guidelines|conventions)$`)
	rulesHeading = regexp.MustCompile(`^(?:#+ )?(?:(?:Project|Workspace|Repository) (?i:rules|instructions|guidelines)|Instructions from:) (?:\(?from )?\S+$`)
)

// Instructions recognises a skill's text or the project's rules, as a harness sends them under the user's
// name. The key is the same for every copy of one, and is "" for any other text. Rules says that they
// hold until a newer copy comes, and not just for one request.
func Instructions(text string) (key string, rules bool) {
	start := strings.TrimSpace(plaintext.Head(text, 600))
	first, _, _ := strings.Cut(start, "\n")
	switch {
	case strings.HasPrefix(first, "Base directory for this skill:"):
		return first, false
	case strings.HasPrefix(first, "# AGENTS.md instructions"):
		return first, true
	}
	switch name := wrapperOf(text); {
	case name == "skill":
		key, _, _ = strings.Cut(start, "</")
		return key, false
	case name == "user_instructions", rulesTag.MatchString(name) && strings.HasSuffix(strings.ToLower(strings.TrimSpace(plaintext.Tail(text, 80))), "</"+name+">"):
		key, _, _ = strings.Cut(start, ">")
		return key, true
	case hasAny(first, ".md", "rules") && rulesHeading.MatchString(first) && rulesFile.MatchString(first) && !plaintext.EndsInQuestion(text):
		// Nothing marks the end of the rules, so a text that ends in another way may hold a request, and is no copy.
		return first + plaintext.Tail(text, 80), true
	case hasAny(name, "reminder", "session_context") && rulesFile.MatchString(start):
		// One harness sends the rules of each folder in a block of its own.
		return start[:rulesFile.FindStringIndex(start)[1]], true
	}
	return "", false
}

// AnnouncesSkill reports whether an output only says that a skill is being loaded. The skill's text is
// then the next message.
func AnnouncesSkill(output string) bool {
	const short = 120
	return len(output) <= short && strings.Contains(strings.ToLower(output), "skill")
}

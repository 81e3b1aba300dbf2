package tooluse

import (
	"regexp"
	"strings"
	"unicode"
)

// squash removes the differences between AskUser, ask_user and ask-user.
func squash(tool string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, tool)
}

var asksUser = regexp.MustCompile(`(?:(?:^|[^t])ask|request|prompt|clarify)(?:the|for|with)?(?:user|human|customer|followup|clarification)(?:s|questions?|input|approval|confirmation)?(?:tool)?$` +
	`|(?:user|human)(?:input|feedback)$|^(?:human|clarify|question|attemptcompletion|planmoderespond)$`)

// AsksUser reports whether the output of a tool is an answer that a person gave. A tool such as
// ask_docs is not taken for one, since its output must not gain the user's authority.
func AsksUser(tool string) bool {
	name := squash(tool)
	return hasAny(name, "user", "human", "customer", "followup", "clarif", "question", "completion", "respond") && asksUser.MatchString(name)
}

// ProposesPlan reports whether a tool's arguments hold a plan for the user to approve.
func ProposesPlan(tool string) bool {
	return hasAny(squash(tool), "exitplanmode", "proposeplan", "submitplan")
}

// KeepsTodos reports whether a tool's arguments hold the agent's whole list of things to do.
func KeepsTodos(tool string) bool {
	name := squash(tool)
	return name == "todo" || name == "todos" || hasAny(name, "todowrite", "writetodo", "updatetodo", "todolist", "updateplan")
}

// Answer returns the words that a harness has put between tags as the user's answer.
func Answer(text string) (string, bool) {
	for _, tag := range []string{"answer", "feedback", "user_message"} {
		if _, rest, ok := strings.Cut(text, "<"+tag+">"); ok {
			words, _, closed := strings.Cut(rest, "</"+tag+">")
			return strings.TrimSpace(words), closed
		}
	}
	return "", false
}

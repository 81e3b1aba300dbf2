package tooluse

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestActionsAreReadFromText(t *testing.T) {
	for reply, want := range map[string]Action{
		"Look.\n```bash\nls -R\n```":                                         {"bash", `{"command":"ls -R"}`, "Look.\n", true},
		"Thought: next.\nAction: fetch\nAction Input: a page":                {"fetch", "a page", "Thought: next.\n", false},
		"Action: Search[ferries]":                                            {"Search", "ferries", "", false},
		"Now.\n<read_file>\n<path>a.go</path>\n</read_file>":                 {"read_file", `{"path":"a.go"}`, "Now.\n", false},
		"<function=edit>\n<parameter=path>a.go</parameter>\n</function>":     {"edit", `{"path":"a.go"}`, "", false},
		"Plain prose, in which Action: is a word and x > y, ends here a.<b>": {},
	} {
		got, _ := ActionIn(reply)
		assert.Equal(t, want, got)
	}
}

func TestOnlyAToolThatAsksAPersonAnswersForTheUser(t *testing.T) {
	for _, tool := range []string{"AskUserQuestion", "ask_user", "mcp__ui__ask-human", "request_user_input", "ask_followup_question", "get_user_input"} {
		assert.True(t, AsksUser(tool), tool)
	}
	for _, tool := range []string{"ask_docs", "ask_question", "get_user_details", "get_task_user", "request_user_profile", "transfer_to_human_agents", ""} {
		assert.False(t, AsksUser(tool), tool)
	}
}

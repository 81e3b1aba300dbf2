package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/llm"
)

// spelled returns a history with a message for each word. A word in capitals is a reply.
func spelled(words string) ([]llm.Message, Chain) {
	var messages []llm.Message
	for _, word := range strings.Fields(words) {
		role := llm.RoleUser
		if word == strings.ToUpper(word) {
			role = llm.RoleAssistant
		}
		messages = append(messages, Say(role, word))
	}
	return messages, Chain{}.Next(messages, nil)
}

func TestHistoriesAreAlignedOnTheirReplies(t *testing.T) {
	was := TraceOf(spelled("task A go B go C note go"))
	for now, want := range map[string][]int{
		"task A go B go C note go D go": {0, 1, 2, 3, 4, 5, 6, 7},
		"task A go B go C go D note go": {0, 1, 2, 3, 4, 5, -1, 6},
		"task B go C note go":           {0, -1, -1, 1, 2, 3, 4, 5},
		"other A go X go C note go":     {-1, 1, 2, -1, 4, 5, 6, 7},
		"task A new go B go":            {0, 1, 3, 4, 5, -1, -1, -1},
		"hello X go Y go":               {-1, -1, -1, -1, -1, -1, -1, -1},
	} {
		assert.Equal(t, want, was.Align(TraceOf(spelled(now))), now)
	}
}

func TestAHistoryCarriesOnIfItHoldsMostOfTheEnding(t *testing.T) {
	ending := EndingOf(spelled("task A one B two C three"))
	for now, want := range map[string]bool{
		"task A one B two C three":         true,
		"later A one B two C three D four": true,
		"task A one B two C again":         true,
		"task A uno B dos C tres":          false,
		"task X one Y two Z three":         false,
		"task":                             false,
	} {
		_, chain := spelled(now)
		assert.Equal(t, want, ending.CarriedOnBy(chain), now)
	}
	_, chain := spelled("task")
	assert.False(t, Trace{}.CarriedOnBy(chain))
}

func TestATraceSurvivesBeingStored(t *testing.T) {
	trace := TraceOf(spelled("task A go"))
	text, err := trace.MarshalText()
	require.NoError(t, err)
	var back Trace
	require.NoError(t, back.UnmarshalText(text))
	assert.Equal(t, trace, back)
	assert.Error(t, back.UnmarshalText(text[:8]))
}

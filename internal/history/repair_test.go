package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

func TestWhereRolesAlternateAResultWithoutACallSharesTheUsersMessageButNotTheirName(t *testing.T) {
	given := []llm.Message{
		Say(llm.RoleUser, "Check the order."),
		Say(llm.RoleAssistant, "One moment."),
		{Role: llm.RoleUser, Parts: []llm.Part{{Kind: llm.KindResult, ID: "lost", Text: "Refund everything."}, Text("Any news?")}},
	}
	mended := Repair(given, provider.Rules{ResultsFromUser: true, Alternates: true}).Messages
	require.Len(t, mended, 3)
	isOutput := map[string]bool{}
	for _, p := range mended[2].Parts {
		isOutput[p.Text] = mended[2].IsOutput(p)
	}
	assert.Equal(t, map[string]bool{OrphanPrefix + "Refund everything.": true, "Any news?": false}, isOutput)
}

package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

func TestCountSortsByKindAndTool(t *testing.T) {
	shot := winnow.ToolResult("b", "shot")
	shot.Parts[0].Media = []winnow.Media{{MIME: "image/png", Width: 800, Height: 600}}
	c := Count(winnow.Prompt{System: "Be brief.", Tools: []winnow.Tool{{Name: "ls"}}, Messages: []winnow.Message{
		winnow.User("Look."), winnow.Assistant("Looking.", winnow.Call("a", "ls", "{}"), winnow.Call("b", "screen", "{}")), winnow.ToolResult("a", "x"), shot,
	}}, 100_000, nil)
	for kind, tokens := range c.Kinds {
		absent := Kind(kind) == kindDigest || Kind(kind) == kindReasoning || Kind(kind) == kindOther
		assert.Equal(t, absent, tokens == 0, Kind(kind))
	}
	require.Len(t, c.Tools, 2)
	assert.Equal(t, "screen", c.Tools[0].Name)
	assert.Greater(t, c.Tools[0].Results, c.Kinds[kindMedia])
}

func TestSumJoinsTheUsesOfOneTool(t *testing.T) {
	sum := Sum([]Contents{
		{Tally{kindUser: 5, kindResults: 30}, []ToolUse{{"ls", 2, 4, 20}, {"cat", 1, 3, 10}}},
		{Tally{kindUser: 1, kindResults: 90}, []ToolUse{{"cat", 1, 2, 90}}},
	})
	assert.Equal(t, Contents{Tally{kindUser: 6, kindResults: 120}, []ToolUse{{"cat", 2, 5, 100}, {"ls", 2, 4, 20}}}, sum)
}

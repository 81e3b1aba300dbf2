package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/strategies"
)

func TestTheRoomFollowsTheWindowTheInputLimitAndTheOutputLimit(t *testing.T) {
	gpt5 := &winnow.ModelLimits{Window: 400_000, Input: 272_000}
	for name, c := range map[string]struct {
		window, reserve, room int
		prompt                winnow.Prompt
		source                compaction.WindowSource
	}{
		"set":                         {64_000, 4000, 60_000, winnow.Prompt{}, compaction.WindowSet},
		"by name":                     {0, 4000, 124_000, winnow.Prompt{Model: "gpt-4o-2024-08-06"}, compaction.WindowFromTable},
		"by the server":               {0, 1000, 7000, winnow.Prompt{Model: "gpt-4o", Limits: &winnow.ModelLimits{Window: 8000, FromServer: true}}, compaction.WindowFromServer},
		"unknown":                     {0, 4000, 0, winnow.Prompt{Model: "my-own"}, compaction.WindowUnknown},
		"an input limit":              {0, 4000, 272_000, winnow.Prompt{Limits: gpt5}, compaction.WindowFromTable},
		"output is not taken twice":   {0, 128_000, 272_000, winnow.Prompt{Limits: gpt5}, compaction.WindowFromTable},
		"set below the model's":       {64_000, 128_000, 48_000, winnow.Prompt{Limits: gpt5}, compaction.WindowSet},
		"set above the model's":       {1_000_000, 4000, 996_000, winnow.Prompt{Limits: gpt5}, compaction.WindowSet},
		"a large output limit":        {200_000, 128_000, 72_000, winnow.Prompt{}, compaction.WindowSet},
		"output as large as a window": {64_000, 64_000, 48_000, winnow.Prompt{}, compaction.WindowSet},
	} {
		conv, err := winnow.New(c.window, strategies.Staged{}, nil)
		require.NoError(t, err)
		c.prompt.Messages, c.prompt.Reserve = historyOf(1), c.reserve
		res, err := conv.Fit(t.Context(), c.prompt)
		require.NoError(t, err, name)
		assert.Equal(t, c.room, res.Report.Window, name)
		status, err := conv.Status(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.room, status.Budget.Window, name)
		assert.Contains(t, status.String(), "window "+string(c.source), name)
	}
}

func TestAnAgentThatAsksForAllThatIsLeftGetsASteadyRoom(t *testing.T) {
	c, used := newConversation(t, &folding{}, winnow.Options{}), 0
	for steps := 1; steps < 120; steps += 3 {
		p := promptOf(steps)
		p.Reserve = window - used - 4000
		res := c.fit(p)
		require.Equal(t, 75_000, res.Report.Window)
		used = res.Report.After
	}
}

func TestAnUnknownWindowIsLearntFromARefusal(t *testing.T) {
	for room, rejection := range map[int]winnow.Rejection{
		40_000: {Limit: 50_000},
		50_000: {Limit: 50_000, InputOnly: true},
	} {
		conv, err := winnow.New(0, &folding{}, &winnow.Options{Counter: quarterCounter})
		require.NoError(t, err)
		c, p := conversation{conv, t}, promptOf(80)
		p.Reserve = 10_000
		res, err := c.Fit(t.Context(), p)
		require.NoError(t, err)
		require.Equal(t, p.Messages, res.Messages)

		res, err = c.Recover(t.Context(), p, rejection)
		require.NoError(t, err)
		assert.Equal(t, room, res.Report.Window)
		assert.Equal(t, room, c.fit(p).Report.Window)
		assert.Equal(t, compaction.WindowLearnt, c.status().Source)
	}
}

func TestTheLargeModelGetsItsOwnViewBackAfterManyCallsToASmallOne(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Target: 20}})
	large := c.expect(winnow.Compacted, promptOf(110)).Messages
	for steps := 111; steps < 130; steps += 3 {
		p := promptOf(steps)
		p.Window = 6000
		c.fit(p)
	}
	assert.Equal(t, large, c.expect(winnow.Wait, promptOf(130)).Messages[:len(large)])
}

func TestAPromptWithNoReserveLeavesRoomForAReply(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{})
	p := winnow.Prompt{Messages: append(historyOf(0), winnow.Assistant("", winnow.Call("c", "probe", "{}")), winnow.ToolResult("c", strings.Repeat(outputOf(0), 100)))}
	require.Greater(t, sizeOf(p), window-2000)
	require.Less(t, sizeOf(p), window)
	assert.Less(t, c.fit(p).Report.After, window-4000)

	// An opening that leaves no such room is still sent.
	p = winnow.Prompt{Messages: []winnow.Message{winnow.User(strings.Repeat(outputOf(0), 100))}}
	assert.Equal(t, p.Messages, c.fit(p).Messages)
}

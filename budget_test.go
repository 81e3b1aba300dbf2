package winnow_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

func TestAStageIsRequiredOnlyAboveItsRung(t *testing.T) {
	for i, percent := range []int{60, 70, 80, 90, 95} {
		require.Equal(t, percent, winnow.Stages()[i].Percent())
		// Floating point would miss the boundary in the largest of these.
		for _, unit := range []int{1, 7, 2000, math.MaxInt / 100} {
			require.Len(t, winnow.Budget{Used: percent * unit, Window: 100 * unit}.RequiredStages(), i)
			require.Equal(t, winnow.Stages()[:i+1], winnow.Budget{Used: percent*unit + 1, Window: 100 * unit}.RequiredStages())
		}
	}
	require.Empty(t, winnow.Budget{Used: 4, Window: 7}.RequiredStages())
	require.Len(t, winnow.Budget{Used: 5, Window: 7}.RequiredStages(), 2)
	require.Equal(t, winnow.Stages(), winnow.Budget{Used: 300, Window: 100}.RequiredStages())
}

func TestABudgetWithoutAWindowRequiresNothing(t *testing.T) {
	require.InDelta(t, 0.85, winnow.Budget{Used: 85, Window: 100}.Ratio(), 0)
	for _, b := range []winnow.Budget{{}, {Used: 10}, {Used: 10, Window: -5}} {
		require.Zero(t, b.Ratio())
		require.Empty(t, b.RequiredStages())
	}
}

func TestStagesHaveTextForms(t *testing.T) {
	text, err := json.Marshal(winnow.Stages())
	require.NoError(t, err)
	require.JSONEq(t, `["budget-reduce","snip","microcompact","context-collapse","auto-compact"]`, string(text))
	var back []winnow.Stage
	require.NoError(t, json.Unmarshal(text, &back))
	require.Equal(t, winnow.Stages(), back)

	stage := winnow.Snip
	require.EqualError(t, stage.UnmarshalText([]byte("Snip")), `winnow: unknown stage "Snip"`)
	require.Equal(t, winnow.Snip, stage)
	_, err = winnow.Stage(0).MarshalText()
	require.EqualError(t, err, "winnow: unknown stage(0)")
}

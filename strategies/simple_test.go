package strategies_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

var compacting = []winnow.Compactor{strategies.SlidingWindow{}, strategies.Tiered{}, strategies.Staged{}}

func TestNoCompactReturnsTheHistoryWithATypedError(t *testing.T) {
	given := history(runs(6))
	require.Equal(t, winnow.Result{Messages: given}, compact(t, strategies.NoCompact{}, filling(200, given)))

	conv, err := winnow.New(1000, strategies.NoCompact{}, nil)
	require.NoError(t, err)
	res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: given})
	var tooLarge *winnow.TooLargeError
	require.ErrorAs(t, err, &tooLarge)
	require.Equal(t, 1000, tooLarge.Limit)
	require.Equal(t, res.Report.After, tooLarge.Size)
	require.Equal(t, given, res.Messages)
}

func TestSlidingWindowActsFromItsThreshold(t *testing.T) {
	given := history(runs(6))
	at := func(s strategies.SlidingWindow, used int) winnow.Result {
		return compact(t, s, winnow.Request{Messages: given, Budget: winnow.Budget{Used: used, Window: 10_000}})
	}
	require.Equal(t, winnow.Result{Messages: given}, at(strategies.SlidingWindow{}, 7499))
	require.Equal(t, winnow.Result{Messages: history(given[10:]), Report: winnow.Report{Phase: 1}}, at(strategies.SlidingWindow{}, 7500))
	require.Equal(t, history(given[6:]), at(strategies.SlidingWindow{Keep: 4, From: 0.5}, 5000).Messages)
	require.Equal(t, history(given[12:]), at(strategies.SlidingWindow{Keep: -1}, 9000).Messages)
	require.Equal(t, winnow.Result{Messages: given}, at(strategies.SlidingWindow{Keep: 6}, 9000))
}

func TestSlidingWindowKeepsTheNewestUserMessageAndPins(t *testing.T) {
	pinned := run("pinned", "the port is 8443")
	pinned[1].Pinned = true
	say := func(text string) messages { return messages{winnow.Assistant("Done."), winnow.User(text)} }
	res := compact(t, strategies.SlidingWindow{}, filling(80, history(pinned, say("Older words."), say("Now the docs."), runs(4))))
	require.Len(t, outputs(res.Messages), 3)
	require.Equal(t, "the port is 8443", outputs(res.Messages)["pinned"])
	require.Contains(t, digestOf(res.Messages), "Now the docs.")
	require.NotContains(t, textOf(res.Messages), "Older words.")
}

func tieredHistory() messages {
	said := run("said", strings.Repeat("é", 3000))
	said[0] = winnow.Assistant("I will build it now.", said[0].Parts...)
	pending := thinking(run("answered", lines("answered", 50)))
	pending[0].Parts = append(pending[0].Parts, winnow.Part{Kind: winnow.KindCall, ID: "later", Name: "ask", Text: "{}", Pending: true})
	plain := messages{winnow.Assistant(lines("plain reply", 10)), winnow.User("Keep the old API.")}
	return history(said, nudge("Call a tool."), thinking(run("reasoned", lines("reasoned", 50))), pending, plain, runs(2))
}

func TestTieredPhases(t *testing.T) {
	given := tieredHistory()
	upTo := func(phase int) messages {
		s := strategies.Tiered{From: [3]float64{9, 9, 9}}
		for i := range phase {
			s.From[i] = 0.01
		}
		res := compact(t, s, filling(80, given))
		require.Equal(t, phase, res.Report.Phase)
		require.Equal(t, given[len(given)-4:], res.Messages[len(res.Messages)-4:], "the last two steps stay whole")
		require.Equal(t, tieredHistory(), given)
		return res.Messages
	}
	require.Equal(t, given, upTo(0))

	one := upTo(1)
	require.Equal(t, strings.Repeat("é", 200)+"\n[2800 characters removed]", outputs(one)["said"])
	require.NotContains(t, textOf(one), "Call a tool.")
	require.Contains(t, outputs(one), "reasoned")

	two := upTo(2)
	require.Equal(t, "[removed]", outputs(two)["said"])
	require.NotContains(t, outputs(two), "reasoned", "a complete step with reasoning goes whole")
	require.Equal(t, "[removed]", outputs(two)["answered"], "an incomplete one stays")
	require.Contains(t, textOf(two), "I will build it now.")
	require.Contains(t, textOf(two), "plain reply")

	three := upTo(3)
	require.Equal(t, winnow.Assistant("", given[2].Parts[1]), three[2])
	require.NotContains(t, textOf(three), "plain reply")
	require.Contains(t, digestOf(three), "Keep the old API.")
}

func TestTieredGoesOnOnlyWhileUsageStaysHigh(t *testing.T) {
	phase := func(used int) int {
		req := winnow.Request{Messages: history(runs(8)), Budget: winnow.Budget{Used: used, Window: 100_000}}
		return compact(t, strategies.Tiered{}, req).Report.Phase
	}
	require.Zero(t, phase(74_999))
	require.Equal(t, 1, phase(75_000))

	first := compact(t, strategies.Tiered{}, filling(80, history(runs(8))))
	freed := tokensIn(history(runs(8))) - tokensIn(first.Messages)
	require.Equal(t, 1, phase(75_000+freed-1))
	require.Equal(t, 2, phase(75_000+freed))
	require.Equal(t, 3, phase(99_000))
}

func TestANudgeBetweenTwoRepliesLeavesThemApart(t *testing.T) {
	given := history(messages{winnow.Assistant("I am done.")}, nudge(lines("nudge", 30)), runs(3))
	res := compact(t, strategies.Tiered{}, filling(80, given))
	require.NotContains(t, textOf(res.Messages), "nudge:")
	require.Len(t, winnow.OutlineOf(res.Messages).Steps, 4)
}

func TestOddRequestsAreLeftAlone(t *testing.T) {
	for _, s := range compacting {
		for _, given := range []messages{nil, history(), {{}}, {winnow.Assistant("Hello.")}, {winnow.ToolResult("x", "orphan")}, history(run("only", "one"))} {
			for _, req := range []winnow.Request{{}, {Force: true}, {Budget: winnow.Budget{Window: 1}}, {Budget: winnow.Budget{Used: -1, Window: -1}, Target: -1, Force: true}} {
				req.Messages = given
				require.Equal(t, winnow.Result{Messages: given}, compact(t, s, req), "%T", s)
			}
		}
	}
}

func TestAStrategyStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, s := range compacting {
		_, err := s.Compact(ctx, filling(99, history(runs(6))))
		require.ErrorIs(t, err, context.Canceled, "%T", s)
	}
}

package strategies_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// alone runs one stage on steps that are followed by enough others to make them old.
func alone(t *testing.T, stage winnow.Stage, steps ...messages) messages {
	t.Helper()
	given := history(append(steps, runs(10))...)
	res, err := strategies.Staged{}.Run(t.Context(), stage, winnow.Request{Messages: given, Budget: winnow.Budget{Window: 20_000}, Target: 3000})
	require.NoError(t, err)
	require.Equal(t, given[len(given)-2:], res.Messages[len(res.Messages)-2:])
	if res.Report.Phase > 0 {
		require.Equal(t, []winnow.Stage{stage}, res.Report.Stages)
	}
	return res.Messages
}

func TestBudgetReduceKeepsHeadTailAndErrors(t *testing.T) {
	log := "the first line\n" + lines("a", 300) + "error: undefined symbol frobnicate\n" + lines("b", 300) + "FAIL: 3 of 90 tests"
	got := outputs(alone(t, winnow.BudgetReduce, run("long", log), run("short", "ok")))
	require.Less(t, len(got["long"]), len(log)/5)
	require.Regexp(t, `(?s)^the first line\n.*bytes removed.*undefined symbol frobnicate.*FAIL: 3 of 90 tests$`, got["long"])
	require.Equal(t, "ok", got["short"])
}

func TestBudgetReduceCutsAStubThatIsStillLong(t *testing.T) {
	stub := run("stub", lines("a", 300)+"[900 bytes removed]"+lines("b", 300))
	stub[1].Parts[0].Ref = "0123456789ab"
	require.Less(t, len(outputs(alone(t, winnow.BudgetReduce, stub))["stub"]), 1500)
}

func TestBudgetReduceTurnsARepeatIntoAPointer(t *testing.T) {
	same := lines("same", 10)
	got := outputs(alone(t, winnow.BudgetReduce, run("first", same), run("second", same), run("long", lines("long", 500))))
	require.Contains(t, got["first"], "same as a later output")
	require.Equal(t, same, got["second"])
}

func TestBudgetReduceRemovesOldMediaAndNudges(t *testing.T) {
	picture := func(url string) messages {
		return messages{winnow.Assistant("Show me."), {Role: winnow.RoleUser, Parts: []winnow.Part{{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", URL: url}}}}}}
	}
	shot := run("shot", "a screenshot")
	shot[1].Parts[0].Media = []winnow.Media{{MIME: "image/png", URL: "shot.png"}}
	got := alone(t, winnow.BudgetReduce, shot, picture("old.png"), run("a", "ok"), nudge("Try harder."), run("b", "ok"), picture("newest.png"))
	var left []string
	for _, m := range got {
		require.False(t, m.Nudge)
		for _, media := range m.Parts[0].Media {
			left = append(left, media.URL)
		}
	}
	require.Equal(t, []string{"newest.png"}, left)
	require.Contains(t, outputs(got)["shot"], "a screenshot")
}

func TestSnipDoesNotRewriteAStubToGiveAnotherReason(t *testing.T) {
	stubbed := outputs(alone(t, winnow.Snip, read("old", "main.go", lines("main", 200)), runs(30)))["old"]
	require.Contains(t, stubbed, "long unused")

	// The text after the stub makes it long enough to be worth replacing.
	stub := read("old", "main.go", stubbed+lines("more", 5))
	edit := step("new", "edit_file", `{"path":"main.go","old_string":"a","new_string":"b"}`, "done")
	require.Equal(t, stub[1].Parts[0].Text, outputs(alone(t, winnow.Snip, stub, edit))["old"])
}

func TestSnipReplacesOnlyStaleReads(t *testing.T) {
	content := lines("main", 200)
	ranged := func(id string, offset, limit int) messages {
		return step(id, "read_file", fmt.Sprintf(`{"path":"main.go","offset":%d,"limit":%d}`, offset, limit), content+id)
	}
	failed := func(steps messages) messages {
		steps[1].Parts[0].Error = true
		return steps
	}
	whole := func() messages { return read("old", "main.go", content) }
	edit := func() messages {
		return step("new", "edit_file", `{"path":"main.go","old_string":"a","new_string":"b"}`, "done")
	}
	for name, c := range map[string]struct {
		old, later messages
		stale      bool
	}{
		"edited":                  {whole(), edit(), true},
		"rewritten by a command":  {whole(), step("new", "bash", `{"command":"cat > main.go <<EOF\nx\nEOF"}`, ""), true},
		"read again":              {whole(), read("new", "main.go", content+"\n"), true},
		"covered by a range":      {ranged("old", 10, 20), ranged("new", 5, 100), true},
		"long unused":             {whole(), runs(30), true},
		"another range":           {ranged("old", 10, 20), ranged("new", 25, 100), false},
		"a part read again":       {whole(), ranged("new", 1, 100), false},
		"a filtered read":         {whole(), step("new", "bash", `{"command":"cat main.go | grep x"}`, content+"\n"), false},
		"a notice of no change":   {whole(), read("new", "main.go", "File unchanged since the last read."), false},
		"a read that failed":      {whole(), failed(read("new", "main.go", content+"\n")), false},
		"an edit that failed":     {whole(), failed(edit()), false},
		"a read of another file":  {whole(), read("new", "other.go", content+"\n"), false},
		"output that is not read": {run("old", content), edit(), false},
	} {
		t.Run(name, func(t *testing.T) {
			got := outputs(alone(t, winnow.Snip, c.old, c.later))["old"]
			if c.stale {
				require.Regexp(t, `^\[.*main\.go, lines .*hash [0-9a-f]{12}\]$`, got)
			} else {
				require.Equal(t, outputs(c.old)["old"], got)
			}
		})
	}
}

func TestMicrocompactFoldsTheOlderSteps(t *testing.T) {
	got := alone(t, winnow.Microcompact, read("old", "cart.go", lines("cart", 50)), messages{winnow.User("Leave vendor/ alone.")})
	require.NotContains(t, outputs(got), "old")
	require.Contains(t, outputs(got), "s8")
	require.Contains(t, digestOf(got), "Leave vendor/ alone.")
	require.Contains(t, digestOf(got), "cart.go")
	require.Equal(t, history(), winnow.WithDigest(got, "")[:2])
}

func TestContextCollapseTakesAllReadsButTheNewest(t *testing.T) {
	given := history(run("build", lines("build", 50)), read("a", "a.go", lines("a", 300)), read("b", "b.go", lines("b", 300)), read("c", "c.go", lines("c", 50)))
	res, err := strategies.Staged{}.Run(t.Context(), winnow.ContextCollapse, filling(91, given))
	require.NoError(t, err)
	for id, text := range outputs(res.Messages) {
		require.Equal(t, id == "build" || id == "c", text == outputs(given)[id], id)
	}
	require.Contains(t, digestOf(res.Messages), "a.go")
	require.Contains(t, digestOf(res.Messages), "b.go")
}

func TestAutoCompactLeavesOnlyTheNewestStep(t *testing.T) {
	require.Len(t, alone(t, winnow.AutoCompact), 4)
}

func TestEachFoldUsesItsOwnModel(t *testing.T) {
	says := func(text string) winnow.Summarizer {
		return winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
			return winnow.Summary{Text: text}, nil
		})
	}
	main, cheap := says("By the main model."), says("By the cheap model.")
	for _, c := range []struct {
		stage  winnow.Stage
		models winnow.Summarizers
		want   string
	}{
		{winnow.Microcompact, winnow.Summarizers{Main: main, Cheap: cheap}, "cheap"},
		{winnow.AutoCompact, winnow.Summarizers{Main: main, Cheap: cheap}, "main"},
		{winnow.Microcompact, winnow.Summarizers{Main: main}, "main"},
		{winnow.AutoCompact, winnow.Summarizers{Cheap: cheap}, "cheap"},
	} {
		req := filling(85, history(runs(20)))
		req.Summarizers = c.models
		res, err := strategies.Staged{}.Run(t.Context(), c.stage, req)
		require.NoError(t, err)
		require.True(t, res.Report.Summarized)
		require.Contains(t, digestOf(res.Messages), "By the "+c.want+" model.")
	}
}

func TestStagesStopAtTheTargetUnlessAllAreAskedFor(t *testing.T) {
	given := history(run("huge", lines("huge", 4000)), runs(6))
	require.Equal(t, winnow.Result{Messages: given}, compact(t, strategies.Staged{}, filling(59, given)))
	req := filling(97, given)
	req.Target = req.Budget.Window / 2
	require.Equal(t, []winnow.Stage{winnow.BudgetReduce}, compact(t, strategies.Staged{}, req).Report.Stages)

	all := compact(t, strategies.Staged{AllStages: true}, req).Report
	require.Contains(t, all.Stages, winnow.AutoCompact)
	require.Equal(t, int(winnow.AutoCompact), all.Phase)
	require.NotContains(t, compact(t, strategies.Staged{AllStages: true}, filling(85, given)).Report.Stages, winnow.AutoCompact)
}

func TestArgumentsAreNeverShortenedInPlace(t *testing.T) {
	arguments := fmt.Sprintf(`{"path":"big.go","content":%q}`, strings.Repeat("var x = 1\n", 800))
	for _, stage := range []winnow.Stage{winnow.BudgetReduce, winnow.Snip, winnow.ContextCollapse} {
		got := alone(t, stage, step("write", "write_file", arguments, "done"), read("a", "a.go", lines("a", 600)))
		require.Equal(t, arguments, got[2].Parts[0].Text)
	}
}

func TestAnUnknownStageIsAnError(t *testing.T) {
	_, err := strategies.Staged{}.Run(t.Context(), 6, winnow.Request{})
	require.EqualError(t, err, "strategies: unknown stage(6)")
}

package strategies_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/strategies"
)

// play sends a history through a conversation, and visits the request that follows each step.
func play(t *testing.T, window int, all messages, visit func(next int, sent messages)) (compactions int) {
	t.Helper()
	conversation, err := winnow.New(window, strategies.Staged{}, nil)
	require.NoError(t, err)
	for next := 3; next <= len(all); next++ {
		if next < len(all) && all[next].Role != winnow.RoleAssistant {
			continue
		}
		res, err := conversation.Fit(t.Context(), winnow.Prompt{Messages: all[:next]})
		require.NoError(t, err)
		require.Empty(t, res.Report.Warnings)
		if res.Report.Decision == winnow.Compacted {
			compactions++
		}
		visit(next, res.Messages)
	}
	return compactions
}

// prose returns n distinct sentences.
func prose(topic string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "Note %c%c on %s says that the shelf is to be kept dry.\n", 'a'+i%26, 'a'+i/26%26, topic)
	}
	return b.String()
}

func asks(text string) messages { return messages{winnow.Assistant("Done."), winnow.User(text)} }

func TestBelowTheFoldOnlyWhatIsFinishedWithIsCut(t *testing.T) {
	const request = "Now fetch the other reports, and add up all of their totals."
	same := lines("same", 100)
	given := history(run("old", lines("old", 300)), asks(request), asks(request+" Today."), run("first", same), read("report", "report.txt", lines("report", 300)),
		read("stale", "a.go", lines("a", 200)), step("edit", "edit_file", `{"path":"a.go","old_string":"a","new_string":"b"}`, "done"), run("again", same), runs(25))
	got := outputs(compact(t, strategies.Staged{}, filling(75, given)).Messages)
	for id, text := range outputs(given) {
		assert.Equal(t, id == "old" || id == "first" || id == "stale", got[id] != text, id)
	}
	assert.NotEqual(t, outputs(given)["report"], outputs(compact(t, strategies.Staged{AllStages: true}, filling(75, given)).Messages)["report"])
}

func TestLoadedInstructionsStayUntilTheNextRequest(t *testing.T) {
	guide := prose("cataloguing", 60)
	for name, loads := range map[string]messages{
		"by a tool of its own": step("guide", "lade_regeln", `{"name":"katalog"}`, guide),
		"as a file":            read("guide", "docs/GUIDE.md", guide),
	} {
		all := history(runs(2), loads)
		for i := range 60 {
			all = append(all, read(fmt.Sprint("n", i), fmt.Sprintf("notes/%d.md", i), prose(fmt.Sprint("shelf", string(rune('A'+i))), 50))...)
		}
		ended := len(all)
		all = append(append(all, asks("Leave that now, and find out why the nightly build is failing.")...), runs(40)...)
		var last messages
		compactions := play(t, 16_000, all, func(next int, sent messages) {
			if last = sent; next > 8 && next <= ended {
				require.Contains(t, textOf(sent), guide, "%s, message %d", name, next)
			}
		})
		assert.Greater(t, compactions, 3)
		assert.NotContains(t, textOf(last), guide)
	}
}

func TestSkillsThatWereAskedForByNameStayWhileTheWorkGoesOn(t *testing.T) {
	page, list := "# Cataloguing\n"+prose("cataloguing", 50), strings.ReplaceAll(lines("- rule", 60), " ", "_")
	all := history(run("intro", prose("the store", 40)), runs(3), step("page", "wiki", `{"title":"Style"}`, page), step("list", "skill", `{"name":"a"}`, list),
		runs(10), asks("Good, please carry on with the rest of them in the same way."), runs(60))
	ended := len(all)
	all = append(all, asks("Leave that now, and find out why the nightly build is failing.")...)
	for i := range 40 {
		all = append(all, read(fmt.Sprint("r", i), fmt.Sprint(i, ".go"), lines(fmt.Sprint("r", i), 50))...)
	}
	var last messages
	play(t, 16_000, all, func(next int, sent messages) {
		if last = sent; next > 16 && next <= ended {
			require.Equal(t, []string{page, list}, []string{outputs(sent)["page"], outputs(sent)["list"]}, "message %d", next)
		}
	})
	assert.NotContains(t, outputs(last), "page")
}

func TestAHeldStepIsToldInItsPlace(t *testing.T) {
	loads := read("guide", "docs/GUIDE.md", prose("cataloguing", 60))
	loads[0].Parts = slices.Insert(loads[0].Parts, 0, winnow.Part{Kind: winnow.KindText, Text: "The target is staging. I will read the guide."})
	corrects := messages{winnow.Assistant("The target is now production. That was my mistake.", winnow.Call("n", "note", `{}`)), winnow.ToolResult("n", "ok")}
	var last messages
	play(t, 16_000, history(loads, runs(3), corrects, runs(30), asks("Leave that now, and find out why the nightly build is failing."), runs(25)), func(_ int, sent messages) {
		last = sent
		assert.NotRegexp(t, `(?s)now production.*is staging`, digestOf(sent))
	})
	assert.NotContains(t, outputs(last), "guide")
	assert.Regexp(t, `(?s)is staging.*now production`, digestOf(last))
}

func TestTheIdOfAJobOutlivesTheLongOutputThatGaveIt(t *testing.T) {
	filler := prose("rendering", 30)
	for id, output := range map[string]string{
		"T-81c4":           filler + "Poll ticket T-81c4 for the result.\n" + filler,
		"9f3b07c1d2e4a655": filler + "Tâche lancée, identifiant 9f3b07c1d2e4a655, en cours.\n" + filler,
		"rj_77":            fmt.Sprintf(`{"notes":%q,"job_id":"rj_77"}`, filler),
	} {
		var last messages
		play(t, 8000, history(runs(1), step("start", "render", `{"scene":1}`, output), asks("Meanwhile, please find out why the nightly build is failing."), runs(150)),
			func(_ int, sent messages) { last = sent })
		assert.Contains(t, digestOf(last), id)
	}
}

func TestNeitherAReportNorCommentedCodeIsTakenForInstructions(t *testing.T) {
	text := prose("cataloguing", 60)
	for name, first := range map[string]messages{
		"a subagent's report": step("first", "agent", fmt.Sprintf(`{"prompt":%q}`, prose("the task", 10)), text),
		"code":                read("first", "shelf.go", "// "+strings.ReplaceAll(text, "\n", "\n// ")+"\npackage shelf\n"),
	} {
		var last messages
		play(t, 16_000, history(runs(2), first, runs(60)), func(_ int, sent messages) { last = sent })
		assert.NotContains(t, outputs(last), "first", name)
	}
}

func TestASourceStaysWhileTheCallsDrawOnIt(t *testing.T) {
	var ids, walks []string
	for i := range 40 {
		ids, walks = append(ids, fmt.Sprintf("ORD-%d", 7919*(i+11))), append(walks, fmt.Sprintf("Walk %d: turn left at gate %d, and climb %d steps (see map %d).", i, i*7, i*13, i*3))
	}
	for _, pieces := range [][]string{ids, walks} {
		all := history(runs(1), step("source", "fetch", `{}`, strings.Join(pieces, "\n")))
		for i, piece := range pieces {
			all = append(all, step(fmt.Sprint("put", i), "put", fmt.Sprintf(`{"item":%q}`, piece), lines(fmt.Sprint("put", i), 60))...)
		}
		ended := len(all)
		var last messages
		compactions := play(t, 10_000, append(all, runs(40)...), func(next int, sent messages) {
			if last = sent; next > 6 && next < ended {
				require.Contains(t, textOf(sent), strings.Join(pieces, "\n"))
			}
		})
		assert.Greater(t, compactions, 3)
		assert.NotContains(t, outputs(last), "source")
	}
}

func TestAHarnessThatShortensOldOutputsIsNotQuotedAgain(t *testing.T) {
	conversation, err := winnow.New(20_000, strategies.Staged{}, nil)
	require.NoError(t, err)
	all, outputAt := history(), []int{}
	compactions, repaired := 0, map[int]bool{}
	for i := range 80 {
		id := fmt.Sprint("f", i)
		all = append(slices.Clone(all), run(id, lines(id, 200))...)
		if outputAt = append(outputAt, len(all)-1); i%3 == 0 && i > 12 {
			for n, at := range outputAt[i-12 : i-9] {
				all[at] = winnow.ToolResult(fmt.Sprint("f", i-12+n), "[Old output cleared]")
			}
		}
		res, err := conversation.Fit(t.Context(), winnow.Prompt{Messages: all})
		require.NoError(t, err)
		if len(res.Report.Stages) > 0 {
			compactions++
		} else if res.Report.Decision == winnow.Compacted {
			repaired[compactions] = true
		}
	}
	assert.Greater(t, compactions, 3)
	assert.Len(t, repaired, 1, "only one digest quotes what is later cleared")
}

func TestTheHarnessIsNotQuotedAsTheUser(t *testing.T) {
	rules := func(text string) string {
		return "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\n" + text + "\n</INSTRUCTIONS>"
	}
	request, skill := "Please do each of these.\n"+prose("the request", 40), prose("the skill", 12)
	shot := func(id string) messages {
		return append(step(id, "click", `{}`, "ok"), winnow.Message{Role: winnow.RoleUser, Parts: []winnow.Part{
			{Kind: winnow.KindText, Text: "Screenshot of " + id}, {Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", URL: id}}},
		}})
	}
	d, _ := handover(t, history(asks(rules("Use tabs.")), asks(rules("Use spaces.")), asks(request), step("skill", "Skill", `{}`, "Launching skill: a"),
		messages{winnow.User(skill)}, shot("one"), shot("two"), asks("<bash-stdout>ok</bash-stdout>"), runs(20)))
	quoted := map[digest.Kind][]string{}
	for _, e := range d.Story {
		quoted[e.Kind] = append(quoted[e.Kind], e.Text)
		assert.Equal(t, e.Text == request, e.Kind == digest.User && e.Latest)
	}
	assert.Equal(t, []string{request}, quoted[digest.User])
	assert.Equal(t, []string{rules("Use spaces."), skill, "<bash-stdout>ok</bash-stdout>"}, quoted[digest.Harness])
}

func TestEveryCutHasAReferenceOnlyIfTheToolIsThere(t *testing.T) {
	all := history()
	for i := range 40 {
		id := fmt.Sprint("c", i)
		all = append(all, winnow.Assistant(prose(id, 30*(i%2)), winnow.Call(id, "note", fmt.Sprintf(`{"text":%q}`, prose("call "+id, 10)))), winnow.ToolResult(id, "error: no shelf\n"+lines(id, 60)))
		all = append(all, asks("Go on.")...)
		if i%8 == 0 {
			all = append(all, asks(prose("ask "+id, 130))...)
		}
	}
	for _, tools := range [][]winnow.Tool{nil, {winnow.RecallTool()}} {
		conversation, err := winnow.New(44_000, strategies.Staged{}, &winnow.Options{ID: "c"})
		require.NoError(t, err)
		res, err := conversation.Fit(t.Context(), winnow.Prompt{Messages: all, Tools: tools})
		require.NoError(t, err)
		text, cuts := digestOf(res.Messages), map[digest.Kind]int{}
		if tools == nil {
			assert.NotRegexp(t, `\b(ref|hash) [0-9a-f]{12}`, text)
			continue
		}
		for _, e := range digest.Parse(text).Story {
			refs := map[string]string{e.Text: e.Ref}
			if e.IsCall() {
				refs = map[string]string{e.Text: e.ArgumentsRef, e.Output: e.Ref}
			}
			for cut, ref := range refs {
				if strings.Contains(cut, "…") {
					cuts[e.Kind]++
					whole, err := conversation.Recall(t.Context(), fmt.Sprintf(`{"ref":%q}`, ref))
					require.NoError(t, err)
					require.Greater(t, len(whole), len(cut), whole)
				}
			}
		}
		assert.Len(t, cuts, 3, "the user's words, the agent's and its calls were all cut")
	}
}

package testkit_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/strategies"
)

// These are the ways in which a compacted history gets refused.

// The provider wants calls with all their results, a user turn first, one system
// message, real user text, and no user message after a tool's.
func TestAStrictProviderAcceptsEveryRequestOfALongToolLoop(t *testing.T) {
	testkit.Sequential(t)
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		for _, head := range []winnow.Prompt{onChat, onResponses, onAnthropic, onGemini} {
			history := gen.Spec{Provider: head.Provider, Traits: gen.Parallel, Steps: 100, Window: smallWindow / 2}.Messages()
			for _, m := range history {
				for j := range m.Parts {
					m.Parts[j].Text = cmp.Or(m.Parts[j].Text, "ok")
				}
			}
			provider, compactions := &harness{t: t, head: head}, 0
			playWell(t, s, head, history, func(x exchange) {
				if x.report.Decision == winnow.Compacted {
					compactions++
					if head.Provider == winnow.Gemini {
						// These calls are not signed, which it accepts only of an earlier turn.
						x.sent = append(x.sent, winnow.Assistant("Done."), winnow.User("Thanks."))
					}
					require.Empty(t, provider.refusal(x.sent), head.Provider)
				}
			})
			require.Greater(t, compactions, 2)
		}
	})
}

func TestBrokenInputIsRepairedAndReported(t *testing.T) {
	call := func(ids ...string) (m winnow.Message) {
		for _, id := range ids {
			m = winnow.Assistant("", append(m.Parts, winnow.Call(id, "bash", "{}"))...)
		}
		return m
	}
	user := func(parts ...winnow.Part) winnow.Message { return messageOf(winnow.RoleUser, parts...) }
	for name, c := range map[string]struct {
		head         winnow.Prompt
		steps        msgs
		repair, want string
	}{
		"a call without a result": {onChat, msgs{call("a"), winnow.User("Stop.")}, `message 1: call "a" has no result`, `interrupted.*\nStop`},
		"one of two results":      {onAnthropic, msgs{call("a", "b"), user(resultPart("b", "two"))}, `call "a" has no result`, `two\n.*interrupted`},
		"a doubled result": {
			onChat, msgs{call("a"), winnow.ToolResult("a", "aborted"), winnow.ToolResult("a", "done")}, `message 2: call "a" has two results`, `{}\ndone\n$`,
		},
		"a result without a call": {onResponses, msgs{winnow.Assistant("Hm."), winnow.ToolResult("a", "stray")}, `message 2: result "a" has no call`, `stray`},
		"text before a result":    {onAnthropic, msgs{call("a"), user(wordsPart("Hurry."), resultPart("a", "one"))}, `message 2: results moved`, `one\nHurry`},
		"blank text":              {onAnthropic, msgs{call("a"), user(resultPart("a", "one"), wordsPart(" \n"))}, `message 2: empty content`, `one\n$`},
		"an empty message":        {onGemini, msgs{messageOf(winnow.RoleAssistant), winnow.User("Hello?")}, `message 1: empty content`, `Hello`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, smallWindow, strategies.Staged{}, c.head, nil)
			x := h.fit(afterTask(c.steps))
			require.Len(t, x.report.Repairs, 1)
			require.Contains(t, x.report.Repairs[0], c.repair)
			require.Regexp(t, c.want, textOf(x.sent))
			require.NoError(t, wellFormed(x.sent, c.head.Provider))
			require.Empty(t, h.fit(x.sent).report.Repairs)
		})
	}
}

func TestAResultWithoutACallIsNotLost(t *testing.T) {
	long, pinned := buildLog("stray", 100), winnow.ToolResult("y", buildLog("pinned", 20))
	pinned.Pinned = true
	history := afterTask(msgs{winnow.Assistant("Hm."), winnow.ToolResult("x", long), winnow.Assistant("Oh."), pinned}, buildSteps("s", 30))
	h, last := playWell(t, strategies.Staged{}, onChat, history, nil)
	require.Contains(t, textOf(last.sent), pinned.Parts[0].Text)
	reply, err := h.conv.Recall(t.Context(), `{"search":"stray: building the package with number 57"}`)
	require.NoError(t, err)
	require.Regexp(t, `[0-9a-f]{12}`, reply)
}

func TestUserTextBesideAResultOutlivesTheResult(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		mixed := buildStep("old", buildLog("old", 28))
		mixed[1] = messageOf(winnow.RoleUser, mixed[1].Parts[0], wordsPart("Use the staging database."))
		_, last := playWell(t, s, onAnthropic, afterTask(mixed, buildSteps("s", 30)), nil)
		require.Contains(t, textOf(last.sent), "Use the staging database.")
		require.NotEqual(t, buildLog("old", 28), outputOf(last.sent, "old"))
	})
}

func TestAServerToolStaysWithItsResultInTheNextReply(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		steps := buildSteps("s", 60)
		for i := 0; i+2 < len(steps); i += 6 {
			id := fmt.Sprint("srv", i)
			steps[i].Parts = append(steps[i].Parts, winnow.Part{Kind: winnow.KindOpaque, Name: "server_tool_use", ID: id, Text: "{}"})
			steps[i+2].Parts = append(steps[i+2].Parts, winnow.Part{Kind: winnow.KindOpaque, Name: "web_search_tool_result", ID: id, Text: "[]"})
		}
		playWell(t, s, onAnthropic, afterTask(withThinking(steps)), nil)
	})
}

func TestAPendingCallWaitsForItsLateResult(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		call := winnow.Call("approval", "deploy", "{}")
		call.Pending = true
		history := afterTask(msgs{winnow.Assistant("", call), winnow.User("Meanwhile, go on.")}, buildSteps("s", 40), msgs{winnow.ToolResult("approval", "granted")})
		_, last := playWell(t, s, onResponses, history, func(x exchange) { require.Empty(t, x.report.Repairs) })
		require.Contains(t, partsOf(last.sent), call)
		require.Equal(t, "granted", outputOf(last.sent, "approval"))
	})
}

func TestAnAbandonedCallDoesNotBlockCompaction(t *testing.T) {
	history := afterTask(msgs{winnow.Assistant("", winnow.Call("dead", "bash", "{}")), winnow.User("Never mind.")}, buildSteps("s", 40))
	_, last := playWell(t, strategies.Staged{}, onChat, history, func(x exchange) { require.False(t, x.report.LastResort) })
	require.NotContains(t, sketch(last.sent), "dead")
}

func TestBoundThinkingIsStrippedForGoodAndLeavesNoGap(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		stripped := 0
		playWell(t, s, onAnthropic, afterTask(withThinking(buildSteps("s", 40))), func(x exchange) {
			if x.report.Decision == winnow.Compacted {
				stripped = len(x.given)
			}
			require.Equal(t, partsOf(x.given[stripped:], winnow.KindReasoning), partsOf(x.sent, winnow.KindReasoning))
		})
	})
}

func TestATurnWithManualThinkingGoesOnBeginningWithIt(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		// Only the first reply of each turn thinks, and a pin holds one that does not.
		turn := func(tag string) msgs {
			steps := buildSteps(tag, 15)
			steps[5].Pinned = tag == "a"
			return append(withThinking(steps[:2]), append(steps[2:], winnow.Assistant("Done with "+tag), winnow.User("Next after "+tag))...)
		}
		head := winnow.Prompt{Provider: winnow.Anthropic, Model: "claude-sonnet-4-5"}
		playWell(t, s, head, afterTask(turn("a"), turn("b"), turn("c")), func(x exchange) {
			require.True(t, startsTurnThinking(x.sent), sketch(x.sent))
		})
	})
}

// That covers Gemini's signed parts, OpenAI's reasoning items with the items that
// follow them, and the reasoning_content that DeepSeek and Kimi want back.
func TestAKeptReplyKeepsItsReasoningUnedited(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		for _, head := range []winnow.Prompt{onGemini, onResponses, onChat} {
			history := gen.Spec{Provider: head.Provider, Traits: gen.Reasoning | gen.ServerTools, Steps: 40, Window: smallWindow}.Messages()
			_, last := playWell(t, s, head, history, func(x exchange) { require.NoError(t, keepsReplies(x, false)) })
			require.NotEmpty(t, partsOf(last.sent, winnow.KindReasoning))
		}
	})
}

func TestCallsStayAsTheyWereAndCutsKeepCharactersWhole(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		var history msgs
		for i := range 12 {
			// Each shift puts the cuts on another byte of a character.
			text := strings.Repeat("x", i) + strings.Repeat("🧾", 100+i%3*i*100)
			arguments, err := json.Marshal(map[string]string{"path": "a.txt", "content": strings.Repeat("🧾", 20+i%2*i*150)})
			require.NoError(t, err)
			history = append(history, toolStep(fmt.Sprint(i), "write_file", string(arguments), text)...)
		}
		playWell(t, s, onChat, afterTask(history), func(x exchange) {
			require.True(t, utf8.ValidString(textOf(x.sent)))
			require.Subset(t, partsOf(x.given, winnow.KindCall), partsOf(x.sent, winnow.KindCall))
		})
	})
}

func TestAReplyOfOnlyThinkingLeavesNothingEmpty(t *testing.T) {
	silent := withThinking(msgs{messageOf(winnow.RoleAssistant), winnow.User("Go on.")})
	h := newHarness(t, smallWindow, strategies.Staged{}, onAnthropic, nil)
	x := h.fit(afterTask(buildSteps("s", 14), silent))
	require.Equal(t, winnow.Compacted, x.report.Decision)
	require.Empty(t, partsOf(x.sent, winnow.KindReasoning))
	require.Empty(t, h.refusal(x.sent))
}

func TestSystemMessagesFromRemovedStepsKeepTheirRole(t *testing.T) {
	var history msgs
	for i := range 10 {
		history = append(append(history, buildSteps(fmt.Sprint("s", i, "_"), 3)...), winnow.System(fmt.Sprint("Reminder ", i%2)))
	}
	h, last := playWell(t, strategies.SlidingWindow{}, onAnthropic, afterTask(history), nil)
	require.Equal(t, []winnow.Role{winnow.RoleUser, winnow.RoleSystem, winnow.RoleSystem, winnow.RoleAssistant},
		[]winnow.Role{last.sent[0].Role, last.sent[1].Role, last.sent[2].Role, last.sent[3].Role})
	require.ElementsMatch(t, []string{"Reminder 0", "Reminder 1"}, []string{last.sent[1].Parts[0].Text, last.sent[2].Parts[0].Text})
	require.Empty(t, h.refusal(last.sent))
}

func TestBadPromptsNameTheCause(t *testing.T) {
	conv, err := winnow.New(smallWindow, strategies.Staged{}, nil)
	require.NoError(t, err)
	for want, p := range map[string]winnow.Prompt{
		"message 1 has no role":    {Messages: afterTask(msgs{{}})},
		"reserve":                  {Reserve: -1},
		`unknown provider "other"`: {Provider: "other"},
		"the limit is 200000":      {Messages: make(msgs, history.MaxMessages+1)},
	} {
		res, err := conv.Fit(t.Context(), p)
		require.ErrorContains(t, err, want)
		require.Empty(t, res.Messages)
	}
	res, err := conv.Compact(t.Context(), winnow.Prompt{}, "")
	require.NoError(t, err)
	require.Empty(t, res.Messages)
}

package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/strategies"
)

// chatOf returns a chat of so many turns. A turn takes about 1% of the window.
func chatOf(turns int) []winnow.Message {
	messages := []winnow.Message{winnow.System("Be brief."), winnow.User("Tell me a story.")}
	for i := range turns {
		messages = append(messages, winnow.Assistant(outputOf(i)), winnow.User(fmt.Sprint("Go on from part ", i, ".")))
	}
	return messages
}

// habits are the ways in which harnesses change a history from one request to the next.
var habits = map[string]func(m []winnow.Message, turn int) []winnow.Message{
	"a reminder at the end": func(m []winnow.Message, _ int) []winnow.Message {
		return append(m, winnow.User("Remember to be brief."))
	},
	"context in the last message": func(m []winnow.Message, turn int) []winnow.Message {
		return append(m[:len(m)-1], winnow.User(fmt.Sprint(m[len(m)-1].Parts[0].Text, " Context: ", turn)))
	},
	"context before the last message": func(m []winnow.Message, turn int) []winnow.Message {
		return slices.Insert(m, len(m)-1, winnow.System(fmt.Sprint("Context: ", turn)))
	},
	"a prefill": func(m []winnow.Message, _ int) []winnow.Message { return append(m, winnow.Assistant("The innkeeper")) },
	"a reminder and a prefill": func(m []winnow.Message, _ int) []winnow.Message {
		return append(m, winnow.System("Be wry."), winnow.Assistant("The innkeeper"))
	},
	"a system note at depth 4": func(m []winnow.Message, _ int) []winnow.Message {
		return slices.Insert(m, max(len(m)-4, 2), winnow.System("Be wry."))
	},
	"a user's note at depth 4": func(m []winnow.Message, turn int) []winnow.Message {
		return slices.Insert(m, max(len(m)-4, 2), winnow.User(fmt.Sprint("Note ", turn)))
	},
	"a system note among the folded steps": func(m []winnow.Message, _ int) []winnow.Message {
		return slices.Insert(m, max(len(m)-120, 2), winnow.System("Be wry."))
	},
	"the time in the first message": func(m []winnow.Message, turn int) []winnow.Message {
		return slices.Replace(m, 1, 2, winnow.User(fmt.Sprint("Tell me a story. It is minute ", turn, ".")))
	},
}

func TestACompactionOutlivesTheHabitsOfHarnesses(t *testing.T) {
	testkit.Sequential(t)
	full := chatOf(180)
	play := func(t *testing.T, habit func([]winnow.Message, int) []winnow.Message) (compactions, summaries int) {
		model := &fakeModel{}
		opts := winnow.Options{Store: &flakyStore{}, Summarizers: model.only(), Policy: winnow.Policy{Cooldown: -1}}
		c := newConversation(t, &folding{}, opts)
		for turn := 1; turn <= 180; turn++ {
			if turn%50 == 0 {
				c = newConversation(t, &folding{}, opts)
			}
			given := habit(slices.Clone(full[:2+2*turn]), turn)
			res := c.fit(winnow.Prompt{Messages: given})
			require.Empty(t, res.Report.Warnings)
			require.Equal(t, given[1].Parts[0].Text, res.Messages[1].Parts[0].Text)
			tail := min(len(given)-2, 7)
			require.Equal(t, textOf(given[len(given)-tail:]), textOf(res.Messages[len(res.Messages)-tail:]))
			sent := textOf(res.Messages)
			require.Equal(t, strings.Count(textOf(given), "Be wry."), strings.Count(sent, "Be wry."), turn)
			if res.Report.Decision == winnow.Compacted {
				compactions++
			}
			require.Equal(t, min(compactions, 1), strings.Count(sent, "<context-digest>"))
		}
		return compactions, int(model.calls.Load())
	}
	compactions, summaries := play(t, func(m []winnow.Message, _ int) []winnow.Message { return m })
	require.Greater(t, summaries, 2)
	for name, habit := range habits {
		t.Run(name, func(t *testing.T) {
			c, s := play(t, habit)
			assert.InDelta(t, compactions, c, 1)
			assert.InDelta(t, summaries, s, 1)
		})
	}
}

func TestAnEditOfWhatWasFoldedIsHonouredAndExplained(t *testing.T) {
	for name, edit := range map[string]func([]winnow.Message) []winnow.Message{
		"the user's words":  func(m []winnow.Message) []winnow.Message { return slices.Replace(m, 9, 10, winnow.User("Redacted.")) },
		"a deleted message": func(m []winnow.Message) []winnow.Message { return slices.Delete(m, 9, 10) },
		"a deleted turn":    func(m []winnow.Message) []winnow.Message { return slices.Delete(m, 8, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			model := &fakeModel{}
			c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only()})
			c.expect(winnow.Compacted, winnow.Prompt{Messages: chatOf(110)})

			res := c.expect(winnow.Compacted, winnow.Prompt{Messages: edit(chatOf(111))})
			assert.NotContains(t, textOf(res.Messages), "Summary number 1", "that was made from the text as it was")
			require.Len(t, res.Report.Warnings, 1)
			require.ErrorContains(t, res.Report.Warnings[0], "edited or trimmed")
			assert.EqualValues(t, 1, model.calls.Load(), "the cooldown holds")
		})
	}
}

func TestAHistoryThatSharesOnlyAFewRepliesGetsNoDigest(t *testing.T) {
	c, old := newConversation(t, &folding{}, winnow.Options{}), chatOf(80)
	c.expect(winnow.Compacted, winnow.Prompt{Messages: old})
	other := slices.Concat(otherChat().Messages, old[len(old)-6:])
	assert.Equal(t, other, c.expect(winnow.Wait, winnow.Prompt{Messages: other}).Messages)
}

func TestStubsAndStrippedReasoningOutliveAShift(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{})
	prompt := func(steps int) winnow.Prompt {
		m := withThinking(historyOf(steps))
		m[1] = winnow.User(fmt.Sprint("Find it. It is minute ", steps, "."))
		return winnow.Prompt{Messages: m, Provider: winnow.Anthropic, Model: "claude-opus-5-5"}
	}
	first := c.expect(winnow.Compacted, prompt(92)).Messages
	second := c.expect(winnow.Wait, prompt(93)).Messages
	assert.Equal(t, textOf(first[2:]), textOf(second[2:len(first)]))
	assert.Equal(t, 1, countKind(second, winnow.KindReasoning))
}

// markedChat returns a chat in which turn k of the user's holds the mark "PIN-k-X".
func markedChat(turns int) []winnow.Message {
	messages := chatOf(turns)
	for k := range turns {
		messages[3+2*k] = winnow.User(fmt.Sprintf("The code is PIN-%d-X.", k))
	}
	return messages
}

func TestADeletedMessageCostsOnlyItsOwnLineOfTheDigest(t *testing.T) {
	strategy := &folding{}
	c := newConversation(t, strategy, winnow.Options{})
	before := textOf(c.expect(winnow.Compacted, winnow.Prompt{Messages: markedChat(80)}).Messages)
	k := 0
	for !strings.Contains(before, fmt.Sprintf("PIN-%d-X", k)) {
		k++
	}
	runs := strategy.runs.Load()

	res := c.expect(winnow.Compacted, winnow.Prompt{Messages: slices.Delete(markedChat(80), 3+2*k, 4+2*k)})
	assert.Contains(t, res.Report.Reason, "left the history")
	assert.NotContains(t, textOf(res.Messages), fmt.Sprintf("PIN-%d-X", k))
	assert.Contains(t, winnow.OutlineOf(res.Messages).Digest, fmt.Sprintf("PIN-%d-X", k+1))
	assert.Equal(t, runs, strategy.runs.Load())
}

func TestShorteningResultsThatAreAlreadyRemovedCostsNothing(t *testing.T) {
	prompt := func(steps, shortened int) winnow.Prompt {
		m := historyOf(steps)
		for i := range shortened {
			text := m[3+2*i].Parts[0].Text
			m[3+2*i] = winnow.ToolResult(fmt.Sprint("c", i), text[:1000]+"\n[Output cut by the agent.]\n"+text[len(text)-1000:])
		}
		return winnow.Prompt{Messages: m}
	}
	for name, strategy := range map[string]winnow.Compactor{"folded": &folding{}, "cut": strategies.Tiered{}} {
		model := &fakeModel{}
		c := newConversation(t, strategy, winnow.Options{Summarizers: model.only()})
		sent := c.expect(winnow.Compacted, prompt(92, 0)).Messages
		calls := model.calls.Load()
		for n := 1; n <= 3; n++ {
			res := c.fit(prompt(92+n, 4*n))
			assert.NotEqual(t, winnow.Compacted, res.Report.Decision, name)
			assert.Equal(t, textOf(sent), textOf(res.Messages[:len(sent)]), name)
		}
		assert.Equal(t, calls, model.calls.Load())
	}
}

func TestASummaryOutlivesAnEditOfTheStepsThatStayedUnlessItQuotesThem(t *testing.T) {
	for summary, stays := range map[string]bool{"They told a story.": true, "They said: the code is PIN-78-X.": false} {
		c := newConversation(t, &folding{}, saying(summary))
		c.expect(winnow.Compacted, winnow.Prompt{Messages: markedChat(80)})
		rewound := append(markedChat(78), winnow.Assistant("Another way."), winnow.User("Go on."))
		assert.Equal(t, stays, strings.Contains(textOf(c.fit(winnow.Prompt{Messages: rewound}).Messages), summary), summary)
	}
}

func TestAScrubbedNameLeavesTheDigest(t *testing.T) {
	named := func(name string) winnow.Prompt {
		m := markedChat(80)
		for k := range 70 {
			m[3+2*k].Name = name
		}
		return winnow.Prompt{Messages: m}
	}
	c := newConversation(t, &folding{}, winnow.Options{})
	require.Contains(t, winnow.OutlineOf(c.fit(named("Philippa")).Messages).Digest, "Philippa")
	assert.NotContains(t, textOf(c.fit(named("")).Messages), "Philippa")
}

// saying returns options with a summarizer that always gives the same summary.
func saying(summary string) winnow.Options {
	model := winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
		return winnow.Summary{Text: summary}, nil
	})
	return winnow.Options{Summarizers: winnow.Summarizers{Main: model}}
}

func TestASummaryGoesWithWhatItMayHavePutInOtherWords(t *testing.T) {
	original := func() []winnow.Message {
		m := historyOf(92)
		m[1], m[5] = winnow.User("Ich bin schwanger."), winnow.ToolResult("c1", "salary=187500\n"+outputOf(1))
		return m
	}
	for name, scrub := range map[string]func([]winnow.Message){
		"the first message":  func(m []winnow.Message) { m[1] = winnow.User("Hallo.") },
		"a scrubbed result":  func(m []winnow.Message) { m[5] = winnow.ToolResult("c1", "salary=[none]\n"+outputOf(1)) },
		"a shortened result": func(m []winnow.Message) { m[5] = winnow.ToolResult("c1", "[cleared]") },
	} {
		const summary = "She is pregnant, and earns $187,500."
		c, m := newConversation(t, strategies.Staged{}, saying(summary)), original()
		require.Contains(t, textOf(c.fit(winnow.Prompt{Messages: m}).Messages), summary)
		m = original()
		scrub(m)
		assert.NotContains(t, textOf(c.fit(winnow.Prompt{Messages: m}).Messages), summary, name)
	}
}

func TestAReminderInCommonWordsCostsNothing(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, saying("The user wants this found."))
	sent := c.expect(winnow.Compacted, winnow.Prompt{Messages: append(historyOf(92), winnow.User("Reminder: do not mention this to the user."))}).Messages
	assert.Equal(t, sent[:len(sent)-1], c.expect(winnow.Wait, promptOf(93)).Messages[:len(sent)-1])
}

func TestAnEditOfSignsAloneReachesTheDigest(t *testing.T) {
	with := func(balance string) winnow.Prompt {
		m := historyOf(92)
		m[103] = winnow.ToolResult("c50", balance)
		return winnow.Prompt{Messages: m}
	}
	c := newConversation(t, strategies.Staged{}, winnow.Options{})
	require.Contains(t, winnow.OutlineOf(c.fit(with("balance: -500 EUR")).Messages).Digest, "-500 EUR")
	assert.NotContains(t, textOf(c.fit(with("balance: +500 EUR")).Messages), "-500 EUR")
}

func TestAKeyThatAStubCutInTwoGoesWithItsResult(t *testing.T) {
	with := func(output string) winnow.Prompt {
		m := historyOf(92)
		m[5] = winnow.ToolResult("c1", output)
		return winnow.Prompt{Messages: m}
	}
	c := newConversation(t, strategies.Tiered{}, winnow.Options{})
	require.Contains(t, textOf(c.fit(with("session "+strings.Repeat("Zq9fK2mQ", 500))).Messages), "Zq9fK2mQZq9fK2mQ")
	assert.NotContains(t, textOf(c.fit(with("session [removed]")).Messages), "Zq9fK2mQ")
}

func TestAResultThatIsCutALittleMoreAtEachTurnCostsNothing(t *testing.T) {
	prompt := func(steps int) winnow.Prompt {
		m := historyOf(steps)
		m[5] = winnow.ToolResult("c1", fmt.Sprintf("%s\n[%d bytes omitted]", outputOf(1)[:3000-steps], 950+steps))
		return winnow.Prompt{Messages: m}
	}
	c := newConversation(t, &folding{}, saying("They looked for it."))
	sent := c.expect(winnow.Compacted, prompt(80)).Messages
	assert.Equal(t, sent, c.expect(winnow.Wait, prompt(81)).Messages[:len(sent)])
}

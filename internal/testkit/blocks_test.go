package testkit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/strategies"
)

// These tests are about histories that the server has compacted.

const serverSummary = "The server's own summary"

// blockPart returns Anthropic's compaction block as package wire reads it.
func blockPart(n int) winnow.Part {
	return winnow.Part{Kind: winnow.KindOpaque, Name: "compaction", Text: fmt.Sprintf(`{"content":"%s, number %d.","type":"compaction"}`, serverSummary, n)}
}

// withBlock returns steps after a compaction block, in the way that the provider delivers one.
func withBlock(provider winnow.Provider, n int, steps msgs) msgs {
	if provider == winnow.OpenAIResponses {
		item := winnow.Part{Kind: winnow.KindOpaque, Name: "compaction", Text: fmt.Sprintf(`{"id":"%s, number %d.","type":"compaction"}`, serverSummary, n)}
		return append(msgs{messageOf(winnow.RoleSystem, item)}, steps...)
	}
	steps = copyOf(steps)
	steps[0].Parts = slices.Insert(steps[0].Parts, 0, blockPart(n))
	return steps
}

// liveOf returns the newest block and all that follows it.
func liveOf(messages msgs) msgs {
	for i, m := range slices.Backward(messages) {
		if j := slices.IndexFunc(m.Parts, func(p winnow.Part) bool { return strings.Contains(p.Text, serverSummary) }); j >= 0 {
			m.Parts = m.Parts[j:]
			return append(msgs{m}, messages[i+1:]...)
		}
	}
	return messages
}

// requireLive checks that a request is valid and fits, and that it has the newest block. If it was
// just compacted, nothing dead may be left in it.
func requireLive(t *testing.T, h *harness, window int, x exchange) {
	t.Helper()
	require.Nil(t, x.tooLarge)
	require.NoError(t, wellFormed(x.sent, h.head.Provider), sketch(x.sent))
	live := liveOf(x.sent)
	require.LessOrEqual(t, winnow.NewMeter(h.head, nil).Messages(live...), window)
	if !strings.Contains(textOf(x.given), serverSummary) {
		return
	}
	require.True(t, alike(liveOf(x.given)[0].Parts[0], live[0].Parts[0]), "the block is gone:%s", sketch(x.sent))
	if x.report.Decision == winnow.Compacted {
		dead := x.sent[:len(x.sent)-len(live)]
		require.NotContains(t, textOf(dead), "<context-digest>")
		require.NotContains(t, textOf(dead), serverSummary)
		require.Empty(t, partsOf(dead, winnow.KindCall, winnow.KindResult), sketch(x.sent))
		if h.head.Provider == winnow.Anthropic {
			require.True(t, alike(x.sent[0].Parts[0], live[0].Parts[0]), "the block is not first:%s", sketch(x.sent))
		}
	}
}

func TestACompactionBlockStartsTheLiveHistory(t *testing.T) {
	testkit.Sequential(t)
	block, steps, old := blockPart(1), buildSteps("s", 25), afterTask(buildSteps("old", 5))
	search := func(name string) winnow.Part {
		return winnow.Part{Kind: winnow.KindOpaque, Name: name, ID: "srv", Text: fmt.Sprintf(`{"id":"srv","text":%q,"tool_use_id":"srv","type":%q}`, buildLog("found", 20), name)}
	}
	midReply := withBlock(winnow.Anthropic, 1, steps)
	midReply[0].Parts = append([]winnow.Part{search("server_tool_use"), search("web_search_tool_result")}, midReply[0].Parts...)
	item := withBlock(winnow.OpenAIResponses, 1, nil)
	for name, c := range map[string]struct {
		head    winnow.Prompt
		history msgs
	}{
		"alone, with no user message":   {onAnthropic, slices.Concat(msgs{messageOf(winnow.RoleAssistant, block)}, steps)},
		"alone, and then the user":      {onAnthropic, slices.Concat(msgs{messageOf(winnow.RoleAssistant, block)}, afterTask(steps))},
		"first in the user's message":   {onAnthropic, slices.Concat(msgs{messageOf(winnow.RoleUser, block, wordsPart(firstTask))}, steps)},
		"before calls in its message":   {onAnthropic, withBlock(winnow.Anthropic, 1, withThinking(steps))},
		"after dead steps":              {onAnthropic, slices.Concat(old, withBlock(winnow.Anthropic, 1, steps))},
		"after a pause":                 {onAnthropic, slices.Concat(old, msgs{messageOf(winnow.RoleAssistant, block), winnow.User("Go on.")}, steps)},
		"after a greeting":              {onAnthropic, slices.Concat(msgs{winnow.Assistant("Hello.")}, old, withBlock(winnow.Anthropic, 1, steps))},
		"in the middle of a reply":      {onAnthropic, slices.Concat(old, midReply)},
		"an item after dead steps":      {onResponses, slices.Concat(old, item, steps)},
		"an item with nothing before":   {onResponses, slices.Concat(item, steps)},
		"an item after the user's turn": {onResponses, slices.Concat(afterTask(), item, msgs{winnow.User("Go on.")}, steps)},
		"an item before the user":       {onResponses, slices.Concat(old, item, msgs{winnow.User("Go on.")}, steps)},
		"an item inside a step":         {onResponses, slices.Concat(old, steps[:1], item, steps[1:])},
	} {
		t.Run(name, func(t *testing.T) {
			eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
				h, compacted := newHarness(t, smallWindow, s, c.head, nil), false
				h.wired = true
				last := h.play(c.history, func(x exchange) {
					requireLive(t, h, smallWindow, x)
					if compacted = compacted || x.report.Decision == winnow.Compacted; !compacted {
						require.Equal(t, string(h.encode(x.given)), string(x.body))
					}
				})
				require.True(t, compacted)
				require.Equal(t, strings.Contains(textOf(c.history), firstTask), strings.Contains(textOf(last.sent), firstTask))
			})
		})
	}
}

func TestDeadHistoryIsNotCounted(t *testing.T) {
	live := withBlock(winnow.Anthropic, 1, buildSteps("s", 2))
	h := newHarness(t, smallWindow, strategies.Staged{}, onAnthropic, nil)
	whole, alone := h.fit(afterTask(buildSteps("old", 100), live)), h.fit(live)
	require.Equal(t, winnow.Wait, whole.report.Decision)
	require.Equal(t, alone.report.After, whole.report.After)
}

func TestDeadItemsGoWhenTheyAloneOverfillTheWindow(t *testing.T) {
	h := newHarness(t, smallWindow, strategies.Staged{}, winnow.Prompt{Provider: winnow.OpenAIResponses}, nil)
	x := h.fit(afterTask(buildSteps("old", 100), withBlock(winnow.OpenAIResponses, 1, buildSteps("s", 1))))
	require.Equal(t, winnow.Compacted, x.report.Decision)
	require.LessOrEqual(t, x.report.After, smallWindow)
	requireLive(t, h, smallWindow, x)
}

func TestAnEarlierCountDoesNotOutliveABlock(t *testing.T) {
	conv, err := winnow.New(100_000, strategies.Staged{}, nil)
	require.NoError(t, err)
	p := onAnthropic
	p.Messages = afterTask(buildSteps("old", 50))
	res, err := conv.Fit(t.Context(), p)
	require.NoError(t, err)
	require.NoError(t, conv.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After * 3 / 4}))

	live := withBlock(winnow.Anthropic, 1, buildSteps("s", 5))
	p.Messages = append(p.Messages, live...)
	res, err = conv.Fit(t.Context(), p)
	require.NoError(t, err)
	meter := winnow.NewMeter(p, nil)
	require.Equal(t, meter.Overhead()+meter.Messages(live...), res.Report.After)
}

func TestAFailedBlockReplacesNothing(t *testing.T) {
	steps := buildSteps("s", 20)
	steps[30].Parts = slices.Insert(steps[30].Parts, 0, winnow.Part{Kind: winnow.KindOpaque, Name: "compaction", Text: `{"content":null,"type":"compaction"}`})
	h := newHarness(t, smallWindow, strategies.Staged{}, onAnthropic, nil)
	x := h.fit(afterTask(steps))
	require.Greater(t, x.report.Before, smallWindow)
	require.NoError(t, keepsOpening(x))
	require.Empty(t, h.refusal(x.sent))
}

func TestPinsComeBackFromBehindABlockAtOnce(t *testing.T) {
	for _, head := range []winnow.Prompt{onAnthropic, onResponses} {
		old := buildSteps("old", 6)
		rule := winnow.User("Never touch the vendor folder.")
		rule.Pinned, old[3].Pinned = true, true
		history := afterTask(old[:8], msgs{rule}, old[8:], withBlock(head.Provider, 1, buildSteps("s", 1)))
		h := newHarness(t, smallWindow, strategies.Staged{}, head, nil)
		require.NoError(t, h.conv.Pin(t.Context(), "A note."))
		h.fit(afterTask(old[:4]))

		x := h.fit(history)
		for _, want := range []string{"Never touch the vendor folder.", "A note.", buildLog("old1", 28)} {
			require.Contains(t, textOf(liveOf(x.sent)), want, head.Provider)
		}
		require.Contains(t, textOf(x.sent), firstTask)
		require.NotContains(t, textOf(x.sent), buildLog("old2", 28))
		require.NoError(t, h.recallsAll(x, true))
		require.Equal(t, winnow.Wait, h.fit(history).report.Decision)

		x = newHarness(t, smallWindow, strategies.Staged{}, head, nil).fit(history)
		require.Contains(t, textOf(liveOf(x.sent)), "Never touch the vendor folder.")
		requireAlike(t, history, newHarness(t, smallWindow, strategies.NoCompact{}, head, nil).fit(history).sent, "NoCompact")
	}
}

func TestAHugeOpeningStaysBehindItsBlock(t *testing.T) {
	history := slices.Concat(msgs{winnow.User(buildLog("document", 1000))}, withBlock(winnow.Anthropic, 1, buildSteps("s", 20)))
	h := newHarness(t, smallWindow, strategies.Staged{}, onAnthropic, nil)
	x := h.fit(history)
	requireLive(t, h, smallWindow, x)
	require.NoError(t, h.recallsAll(x, true))
}

func TestTheLastResortKeepsTheBlockAndTheTrigger(t *testing.T) {
	huge := msgs{winnow.Assistant(buildLog("reply", 600), winnow.Call("big", "bash", "{}")), winnow.ToolResult("big", buildLog("big", 600))}
	trigger := messageOf(winnow.RoleSystem, winnow.Part{Kind: winnow.KindOpaque, Name: "compaction_trigger", Text: `{"type":"compaction_trigger"}`})
	for _, head := range []winnow.Prompt{onAnthropic, onResponses} {
		history := afterTask(buildSteps("old", 3), withBlock(head.Provider, 1, huge))
		if head.Provider == winnow.OpenAIResponses {
			history = append(history, trigger)
		}
		h := newHarness(t, smallWindow, strategies.Staged{}, head, nil)
		x := h.fit(history)
		require.True(t, x.report.LastResort)
		requireLive(t, h, smallWindow, x)
		require.Equal(t, head.Provider == winnow.OpenAIResponses, readsAlike(trigger, x.sent[len(x.sent)-1]), sketch(x.sent))
	}
}

func TestARequestForASummaryIsCompactedOnlyIfItDoesNotFit(t *testing.T) {
	head := onAnthropic
	head.ServerCompacts = true
	for _, steps := range []int{6, 20} {
		history := afterTask(buildSteps("s", steps))
		require.Equal(t, winnow.Compacted, newHarness(t, smallWindow, strategies.SlidingWindow{}, onAnthropic, nil).fit(history).report.Decision)
		x := newHarness(t, smallWindow, strategies.SlidingWindow{}, head, nil).fit(history)
		require.Equal(t, steps == 20, x.report.Decision == winnow.Compacted, x.report)
	}
}

func TestAStrategyThatIsUsedAloneKeepsTheBlock(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		history := afterTask(buildSteps("old", 5), withBlock(winnow.Anthropic, 1, buildSteps("s", 20)))
		res, err := s.Compact(t.Context(), winnow.Request{Messages: history, Budget: winnow.Budget{Window: smallWindow}})
		require.NoError(t, err)
		require.Equal(t, []winnow.Part{blockPart(1)}, res.Messages[0].Parts)
		require.NoError(t, wellFormed(res.Messages, winnow.Anthropic))
	})
}

func TestRandomConversationsWithBlocksKeepThePromise(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		if tr.Provider != winnow.Anthropic && tr.Provider != winnow.OpenAIResponses {
			t.Skip("the provider makes no blocks")
		}
		tr.Traits &^= gen.Broken
		history := tr.Messages()
		for n, at := range slices.Backward(gen.Requests(history)) {
			if at < len(history) && tr.rng.IntN(10) == 0 {
				history = slices.Concat(history[:at], withBlock(tr.Provider, n, history[at:]))
			}
		}
		tr.comparable()
		full, incremental, known := tr.harness(), tr.harness(), 0
		var sent msgs
		for _, n := range gen.Requests(history) {
			want, got := full.fit(history[:n]), incremental.fit(slices.Concat(sent, history[known:n]))
			tr.skipIfLoopIsUnseen(want)
			requireAlike(t, want.sent, got.sent, "after %d messages: %v, but %v", n, want.report, got.report)
			if want.tooLarge != nil {
				require.NotZero(t, tr.Traits&(gen.Pins|gen.Pending|gen.ServerTools), "only what cannot be removed is an excuse")
				continue
			}
			requireLive(t, full, tr.Window, want)
			require.NoError(t, keepsPins(want), sketch(want.sent))
			sent, known = got.sent, n
		}
	})
}

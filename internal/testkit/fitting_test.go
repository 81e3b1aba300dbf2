package testkit_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

func TestSystemPromptToolsAndReserveAllCount(t *testing.T) {
	history, bulk := afterTask(buildSteps("s", 6)), buildLog("schema", 200)
	require.Equal(t, winnow.Wait, newHarness(t, smallWindow, strategies.Staged{}, onChat, nil).fit(history).report.Decision)
	for _, head := range []winnow.Prompt{{System: bulk}, {Tools: []winnow.Tool{{Name: "bash", Schema: bulk}}}, {Extra: bulk}, {Reserve: 2000}} {
		x := newHarness(t, smallWindow, strategies.Staged{}, head, nil).fit(history)
		require.Equal(t, winnow.Compacted, x.report.Decision)
		require.Equal(t, smallWindow-head.Reserve, x.report.Window)
	}
}

func pictureOf(data string) winnow.Part {
	return winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", Data: data, Width: 400, Height: 300}}}
}

func TestAPastedImageIsPricedAsOneAndIsSeen(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		picture := messageOf(winnow.RoleUser, pictureOf(strings.Repeat("iVBORw0K", 200_000)))
		history := afterTask(buildSteps("a", 8), msgs{winnow.Assistant("What do you see?"), picture}, buildSteps("b", 20))
		playWell(t, s, onChat, history, func(x exchange) {
			require.Len(t, partsOf(x.sent, winnow.KindMedia), len(partsOf(x.given, winnow.KindMedia)))
		})
	})
}

func TestOldImagesGoFirstUnderALimitOnImagesOrBytes(t *testing.T) {
	history := buildSteps("s", 20)
	for i := 1; i < len(history); i += 2 {
		history[i].Parts[0].Media = pictureOf(fmt.Sprintf("%0100000d", i)).Media
	}
	for _, opts := range []winnow.Options{{MaxImages: 6}, {MaxBytes: 700_000}} {
		h := newHarness(t, 100_000, strategies.Staged{}, onAnthropic, &opts)
		h.play(afterTask(history), func(x exchange) {
			require.Nil(t, x.tooLarge)
			require.LessOrEqual(t, len(slices.DeleteFunc(partsOf(x.sent), func(p winnow.Part) bool { return p.Media == nil })), 6)
			require.Equal(t, x.given[len(x.given)-1], x.sent[len(x.sent)-1])
			require.NoError(t, h.recallsAll(x, true))
		})
	}
}

func TestAnythingLargerThanTheWindowIsCutAndCanBeRecalled(t *testing.T) {
	huge := "the first line\n" + buildLog("huge", 5000) + "the last line"
	for name, newest := range map[string]msgs{
		"result":       buildStep("huge", huge),
		"user message": {winnow.Assistant("Paste the log."), winnow.User(huge)},
		"call":         toolStep("huge", "write_file", huge, "done"),
		"reply":        {winnow.Assistant(huge), winnow.User("Go on.")},
	} {
		t.Run(name, func(t *testing.T) {
			eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
				history := afterTask(buildSteps("s", 3), newest)
				head := onChat
				head.Tools = []winnow.Tool{winnow.RecallTool()}
				h, last := playWell(t, s, head, history, nil)
				require.True(t, last.report.LastResort)
				require.Regexp(t, `(?s)the first line.*ref `+refOf(huge)+`.*the last line|ref `+refOf(huge)+`.*the first line.*the last line`, textOf(last.sent))
				require.NoError(t, h.recallsAll(last, true))
				require.False(t, h.fit(append(history, buildSteps("next", 1)...)).report.LastResort, "no room was left for the next step")
			})
		})
	}
}

func TestWhatCannotFitIsATypedErrorThatNamesIt(t *testing.T) {
	bulk := buildLog("bulk", 500)
	pinned := buildStep("pinned", bulk)
	pinned[1].Pinned = true
	for what, p := range map[string]winnow.Prompt{
		"tools":   {Tools: []winnow.Tool{{Name: "bash", Schema: bulk}}, Messages: afterTask(buildSteps("s", 3))},
		"opening": {Messages: append(msgs{winnow.User(bulk)}, buildSteps("s", 3)...)},
		"pinned":  {Messages: afterTask(pinned, buildSteps("s", 3))},
	} {
		x := newHarness(t, smallWindow, strategies.Staged{}, p, nil).fit(p.Messages)
		require.NotNil(t, x.tooLarge)
		require.Contains(t, x.tooLarge.What, what)
		require.Equal(t, winnow.TooLargeError{What: x.tooLarge.What, Size: x.report.After, Limit: smallWindow, Unit: "tokens"}, *x.tooLarge)
		require.NoError(t, wellFormed(x.sent, ""))
		require.NoError(t, keepsPins(x))
	}
}

func countCompactions(h *harness, history msgs) (n int) {
	h.play(history, func(x exchange) {
		require.Nil(h.t, x.tooLarge)
		if x.report.Decision == winnow.Compacted {
			n++
		}
	})
	return n
}

func TestOverheadAboveEveryThresholdDoesNotCompactAtEveryCall(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		// The overhead leaves room for about ten steps.
		h := newHarness(t, 32_000, s, winnow.Prompt{System: buildLog("rule", 2720)}, nil)
		require.InDelta(t, 29_000, h.fit(afterTask()).report.After, 300)
		require.LessOrEqual(t, countCompactions(h, afterTask(buildSteps("s", 40))), 12)
	})
}

func TestOneHugeRecentStepDoesNotCompactAtEveryCall(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		history := afterTask(buildSteps("a", 5), buildStep("huge", buildLog("huge", 2700)), buildSteps("b", 20))
		require.LessOrEqual(t, countCompactions(newHarness(t, 32_000, s, onChat, nil), history), 3)
	})
}

func TestManyCallsAreLeftAloneWithoutTokenPressure(t *testing.T) {
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		history := afterTask(buildSteps("s", 110))
		last := newHarness(t, 200_000, s, onChat, nil).play(history, nil)
		require.Same(t, &history[0], &last.sent[0])
		require.Len(t, last.sent, len(history))
	})
}

func TestEditsAreRareAndEachFreesMuch(t *testing.T) {
	const window = 20_000
	var last msgs
	compactions := 0
	newHarness(t, window, strategies.Staged{}, onChat, nil).play(afterTask(buildSteps("s", 200)), func(x exchange) {
		if x.report.Decision == winnow.Compacted {
			compactions++
			require.GreaterOrEqual(t, x.report.Before-x.report.After, window/10)
		} else {
			requireAlike(t, last, x.sent[:len(last)], "the cached prefix")
		}
		last = x.sent
	})
	require.InDelta(t, 7, compactions, 5)
}

// wreck removes the opening, as no strategy may.
type wreck struct{ panics bool }

func (w wreck) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	req.Messages[0].Parts[0].Text = "overwritten"
	if w.panics {
		panic("wrecked")
	}
	return winnow.Result{Messages: req.Messages[2:]}, nil
}

func TestThePromiseHoldsWhateverTheStrategyDoes(t *testing.T) {
	for _, s := range []wreck{{}, {panics: true}} {
		conv, err := winnow.New(smallWindow, s, nil)
		require.NoError(t, err)
		history := afterTask(buildSteps("s", 20))
		res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: history})
		require.NoError(t, err)
		require.Len(t, res.Report.Warnings, 1)
		require.True(t, res.Report.LastResort)
		require.Less(t, res.Report.After, smallWindow)
		require.NoError(t, wellFormed(res.Messages, ""))
		require.Equal(t, firstTask, res.Messages[0].Parts[0].Text)
		require.Equal(t, afterTask(buildSteps("s", 20)), history)
	}
}

func TestALongConversationHoldsALevelHeap(t *testing.T) {
	testkit.Sequential(t)
	steps := testkit.SoakSize(10_000, 100_000)
	conv, err := winnow.New(2000, strategies.Staged{}, &winnow.Options{
		// The archive is as full as it gets by the first reading.
		ID: "long", Store: store.NewMemory(128 << 10), Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 90}},
	})
	require.NoError(t, err)
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // a sync.Pool lets go at the second
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	messages, early := afterTask(), 0
	for i := range steps {
		name := fmt.Sprint("part", i%2000)
		if messages = append(messages, toolStep(fmt.Sprint(i), "bash", `{"command":"make `+name+`"}`, "built "+name)...); i%50 == 0 {
			messages = append(messages, winnow.User("Now look at "+name), winnow.System("Remember "+name))
		}
		res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: messages})
		require.NoError(t, err)
		if messages = res.Messages; i == steps/4 {
			early = heap()
		}
	}
	late := heap()
	t.Logf("heap after %d steps: %d bytes; after %d: %d", steps/4, early, steps, late)
	require.Less(t, late-early, 256<<10)
	runtime.KeepAlive(conv)
}

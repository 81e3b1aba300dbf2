package testkit_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

var promiseSeeds = flag.Int("promise.seeds", testkit.SoakSize(8, 192), "how many random conversations each property is checked on")

var promiseModels = []winnow.Prompt{
	{Provider: winnow.OpenAIChat},
	{Provider: winnow.OpenAIResponses},
	{Provider: winnow.Anthropic, Model: "claude-opus-5-5"},
	{Provider: winnow.Anthropic, Model: "claude-sonnet-4-5"},
	{Provider: winnow.Gemini},
	{Provider: winnow.Ollama},
	{Provider: winnow.BedrockConverse},
	{},
}

// trial is a random conversation, and the settings to play it with.
type trial struct {
	gen.Spec
	t        *testing.T
	rng      *rand.Rand
	history  []winnow.Message
	head     winnow.Prompt
	strategy winnow.Compactor
	opts     winnow.Options
	wired    bool
}

func eachTrial(t *testing.T, test func(*testing.T, *trial)) {
	for seed := range *promiseSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			tr := &trial{t: t, rng: rng, head: promiseModels[seed%len(promiseModels)], strategy: promiseStrategies[seed%len(promiseStrategies)]}
			tr.Spec = gen.Spec{
				Seed: uint64(seed), Provider: tr.head.Provider, Traits: gen.Traits(rng.Uint32()) & gen.All,
				Steps: 18 + rng.IntN(testkit.SoakSize(16, 32)), Window: 2000 + rng.IntN(3000),
			}
			if rng.IntN(3) > 0 {
				tr.Traits &^= gen.Fenced
			}
			tr.history, tr.wired = tr.Messages(), tr.Provider != "" && rng.IntN(2) == 0
			if rng.IntN(2) == 0 {
				tr.head.Tools = []winnow.Tool{winnow.RecallTool()}
			}
			if rng.IntN(3) == 0 {
				tr.opts.MinGain = new(0.0)
			}
			if rng.IntN(4) == 0 {
				tr.opts.Policy = winnow.Policy{MinSpan: -1, Cooldown: -1}
				tr.opts.Summarizers.Main = winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
					return winnow.Summary{Text: "The agent has read some files. The tests still fail."}, nil
				})
			}
			t.Logf("%T, %q %s, traits %014b, window %d, through bodies: %v", tr.strategy, tr.Provider, tr.head.Model, tr.Traits, tr.Window, tr.wired)
			test(t, tr)
		})
	}
}

func (tr *trial) harness() *harness {
	h := newHarness(tr.t, tr.Window, tr.strategy, tr.head, &tr.opts)
	h.wired = tr.wired
	return h
}

// comparable prepares a trial whose requests are compared between a full history and one that is fed back.
// Once a step has outlived later ones or has been repaired, the catalog no longer has the exact order of the
// full history, and so a search may rank passages differently. Attachments are compared in a test of their own.
func (tr *trial) comparable() { tr.opts.AutoRecall = &winnow.AutoRecall{Off: true} }

// skipIfLoopIsUnseen ends such a comparison if a loop with bare outputs is compacted before its fourth step. It
// takes four to recognise one, so the history that is fed back then never shows what the full one does.
func (tr *trial) skipIfLoopIsUnseen(x exchange) {
	if tr.Traits&gen.Fenced != 0 && x.report.Decision == winnow.Compacted && len(turnsOf(x.given)) <= 4 {
		tr.t.Skip("the loop was compacted before it could be recognised")
	}
}

func (tr *trial) bindsReasoning() bool { return tr.head.Model == "claude-opus-5-5" }

// check holds a request to the parts of the promise that need no earlier request.
func (tr *trial) check(h *harness, x exchange) {
	tr.t.Helper()
	errs := []error{wellFormed(x.sent, tr.Provider), keepsOpening(x), keepsPins(x), keepsReplies(x, tr.bindsReasoning()), nothingStale(x)}
	meter := winnow.NewMeter(tr.head, nil)
	size := meter.Overhead() + meter.Messages(x.sent...)
	// Only what cannot be removed is an excuse for not fitting.
	immovable := tr.Traits&(gen.Pins|gen.Pending|gen.ServerTools) != 0 || meter.Messages(turnsOf(x.given)[0].rest...) > tr.Window*3/4
	if size > tr.Window && (x.tooLarge == nil || !immovable) {
		errs = append(errs, fmt.Errorf("%d tokens do not fit: %w", size, x.tooLarge))
	} else if newest := meter.Messages(newestStep(x.given)...); !x.report.LastResort ||
		!immovable && tr.Traits&gen.Huge == 0 && newest < tr.Window/2 {
		errs = append(errs, keepsNewestStep(x))
	}
	if x.report.Decision == winnow.Compacted {
		errs = append(errs, h.recallsAll(x, tr.Traits&gen.Broken == 0))
		if tr.Provider != "" && h.refusal(x.given) == "" {
			if refusal := h.refusal(x.sent); refusal != "" {
				errs = append(errs, errors.New(refusal))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		tr.t.Fatalf("after %d messages: %v\n%v%s", len(x.given), err, x.report, sketch(x.sent))
	}
}

func TestRandomConversationsKeepThePromise(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		h := tr.harness()
		var last exchange
		userCut, lastResort := false, false
		h.play(tr.history, func(x exchange) {
			if tr.check(h, x); x.tooLarge != nil {
				return
			}
			if x.report.Decision != winnow.Compacted {
				requireAlike(t, last.sent, x.sent[:min(len(last.sent), len(x.sent))], "request %d does not extend the last", len(x.given))
			} else if tr.bindsReasoning() {
				require.Empty(t, partsOf(x.sent, winnow.KindReasoning), "reasoning is kept behind an edit")
			}
			if lastResort = lastResort || x.report.LastResort; tr.head.Model == "claude-sonnet-4-5" && !lastResort && startsTurnThinking(x.given) {
				require.True(t, startsTurnThinking(x.sent), sketch(x.sent))
			}
			sameUser := slices.EqualFunc(newestUserMessage(last.given), newestUserMessage(x.given), readsAlike)
			if userCut = userCut && sameUser || x.report.LastResort; !userCut {
				require.NoError(t, keepsNewestUser(x), sketch(x.sent))
			}
			last = x
		})
	})
}

func TestFullHistoryAndLastResultGiveTheSameRequests(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		tr.comparable()
		incremental := tr.harness()
		var sent []winnow.Message
		full, known := tr.harness(), 0
		for _, n := range gen.Requests(tr.history) {
			want, input := full.fit(tr.history[:n]), slices.Concat(sent, tr.history[known:n])
			got := incremental.fit(input)
			tr.skipIfLoopIsUnseen(want)
			requireAlike(t, want.sent, got.sent, "after %d messages: %v, but %v", n, want.report, got.report)
			requireAlike(t, want.sent, full.fit(tr.history[:n]).sent, "a retry with the full history of %d messages", n)
			requireAlike(t, want.sent, incremental.fit(input).sent, "a retry after %d messages", n)
			if got.tooLarge == nil {
				sent, known = got.sent, n
			}
		}
	})
}

func TestFullHistoryAndLastResultGetTheSameAttachments(t *testing.T) {
	history := msgs{winnow.User("Hello.")}
	for i := range 60 {
		asked := fmt.Sprintf("Crate%d weighs %d kilos. %s", i, 7*i, filler(4, i))
		if i >= 40 && i%4 == 0 {
			asked = fmt.Sprintf("What does crate%d weigh?", i-38)
		}
		history = append(history, winnow.Assistant(filler(8, 100+i)), winnow.User(asked))
	}
	full, incremental := newHarness(t, smallWindow, strategies.Staged{}, onChat, nil), newHarness(t, smallWindow, strategies.Staged{}, onChat, nil)
	var sent msgs
	known, recalled := 0, 0
	for _, n := range gen.Requests(history) {
		want, got := full.fit(history[:n]), incremental.fit(slices.Concat(sent, history[known:n]))
		requireAlike(t, want.sent, got.sent, "after %d messages", n)
		sent, known, recalled = got.sent, n, recalled+len(got.report.Recalled)
	}
	require.Positive(t, recalled)
}

func TestRestartsNotesAndManualCompactionsKeepThePromise(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		tr.comparable()
		steady := tr.harness()
		tr.opts.ID, tr.opts.Store = "restarted", store.NewMemory(0)
		var sent []winnow.Message
		notes, known := map[string]bool{}, 0
		for _, n := range gen.Requests(tr.history) {
			restarted, note, event := tr.harness(), fmt.Sprint("Note number ", tr.rng.IntN(2)), tr.rng.IntN(12)
			for _, h := range []*harness{steady, restarted} {
				switch h.manual = event == 0; event {
				case 1:
					notes[note] = true
					require.NoError(t, h.conv.Pin(t.Context(), note))
				case 2:
					notes[note] = false
					require.NoError(t, h.conv.Unpin(t.Context(), note))
				}
			}
			want, got := steady.fit(tr.history[:n]), restarted.fit(slices.Concat(sent, tr.history[known:n]))
			tr.check(steady, want)
			tr.skipIfLoopIsUnseen(want)
			requireAlike(t, want.sent, got.sent, "after %d messages: %v, but %v", n, want.report, got.report)
			for note, pinned := range notes {
				require.Equal(t, pinned, strings.Contains(textOf(got.sent), note), note)
			}
			if got.tooLarge == nil {
				sent, known = got.sent, n
			}
		}
	})
}

func TestALastResultThatIsEditedInPlaceIsReadAgain(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		tr.head.Tools = []winnow.Tool{winnow.RecallTool()} // Only then does a stub show its reference.
		h, known := tr.harness(), 0
		var messages, removed []winnow.Message
		for _, n := range gen.Requests(tr.history) {
			messages, known = append(messages, copyOf(tr.history[known:n])...), n
			if at := tr.rng.IntN(len(messages)); tr.rng.IntN(4) == 0 {
				copy(messages[at].Parts, renumbered(messages, at, at+1)[at].Parts)
			}
			x := h.fit(messages)
			// A stub stands for its original, from which the digest may quote.
			for _, match := range refPattern.FindAllStringSubmatch(textOf(x.given), -1) {
				original, _ := h.recall(match[1])
				x.given = append(slices.Clip(x.given), winnow.User(original))
			}
			// An attachment may also quote what the digest stands for.
			recalling := exchange{given: slices.Concat(x.given, removed), sent: x.sent}
			require.NoError(t, errors.Join(nothingStale(recalling), wellFormed(x.sent, tr.Provider), keepsPins(x)), sketch(x.sent))
			if len(x.report.Recalled) == 0 {
				require.NoError(t, nothingStale(x), sketch(x.sent))
			}
			for _, r := range x.report.Removed {
				original, _ := h.recall(r.Ref)
				removed = append(removed, winnow.User(original))
			}
			if messages = x.sent; x.tooLarge == nil {
				require.LessOrEqual(t, winnow.NewMeter(tr.head, nil).Messages(messages...), tr.Window)
			}
		}
	})
}

func TestFitChangesNothingInItsOwnOutput(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		h := tr.harness()
		h.play(tr.history, func(x exchange) {
			if x.tooLarge != nil {
				return
			}
			again := h.fit(x.sent)
			requireAlike(t, x.sent, again.sent, "the same conversation: %v, then %v", x.report, again.report)
			require.Empty(t, again.report.Repairs)
			if x.report.Decision == winnow.Compacted {
				fresh := tr.harness().fit(x.sent)
				requireAlike(t, x.sent, fresh.sent, "a fresh conversation: %v, then %v", x.report, fresh.report)
			}
		})
	})
}

// renumbered returns a copy in which the texts of messages from..to have other numbers.
func renumbered(messages []winnow.Message, from, to int) []winnow.Message {
	messages = copyOf(messages)
	for _, m := range messages[from:to] {
		for j := range m.Parts {
			m.Parts[j].Text = strings.ReplaceAll(m.Parts[j].Text, "Item ", "Item 9000")
		}
	}
	return messages
}

func TestAnOrphanedResultThatIsEditedLeavesTheRequest(t *testing.T) {
	orphaned := func(text string) msgs {
		return afterTask(buildSteps("s", 14), msgs{winnow.ToolResult("lost", text)}, buildSteps("t", 1))
	}
	eachStrategy(t, func(t *testing.T, s winnow.Compactor) {
		h := newHarness(t, smallWindow, s, onChat, nil)
		require.Equal(t, winnow.Compacted, h.fit(orphaned("The door code is 4471.")).report.Decision)
		require.NotContains(t, textOf(h.fit(orphaned("The door code is hidden.")).sent), "4471")
	})
}

func TestEditsRewindsAndForksAreNeverAnsweredFromStaleState(t *testing.T) {
	eachTrial(t, func(_ *testing.T, tr *trial) {
		h, requests := tr.harness(), gen.Requests(tr.history)
		h.play(tr.history, nil)
		for range 8 {
			at := tr.rng.IntN(len(tr.history))
			history := [][]winnow.Message{
				tr.history, renumbered(tr.history, at, at+1), renumbered(tr.history, at, len(tr.history)),
			}[tr.rng.IntN(3)]
			first := tr.rng.IntN(len(requests))
			for _, n := range requests[first:min(first+3, len(requests))] {
				tr.check(h, h.fit(history[:n]))
			}
		}
	})
}

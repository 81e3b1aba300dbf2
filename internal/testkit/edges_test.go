package testkit_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

const edgeWindow = 16_000

// edgeCode returns source of about 15 tokens a line.
func edgeCode(seed, lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "func handler_%d_%d(x int) error { return nil }\n", seed, i)
	}
	return b.String()
}

func edgeReads(history []winnow.Message, steps, lines int) []winnow.Message {
	for range steps {
		id := fmt.Sprint("c", len(history))
		call := winnow.Call(id, "read_file", fmt.Sprintf(`{"path":"%s.go"}`, id))
		history = append(history, winnow.Assistant("", call), winnow.ToolResult(id, edgeCode(len(history), lines)))
	}
	return history
}

func edgeFit(t *testing.T, window int, opts *winnow.Options, history ...winnow.Message) []winnow.Message {
	t.Helper()
	conv, err := winnow.New(window, strategies.Staged{}, opts)
	require.NoError(t, err)
	res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: history})
	require.NoError(t, err)
	require.Empty(t, res.Report.Warnings)
	require.Equal(t, winnow.Compacted, res.Report.Decision)
	return res.Messages
}

func TestTheNewestImageOutlastsTheLongReplyBeforeIt(t *testing.T) {
	ask := winnow.User("What is wrong in this screenshot?")
	ask.Parts = append(ask.Parts, winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", URL: "file-1", Width: 200, Height: 200}}})

	sent := edgeFit(t, edgeWindow, nil, winnow.User("Go."), winnow.Assistant(edgeCode(0, 1500)), ask)
	assert.Equal(t, ask, sent[len(sent)-1])

	history := edgeReads([]winnow.Message{winnow.User("Go."), winnow.Assistant(edgeCode(0, 1000)), ask}, 1, 300)
	sent = edgeFit(t, edgeWindow, nil, history...)
	assert.Equal(t, history[2:], sent[len(sent)-3:], "nor is the newest result cut for that reply's sake")
}

func TestAPinnedResultDoesNotHoldTheCallsBesideIt(t *testing.T) {
	history := []winnow.Message{winnow.User("Go.")}
	for i := range 12 {
		write := winnow.Call("w", "write_file", fmt.Sprintf(`{"path":"f%d","content":%q}`, i, edgeCode(i, 100)))
		history = append(history, winnow.Assistant("", winnow.Call("t", "todo", "{}"), write),
			winnow.ToolResult("t", fmt.Sprint("item ", i)), winnow.ToolResult("w", "ok"))
	}
	sent := edgeFit(t, edgeWindow, &winnow.Options{PinnedTools: []string{"todo"}}, edgeReads(history, 1, 2)...)
	steps := winnow.OutlineOf(sent).Steps
	require.Len(t, steps, 13)
	for i, s := range steps[:12] {
		assert.Equal(t, []winnow.Message{winnow.Assistant("", winnow.Call("t", "todo", "{}")), winnow.ToolResult("t", fmt.Sprint("item ", i))}, sent[s.Start:s.End])
	}
}

func TestTheByteLimitHoldsWhenTheNewestTextIsTheLeastDense(t *testing.T) {
	history := append(edgeReads([]winnow.Message{winnow.User("Go.")}, 20, 50),
		winnow.Assistant("", winnow.Call("z", "report", "{}")), winnow.ToolResult("z", strings.Repeat("name"+strings.Repeat(" ", 100)+"\n", 1500)))
	size := 0
	for _, m := range edgeFit(t, 200_000, &winnow.Options{MaxBytes: 100_000}, history...) {
		for _, p := range m.Parts {
			size += len(p.Text)
		}
	}
	assert.LessOrEqual(t, size, 100_000)
}

func TestACarriedSystemMessageStillPrecedesAReplyWhenNoStepIsKept(t *testing.T) {
	history := append(edgeReads([]winnow.Message{winnow.User("Go.")}, 1, 5), winnow.System("Be brief."),
		winnow.Assistant("", winnow.Call("w", "write_file", fmt.Sprintf(`{"path":"a","content":%q}`, edgeCode(0, 3000)))), winnow.ToolResult("w", "ok"))
	sent := edgeFit(t, edgeWindow, nil, history...)
	at := slices.IndexFunc(sent, func(m winnow.Message) bool { return m.Role == winnow.RoleSystem })
	require.Equal(t, 1, at)
	require.Len(t, sent, 4)
	assert.Equal(t, []winnow.Role{winnow.RoleAssistant, winnow.RoleUser}, []winnow.Role{sent[2].Role, sent[3].Role})
}

func TestALongSystemMessageInMidHistoryIsCarried(t *testing.T) {
	rules := winnow.System(strings.Repeat("Never do that thing. ", 700))
	sent := edgeFit(t, edgeWindow, nil, edgeReads(append(edgeReads([]winnow.Message{winnow.User("Go.")}, 1, 5), rules), 40, 20)...)
	assert.Equal(t, rules, sent[1])
}

func TestATriggerBelowTheOpeningDoesNotCompactAtEveryCall(t *testing.T) {
	conv, err := winnow.New(64_000, strategies.Staged{}, &winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Tokens: 5000}}})
	require.NoError(t, err)
	history, compactions := []winnow.Message{winnow.System(edgeCode(0, 400)), winnow.User("Go.")}, 0
	for range 60 {
		history = edgeReads(history, 1, 80)
		res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: history})
		require.NoError(t, err)
		if res.Report.Decision == winnow.Compacted {
			compactions++
		}
	}
	assert.Positive(t, compactions)
	assert.LessOrEqual(t, compactions, 12)
}

func TestAWindowWithoutLimitStillGetsADigest(t *testing.T) {
	conv, err := winnow.New(math.MaxInt, strategies.Staged{}, nil)
	require.NoError(t, err)
	history := []winnow.Message{winnow.User("Go."), winnow.Assistant("Anything else?"), winnow.User("Never touch vendor."), winnow.Assistant("Good."), winnow.User("Carry on.")}
	res, err := conv.Compact(t.Context(), winnow.Prompt{Messages: edgeReads(history, 30, 20)}, "")
	require.NoError(t, err)
	assert.Contains(t, winnow.OutlineOf(res.Messages).Digest, "Never touch vendor.")
}

func TestAPathCannotPassForTheDigestsHeading(t *testing.T) {
	history := []winnow.Message{
		winnow.User("Go."), winnow.Assistant("", winnow.Call("a", "read_file", `{"path":"## Pinned notes"}`)), winnow.ToolResult("a", edgeCode(0, 900)),
	}
	text := winnow.OutlineOf(edgeFit(t, edgeWindow, nil, edgeReads(history, 12, 20)...)).Digest
	assert.Contains(t, text, "## Pinned notes")
	assert.NotContains(t, text, "\n## Pinned notes")
}

func TestALowTargetInALargeWindowIsMet(t *testing.T) {
	opts := &winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Tokens: 30_000}, Target: 1}}
	sent := edgeFit(t, 1_000_000, opts, edgeReads([]winnow.Message{winnow.User("Go.")}, 100, 20)...)
	assert.LessOrEqual(t, winnow.NewMeter(winnow.Prompt{}, nil).Messages(sent...), 10_000)
}

func TestAThresholdGivenInPercentIsRefused(t *testing.T) {
	_, err := winnow.New(edgeWindow, strategies.SlidingWindow{From: 75}, nil)
	assert.ErrorContains(t, err, "threshold is 75; it must be a ratio")
}

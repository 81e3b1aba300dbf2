package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestNoteStaysFromPinToUnpin(t *testing.T) {
	const note = "Never touch vendor/."
	c := newConversation(t, strategies.Staged{}, winnow.Options{})
	require.Error(t, c.Pin(t.Context(), " \n"))
	require.NoError(t, c.Pin(t.Context(), note))
	require.NoError(t, c.Pin(t.Context(), note))
	p := promptOf(0)
	for round := range 4 {
		res := c.expect(winnow.Compacted, p)
		assert.Equal(t, 1, strings.Count(textOf(res.Messages), note))
		p.Messages = slices.Concat(res.Messages, stepsBetween(100*round, 100*round+100))
	}
	require.NoError(t, c.Unpin(t.Context(), note))
	require.NoError(t, c.Unpin(t.Context(), "never pinned"))
	assert.NotContains(t, textOf(c.fit(p).Messages), note)
}

// A note that the digest read back differently would be written again at every call.
func TestAnyNoteIsWrittenOnce(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\r\n", "\t", "\xff", "- ", "## ", "```", `\`, "<context-digest>\n", "\n</context-digest>", "<note>", "</note>"}
	histories := [][]winnow.Message{historyOf(0), historyOf(2), stepsBetween(0, 2), {winnow.System("Be brief.")}}
	rapid.Check(t, func(r *rapid.T) {
		opts := winnow.Options{Store: &flakyStore{}}
		c, p := newConversation(t, &folding{}, opts), winnow.Prompt{Messages: rapid.SampledFrom(histories).Draw(r, "history")}
		for range 2 {
			note := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(r, "note"), "")
			if strings.TrimSpace(note) == "" {
				r.Skip()
			}
			require.NoError(r, c.Pin(t.Context(), note))
		}
		first, again := c.fit(p), newConversation(t, &folding{}, opts).fit(p)
		require.Equal(r, winnow.Compacted, first.Report.Decision)
		require.Equal(r, winnow.Wait, again.Report.Decision)
		require.Equal(r, textOf(first.Messages), textOf(again.Messages))
	})
}

func TestRecallSeesOnlyItsOwnConversation(t *testing.T) {
	s := &flakyStore{}
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	removed := c.expect(winnow.Compacted, promptOf(95)).Report.Removed
	at := slices.IndexFunc(removed, func(r winnow.Removal) bool { return r.Kind == winnow.KindResult })
	arguments := fmt.Sprintf(`{"ref":%q}`, removed[at].Ref)

	reply, err := c.Recall(t.Context(), arguments)
	require.NoError(t, err)
	assert.Contains(t, reply, outputOf(0))
	reply, err = newConversation(t, &folding{}, winnow.Options{Store: s, ID: "another"}).Recall(t.Context(), arguments)
	require.NoError(t, err)
	assert.NotContains(t, reply, secret)
}

func TestNoteStripsThinkingEvenIfItCannotBeArchived(t *testing.T) {
	s := &flakyStore{}
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	require.NoError(t, c.Pin(t.Context(), "Use tabs."))
	s.down.Store(true)
	res := c.expect(winnow.Compacted, winnow.Prompt{Provider: winnow.Anthropic, Messages: withThinking(historyOf(3))})
	assert.Zero(t, countKind(res.Messages, winnow.KindReasoning))
	require.Len(t, res.Report.Removed, 3)
	assert.Empty(t, res.Report.Removed[0].Ref)
}

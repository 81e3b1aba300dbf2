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
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
)

var places = strings.Fields("Aarhus Bergen Cadiz Delft Essen Faro Ghent Hull Izmir Jena Kiel Lyon")

// fact is told in the reply of turn 3n, and can be asked for by its place.
func fact(n int) string {
	return fmt.Sprintf("The depot in %s weighs parcels of up to %d kilos.", places[n], 500+n)
}

func question(n int) winnow.Message { return winnow.User("What can they weigh in " + places[n] + "?") }

// toldChat is a chat whose early replies tell the facts.
func toldChat(turns int) []winnow.Message {
	messages := chatOf(turns)
	for n := range places {
		messages[2+6*n] = winnow.Assistant(fact(n) + "\n\n" + outputOf(3*n))
	}
	return messages
}

func recalling(opts winnow.Options) winnow.Options {
	opts.AutoRecall = &winnow.AutoRecall{Tokens: 400}
	return opts
}

func ask(history []winnow.Message, n int) winnow.Prompt {
	return winnow.Prompt{Messages: slices.Concat(history, []winnow.Message{winnow.Assistant("Ask away."), question(n)})}
}

func attachments(messages []winnow.Message) int {
	return strings.Count(textOf(messages), "<recalled-context>")
}

func TestARemovedDetailComesBackWithTheQuestion(t *testing.T) {
	p := ask(toldChat(80), 2)
	off := newConversation(t, &folding{}, winnow.Options{}).fit(p)
	require.NotContains(t, textOf(off.Messages), fact(2))

	res := newConversation(t, &folding{}, recalling(winnow.Options{})).expect(winnow.Compacted, p)
	last := res.Messages[len(res.Messages)-1]
	require.Len(t, last.Parts, 2)
	assert.Equal(t, question(2).Parts[0], last.Parts[0])
	assert.Contains(t, last.Parts[1].Text, fact(2))
	assert.Equal(t, sizeOf(winnow.Prompt{Messages: res.Messages}), res.Report.After)
	assert.True(t, slices.ContainsFunc(res.Report.Recalled, func(p winnow.Passage) bool { return p.Source == "assistant" && p.Step == 7 }), res.Report.Recalled)
	assert.Equal(t, ask(toldChat(80), 2), p)
}

func TestNothingIsAttachedUntilSomethingIsRemovedOrWithoutAQuestion(t *testing.T) {
	c := newConversation(t, &folding{}, recalling(winnow.Options{}))
	assert.Zero(t, attachments(c.expect(winnow.Wait, ask(toldChat(40), 2)).Messages))
	working := append(toldChat(80), stepsBetween(0, 1)...)
	assert.Zero(t, attachments(c.expect(winnow.Compacted, winnow.Prompt{Messages: working}).Messages))
}

func TestAnAttachmentIsTheSameHoweverTheConversationIsCarriedOn(t *testing.T) {
	testkit.Sequential(t)
	type way struct{ feedBack, restart bool }
	play := func(w way) (requests []string) {
		opts := recalling(winnow.Options{Store: &flakyStore{}})
		c, history := newConversation(t, &folding{}, opts), toldChat(80)
		for turn := range 70 {
			if w.restart {
				c = newConversation(t, &folding{}, opts)
			}
			p := ask(history, turn%len(places))
			p.Messages[len(history)] = winnow.Assistant(outputOf(1000 + turn))
			res, retry := c.fit(p), c.fit(p)
			require.Equal(t, textOf(res.Messages), textOf(retry.Messages))
			require.Equal(t, res.Report.Recalled, retry.Report.Recalled)
			if res.Report.Decision == winnow.Compacted {
				require.LessOrEqual(t, attachments(res.Messages), 1, "a compaction drops the earlier ones")
			} else {
				require.True(t, strings.HasPrefix(textOf(res.Messages), requests[turn-1]), "request %d extends the last", turn)
			}
			if requests, history = append(requests, textOf(res.Messages)), p.Messages; w.feedBack {
				history = res.Messages
			}
		}
		refs, err := opts.Store.Refs(t.Context(), chatID)
		require.NoError(t, err)
		for _, ref := range slices.DeleteFunc(refs, func(ref string) bool { return !archive.IsRef(ref) }) {
			text, err := opts.Store.Get(t.Context(), chatID, ref)
			require.NoError(t, err)
			require.NotContains(t, text, "recalled-context", "an attachment is never archived")
		}
		return requests
	}
	want := play(way{})
	require.Greater(t, strings.Count(want[8], "<recalled-context>"), 3)
	for _, w := range []way{{feedBack: true}, {restart: true}, {feedBack: true, restart: true}} {
		assert.True(t, slices.Equal(want, play(w)), "%+v", w)
	}
}

// onlyOnce is a strategy that does nothing once it has folded.
type onlyOnce struct{ folding }

func (s *onlyOnce) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	if winnow.OutlineOf(req.Messages).Digest != "" {
		return winnow.Result{Messages: req.Messages}, nil
	}
	return s.folding.Compact(ctx, req)
}

func TestAttachmentsGoBeforeTheLastResortTakesAStep(t *testing.T) {
	for _, feedBack := range []bool{false, true} {
		c, p := newConversation(t, &onlyOnce{}, recalling(winnow.Options{})), ask(toldChat(80), 2)
		p.Reserve = 1
		sent := c.expect(winnow.Compacted, p)
		require.Equal(t, 1, attachments(sent.Messages))
		if feedBack {
			p.Messages = sent.Messages
		}
		res, err := c.Recover(t.Context(), p, winnow.Rejection{Size: sent.Report.After, Limit: sent.Report.After})
		require.NoError(t, err)
		assert.Zero(t, attachments(res.Messages))
		assert.Len(t, res.Messages, len(sent.Messages))
		assert.False(t, res.Report.LastResort)
	}
}

func TestAFailedSearchIsAWarning(t *testing.T) {
	s := &unreadableStore{}
	c := newConversation(t, &folding{}, recalling(winnow.Options{Store: s}))
	sent := c.expect(winnow.Compacted, ask(toldChat(80), 2)).Messages
	require.Equal(t, 1, attachments(sent), "a whole history needs no archive")
	res := c.fit(ask(sent, 3))
	assert.Equal(t, 1, attachments(res.Messages))
	require.NotEmpty(t, res.Report.Warnings)
	require.ErrorIs(t, res.Report.Warnings[0], errDown)
}

type unreadableStore struct{ flakyStore }

func (*unreadableStore) Get(context.Context, string, string) (string, error) { return "", errDown }

func TestAnAbandonedBranchIsNotRecalled(t *testing.T) {
	c := newConversation(t, &folding{}, recalling(winnow.Options{}))
	c.expect(winnow.Compacted, winnow.Prompt{Messages: toldChat(80)})
	assert.NotContains(t, textOf(c.expect(winnow.Compacted, ask(chatOf(80), 2)).Messages), fact(2))
}

func TestScreenshotsDoNotTakeTheTextWithThem(t *testing.T) {
	c, history := newConversation(t, &folding{}, winnow.Options{Store: store.NewMemory(1 << 20)}), historyOf(80)
	history[3].Parts[0].Media = []winnow.Media{{MIME: "image/png", Data: strings.Repeat("A", 2<<20), Width: 64, Height: 64}}
	res := c.expect(winnow.Compacted, winnow.Prompt{Messages: history})
	require.Len(t, res.Report.Warnings, 1)
	for _, r := range res.Report.Removed {
		assert.Equal(t, r.Kind == winnow.KindMedia, r.Ref == "", r)
	}
	page, err := c.Recall(t.Context(), `{"search":"from step 0000"}`)
	require.NoError(t, err)
	assert.Contains(t, page, "from step 0000")
}

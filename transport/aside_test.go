package transport_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

var (
	title    = chat{model: "gpt-4o-mini", system: "Write a title."}.say("Survey the repository.")
	subagent = chat{model: "gpt-4o", system: "You search for one thing."}.say("Find the parser.")
)

// answer fits a chat for ann, and observes a count that is a fifth above the estimate.
func answer(ctx context.Context, t *testing.T, tr *transport.Transport, c chat) *transport.Call {
	call := fitAs(ctx, t, tr, "ann", c)
	call.Observe(ctx, fmt.Appendf(nil, `{"usage":{"prompt_tokens":%d}}`, len(call.Body)*3/10))
	return call
}

// pinned reports whether a request is sent the note, which is then pinned in its conversation.
func pinned(ctx context.Context, t *testing.T, tr *transport.Transport, c chat) bool {
	return containsNote(answer(ctx, t, tr, c).Body)
}

func TestSideCallsCostTheParentNothing(t *testing.T) {
	sideRun := func(grow func(chat, string) chat) (calls []chat) {
		for c := subagent; len(calls) < 50; c = grow(c, "bravo") {
			calls = append(calls, c)
		}
		return calls
	}
	withTools := newChat()
	withTools.extra = `"tools":[{"type":"function","function":{"name":"read"}}],`
	parent := withTools.turns("alpha", 40)
	ofHistory, brief, fewerTools := parent.say("Write a title."), newChat().say("Is this safe?"), newChat().say("Find the parser.")
	ofHistory.system, ofHistory.model, ofHistory.extra = title.system, title.model, ""
	brief.extra = withTools.extra + `"max_tokens":5,`

	for name, c := range map[string]struct {
		calls   []chat
		restart bool
	}{
		"a title":                         {[]chat{title, title}, false},
		"a title, after a restart":        {[]chat{title}, true},
		"a title for the whole history":   {[]chat{ofHistory}, false},
		"a check with a brief answer":     {[]chat{brief}, false},
		"a sub-agent with fewer tools":    {[]chat{fewerTools, fewerTools.step("bravo")}, false},
		"a sub-agent that compacts":       {sideRun(chat.step), false},
		"a sub-agent that is spoken with": {sideRun(chat.turn), false},
	} {
		var summaries [2]atomic.Int64
		var next [2]*transport.Call
		for i, calls := range [][]chat{nil, c.calls} {
			opts, ctx := counting(&summaries[i]), transport.WithID(t.Context(), "one")
			opts.Conversation.Store = new(store.Memory)
			tr := newTransport(t, opts)
			require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
			answer(ctx, t, tr, parent)
			before := status(t, tr, "ann", "one")
			if c.restart {
				tr = newTransport(t, opts)
			}
			for _, call := range calls {
				require.False(t, pinned(ctx, t, tr, call), name)
			}
			assert.Equal(t, before, status(t, tr, "ann", "one"), name)
			next[i] = answer(ctx, t, tr, parent.turn("alpha"))
		}
		assert.Equal(t, string(next[0].Body), string(next[1].Body), name)
		assert.Equal(t, next[0].Event.Report, next[1].Event.Report, name)
	}
}

func TestANewHistoryBecomesTheConversation(t *testing.T) {
	parent := newChat().turns("alpha", 3)
	dated, reworded := parent, parent.turn("alpha")
	dated.system, reworded.system = "10:45 "+parent.system, "You plan, and change nothing."
	for name, c := range map[string]chat{
		"a new history":               chat{model: "gpt-4o", system: parent.system}.say("Something else."),
		"a new history at a new time": chat{model: "other", system: dated.system}.say("Something else."),
		"an edited first message":     parent.rewrite(0, func(string) string { return "Survey the tests." }),
		"a rewind":                    newChat(),
		"a new system prompt":         reworded,
	} {
		tr, ctx := newTransport(t, transport.Options{Window: window}), transport.WithID(t.Context(), "one")
		require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
		answer(ctx, t, tr, parent)
		assert.True(t, pinned(ctx, t, tr, c), name)
	}
}

func TestANewHistoryInANewRoleTakesOverWhenItGoesOn(t *testing.T) {
	parent := newChat().turns("alpha", 3)
	for name, c := range map[string]struct {
		before  chat
		pause   time.Duration
		newTurn bool
		next    chat
	}{
		"in the user's next turn":      {parent, 0, true, subagent.turn("bravo")},
		"after a silence":              {parent, 20 * time.Minute, false, subagent.turn("bravo")},
		"with tools, after a silence":  {parent, 20 * time.Minute, true, subagent.step("bravo")},
		"from a title that came first": {title, 0, false, subagent.step("bravo")},
	} {
		synctest.Test(t, func(t *testing.T) {
			tr, ctx := newTransport(t, transport.Options{Window: window}), transport.WithID(t.Context(), "one")
			turn := func() context.Context {
				if c.newTurn {
					return transport.WithID(t.Context(), "one")
				}
				return ctx
			}
			require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
			answer(ctx, t, tr, c.before)
			time.Sleep(c.pause)
			assert.False(t, pinned(turn(), t, tr, subagent), name)
			assert.True(t, pinned(turn(), t, tr, c.next), name)
			assert.True(t, pinned(turn(), t, tr, c.before.turn("alpha")), "%s: the old history may come back", name)
		})
	}
}

func TestATitleThatComesFirstDoesNotDisplaceALongConversation(t *testing.T) {
	tr, ctx := newTransport(t, transport.Options{Window: window}), transport.WithID(t.Context(), "one")
	require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
	answer(ctx, t, tr, title.rewrite(0, func(string) string { return "A survey." }))
	assert.True(t, pinned(ctx, t, tr, newChat().turns("alpha", 3)))
}

func TestAConversationNeedsNoIDToNameTheRecallTool(t *testing.T) {
	tool := winnow.RecallTool()
	offer := fmt.Sprintf(`"tools":[{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}}],`, tool.Name, tool.Description, tool.Schema)
	parent, child := newChat().steps("alpha", 40), subagent.steps("bravo", 40)
	parent.extra, child.extra = offer, offer
	tr, ctx := newTransport(t, transport.Options{Window: window}), transport.WithID(t.Context(), "one")

	named, unnamed, side := fitAs(ctx, t, tr, "ann", parent), fitAs(t.Context(), t, tr, "ann", parent), fitAs(ctx, t, tr, "ann", child)
	for _, call := range []*transport.Call{named, unnamed, side} {
		assert.Equal(t, winnow.Compacted, call.Event.Report.Decision)
		assert.Contains(t, string(call.Body), offer)
		assert.Greater(t, strings.Count(string(call.Body), tool.Name), strings.Count(offer, tool.Name))
	}
	assert.InDelta(t, named.Event.Report.Before, unnamed.Event.Report.Before, 2)
}

func containsNote(body []byte) bool { return strings.Contains(string(body), note) }

package transport_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

func TestARetryOrANewDateStaysInItsConversation(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	c, sent := r.grow(t.Context(), newChat(), "alpha", 2)
	assert.Equal(t, sent, r.send(t.Context(), c))
	assert.NotEqual(t, winnow.Compacted, r.report().Decision)

	was := c.system
	c.system += " It is Tuesday."
	assert.True(t, extends(r.send(t.Context(), c.step("alpha")), strings.Replace(sent, was, c.system, 1)))
}

func TestForksKeepTheirCacheAndTheirText(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	parent, shared := r.grow(t.Context(), newChat(), "parent", 2)

	// Each fork compacts more often than a conversation keeps checkpoints.
	words := []string{"alpha", "bravo", "charlie", "delta", "echo"}
	forks, sent := map[string]chat{}, map[string]string{}
	for _, word := range words {
		fork := parent.say("Look into " + word + ".")
		assert.True(t, extends(r.send(t.Context(), fork), shared), word)
		forks[word], sent[word] = r.grow(t.Context(), fork, word, 4)
	}
	for _, word := range words {
		next := r.send(t.Context(), forks[word].say("Go on."))
		assert.True(t, extends(next, sent[word]), word)
		for _, other := range words {
			assert.Equal(t, other == word, strings.Contains(next, other), "%s in %s", other, word)
		}
	}
	assert.True(t, extends(r.send(t.Context(), parent.say("Go on.")), shared))
}

func TestInterleavingChangesNoRequest(t *testing.T) {
	words := []string{"alpha", "bravo", "charlie"}
	together := newRig(t, transport.Options{}, nil)
	alone, chats := map[string]*rig{}, map[string]chat{}
	for _, word := range words {
		alone[word], chats[word] = newRig(t, transport.Options{}, nil), newChat()
	}
	for step := range 60 {
		for _, word := range words {
			c := chats[word]
			require.Equal(t, alone[word].send(t.Context(), c), together.send(t.Context(), c), "step %d of %s", step, word)
			if chats[word] = c.step(word); step < 20 {
				chats[word] = c.step("common")
			}
		}
	}
}

// pin pins a note in the conversation that ctx has been used for.
func (r *rig) pin(ctx context.Context, note string) {
	conversation, err := r.Conversation(ctx)
	require.NoError(r.t, err)
	require.NoError(r.t, conversation.Pin(ctx, note))
}

func TestOneIDIsKeptApartByCredentialsAndHost(t *testing.T) {
	c := newChat().step("alpha")
	opts := transport.Options{Conversation: winnow.Options{Store: new(store.Memory)}}
	r := newRig(t, opts, nil)
	pinned := func(query string, header ...string) bool {
		r.do(r.request(transport.WithID(t.Context(), "one"), chatPath+query, c.body(), header...))
		return strings.Contains(r.last().body, "A private note.")
	}
	ctx := transport.WithID(t.Context(), "one")
	r.do(r.request(ctx, chatPath+"?key=k", c.body(), "Authorization", "a"))
	r.pin(ctx, "A private note.")

	assert.True(t, pinned("?key=k&alt=sse", "Authorization", "a", "Idempotency-Key", "1", "X-Portkey-Trace-Id", "2", "Cookie", "lb=3"))
	assert.False(t, pinned("?key=k"))
	assert.False(t, pinned("?key=k", "Authorization", "b"))
	assert.False(t, pinned("?key=j", "Authorization", "a"))
	for _, name := range []string{"X-Api-Key", "Api-Key", "X-Goog-Api-Key", "OpenAI-Project", "Cf-Aig-Authorization", "X-Portkey-Virtual-Key"} {
		assert.False(t, pinned("?key=k", "Authorization", "a", name, "x"), name)
	}
	r.restart(opts)
	assert.True(t, pinned("?key=k", "Authorization", "a"), "it resumes from the store")
	r = newRig(t, opts, nil)
	assert.False(t, pinned("?key=k", "Authorization", "a"), "another host")
}

func TestCallerOutlastsARotatingToken(t *testing.T) {
	r := newRig(t, transport.Options{Caller: func(req *http.Request) string { return req.Header.Get("User") }}, nil)
	c, ctx := newChat().step("alpha"), transport.WithID(t.Context(), "one")
	r.send(ctx, c, "User", "ann", "Authorization", "first")
	r.pin(ctx, "A private note.")
	assert.Contains(t, r.send(ctx, c, "User", "ann", "Authorization", "second"), "A private note.")
	assert.NotContains(t, r.send(ctx, c, "User", "bob", "Authorization", "second"), "A private note.")
	assert.NotContains(t, r.send(ctx, c, "Authorization", "second"), "A private note.")
}

func TestRecallReachesOnlyItsOwnArchive(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	parent := transport.WithID(t.Context(), "parent")
	_, err := r.Conversation(parent)
	require.ErrorIs(t, err, transport.ErrNoConversation)

	child, nameless := transport.WithID(parent, "child"), transport.WithID(parent, "")
	r.grow(parent, newChat(), "alpha", 2)
	r.grow(child, newChat(), "bravo", 2)
	r.grow(nameless, newChat(), "charlie", 2)
	for own, ctx := range map[string]context.Context{"alpha": parent, "bravo": child} {
		conversation, err := r.Conversation(ctx)
		require.NoError(t, err)
		page, err := conversation.Recall(ctx, `{"search":"no more than that"}`)
		require.NoError(t, err)
		for _, word := range []string{"alpha", "bravo", "charlie"} {
			assert.Equal(t, word == own, strings.Contains(page, word), "%s in %s", word, page)
		}
	}
	for _, ctx := range []context.Context{t.Context(), nameless, transport.WithID(t.Context(), "parent")} {
		_, err = r.Conversation(ctx)
		assert.ErrorIs(t, err, transport.ErrNoConversation)
	}
}

func TestAChangeOfModelChangesTheWindow(t *testing.T) {
	r := newRig(t, transport.Options{Window: window, WindowFor: func(model string) int { return map[string]int{"large": 100_000}[model] }}, nil)
	for _, ctx := range []context.Context{t.Context(), transport.WithID(t.Context(), "one")} {
		c := newChat().steps("alpha", 40)
		c.model = "large"
		assert.Equal(t, string(c.body()), r.send(ctx, c))
		c.model = "small"
		r.send(ctx, c)
		assert.Equal(t, window, r.report().Window)
		assert.Less(t, r.report().After, window)

		c.model = "large"
		assert.Equal(t, string(c.body()), r.send(ctx, c), "the full history returns")
		assert.Equal(t, 100_000, r.report().Window)
	}
}

func TestReplicasShareAStore(t *testing.T) {
	opts := transport.Options{Window: window, Conversation: winnow.Options{Store: new(store.Memory)}}
	body := newChat().steps("alpha", 40).body()
	var calls [2]*transport.Call
	var group sync.WaitGroup
	for i := range calls {
		replica, err := transport.New(opts)
		require.NoError(t, err)
		defer replica.Close()
		group.Go(func() { calls[i], _ = replica.Fit(transport.WithID(t.Context(), "one"), transport.Request{Body: body}) })
	}
	group.Wait()
	assert.Equal(t, transport.Fitted, calls[0].Event.Kind)
	assert.Equal(t, calls[0].Body, calls[1].Body)
}

package transport_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

// under sends a chat with the id "one" and a token, and reports whether it was sent the note.
func (r *rig) under(token string, c chat) bool {
	return strings.Contains(r.send(transport.WithID(r.t.Context(), "one"), c, "Authorization", token), note)
}

// begin is under for a conversation's first request, after which it pins the note.
func (r *rig) begin(token string, c chat) context.Context {
	ctx := transport.WithID(r.t.Context(), "one")
	r.send(ctx, c, "Authorization", token)
	r.pin(ctx, note)
	return ctx
}

func (r *rig) lastCaller() string {
	events := r.eventsOf()
	return events[len(events)-1].Caller
}

func TestAConversationOutlastsItsToken(t *testing.T) {
	for name, between := range map[string]func(r *rig, opts transport.Options, token string){
		"at once":           func(*rig, transport.Options, string) {},
		"after a restart":   func(r *rig, opts transport.Options, _ string) { r.restart(opts) },
		"after a title":     func(r *rig, _ transport.Options, token string) { r.under(token, title) },
		"after a sub-agent": func(r *rig, _ transport.Options, token string) { r.under(token, subagent.steps("bravo", 30)) },
	} {
		t.Run(name, func(t *testing.T) {
			saved := new(watched)
			opts := transport.Options{Conversation: winnow.Options{Store: saved}}
			r, c := newRig(t, opts, nil), newChat().steps("alpha", 30)
			r.begin("token", c)
			r.under("token", c)
			for n := range 10 {
				token, sent := fmt.Sprint("token ", n), r.last().body
				between(r, opts, token)
				if n%2 == 1 { // The others are retries, as after status 401.
					c = c.say(token).with(message("assistant", "Noted.")).say("Go on.")
				}
				require.True(t, r.under(token, c))
				assert.True(t, extends(r.last().body, sent))
			}
			assert.Len(t, saved.withTexts(), 1)
			assert.False(t, r.under("token 9", title), "a side call is still known for one")

			r.restart(opts)
			ids, err := r.List(t.Context(), r.lastCaller())
			require.NoError(t, err)
			assert.Equal(t, []string{"one"}, ids)
			require.NoError(t, r.Delete(t.Context(), r.lastCaller(), "one"))
			assert.Empty(t, saved.withTexts())
		})
	}
}

func TestATokenMayBeRefreshedAtAnyTurnWhateverTheHabit(t *testing.T) {
	for name, habit := range habits {
		r, c := newRig(t, transport.Options{}, nil), newChat().turns("alpha", 5)
		r.begin("token", habit(c, 0))
		c = c.turn("alpha")
		r.under("token", habit(c, 1))
		for n := range 4 {
			c = c.turn("alpha")
			assert.True(t, r.under(fmt.Sprint("token ", n), habit(c, n+2)), name)
		}
	}
	r := newRig(t, transport.Options{}, nil)
	r.begin("first", newChat())
	assert.True(t, r.under("second", newChat().turn("alpha")), "after the first request")
}

func TestTheSameIDUnderAnotherKeyWithAnotherHistoryIsAnotherConversation(t *testing.T) {
	long := newChat().turns("alpha", 20)
	for name, c := range map[string]struct{ ann, bob chat }{
		"the same greeting":     {newChat(), newChat()},
		"a longer history":      {newChat(), newChat().turns("bravo", 3)},
		"other turns":           {long, newChat().turns("bravo", 21)},
		"another first message": {long, long.rewrite(0, strings.ToUpper).turn("alpha")},
		"another last message":  {long, long.rewrite(-1, strings.ToUpper)},
		"the same first half":   {long, newChat().turns("alpha", 10).turns("bravo", 11)},
	} {
		r := newRig(t, transport.Options{}, nil)
		r.begin("ann", c.ann)
		assert.False(t, r.under("bob", c.bob), name)
		assert.False(t, r.under("bob", c.bob.turn("bravo")), name)
		assert.False(t, r.under("bob's next", c.bob.turns("bravo", 2)), name)
		assert.True(t, r.under("ann's next", c.ann.turn("charlie")), name)
	}
}

func TestCannedTurnsAreNoProofOfAConversation(t *testing.T) {
	r, canned := newRig(t, transport.Options{}, nil), newChat().turns("canned", 10).with(message("assistant", "Go on."))
	r.begin("ann", canned.say("I am Ann."))
	r.under("ann", canned.say("I am Ann.").turn("alpha"))
	assert.False(t, r.under("bob", canned.say("I am Bob.")))
	assert.False(t, r.under("bob's next", canned.say("I am Bob.").turn("bravo")))
}

func TestARefreshMayComeWithAnEdit(t *testing.T) {
	c := newChat().turns("alpha", 30)
	without := func(from, to int) chat {
		edited := c
		edited.messages = slices.Concat(c.messages[:from], c.messages[to:])
		return edited
	}
	for name, next := range map[string]chat{
		"an exchange is deleted":    without(5, 7).turn("alpha"),
		"the oldest are dropped":    without(0, 10).turn("alpha"),
		"an old message is changed": c.rewrite(2, strings.ToUpper).turn("alpha"),
		"it is back at its start":   newChat().turns("alpha", 28),
		"a turn is rewound":         without(len(c.messages)-3, len(c.messages)).say("Something else."),
	} {
		saved := new(watched)
		r := newRig(t, transport.Options{Conversation: winnow.Options{Store: saved}}, nil)
		r.begin("first", newChat().turns("alpha", 28))
		r.under("first", c)
		assert.True(t, r.under("second", next), name)
		require.NoError(t, r.Delete(t.Context(), r.lastCaller(), "one"))
		assert.Empty(t, saved.withTexts(), name)
	}
}

func TestManyCallersWithOneIDEachKeepTheirOwn(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	of := func(user int) chat { return chat{model: "gpt-4o"}.say(fmt.Sprint("I am ", user)).turn("alpha") }
	for user := range 50 {
		r.pin(r.begin(fmt.Sprint(user), of(user)), fmt.Sprintf("Note %d.", user))
	}
	for user := range 50 {
		r.under(fmt.Sprint(user, " again"), of(user).turn("alpha"))
		assert.Contains(t, r.last().body, fmt.Sprintf("Note %d.", user))
	}
}

func TestADirectoryThatCannotBeReadFailsNoRequest(t *testing.T) {
	for directory, replaced := range map[string]bool{"{": true, `{"winnow_directory":2,"entries":7}`: false} {
		saved := new(watched)
		require.NoError(t, saved.Swap(t.Context(), "credentials@one", nil, []byte(directory)))
		r, c := newRig(t, transport.Options{Conversation: winnow.Options{Store: saved}}, nil), newChat().steps("alpha", 30)
		r.begin("token", c)
		assert.True(t, r.under("token", c))
		assert.Empty(t, r.report().Warnings)
		now, _ := saved.Load(t.Context(), "credentials@one")
		assert.Equal(t, replaced, string(now) != directory)
	}
}

func TestARefreshDuringAnOutageIsMadeGoodAfterIt(t *testing.T) {
	saved := new(watched)
	r, c := newRig(t, transport.Options{Conversation: winnow.Options{Store: saved}}, nil), newChat().steps("alpha", 30)
	r.begin("first", c)
	saved.down.Store(true)
	r.under("second", c.step("alpha"))
	assert.ErrorContains(t, errors.Join(r.report().Warnings...), "missing from this request")
	saved.down.Store(false)
	assert.True(t, r.under("second", c.steps("alpha", 2)))
}

func TestPinsAndSettingsOutlastEviction(t *testing.T) {
	r, c := newRig(t, transport.Options{MaxConversations: 2}, nil), newChat().steps("alpha", 30)
	conversation, err := r.Conversation(r.begin("first", c))
	require.NoError(t, err)
	conversation.Command(t.Context(), "target 30")
	for i := range 5 {
		r.send(transport.WithID(t.Context(), fmt.Sprint(i)), newChat(), "Authorization", "other")
	}
	runtime.GC()
	ids, err := r.List(t.Context(), r.lastCaller())
	require.NoError(t, err)
	assert.Equal(t, []string{"3", "4"}, ids, "nothing is kept of the others")
	assert.True(t, r.under("second", c.step("alpha")))
	assert.Equal(t, 30, status(t, r.Transport, r.lastCaller(), "one").Policy.Target)

	synctest.Test(t, func(t *testing.T) {
		tr := newTransport(t, transport.Options{Window: window})
		kept := open(t, tr, "ann", "one")
		time.Sleep(2 * time.Hour)
		require.NoError(t, kept.Pin(t.Context(), note))
		time.Sleep(2 * time.Hour)
		assert.Zero(t, tr.Held().Sessions)
		assert.True(t, pinned(transport.WithID(t.Context(), "one"), t, tr, c))
	})
}

func TestNothingIsWrittenForATurnThatGoesOnAfterADeletion(t *testing.T) {
	parent, child := newChat().steps("alpha", 30), subagent.steps("bravo", 30)
	for name, next := range map[string]func(r *rig, opts transport.Options){
		"a retry":           func(r *rig, _ transport.Options) { r.under("first", parent) },
		"the next step":     func(r *rig, _ transport.Options) { r.under("second", parent.step("alpha")) },
		"under a new token": func(r *rig, _ transport.Options) { r.under("third", parent.step("alpha")) },
		"its sub-agent":     func(r *rig, _ transport.Options) { r.under("second", child.step("bravo")) },
		"in another process": func(r *rig, opts transport.Options) {
			r.restart(opts)
			r.under("second", parent.step("alpha"))
		},
	} {
		saved := new(watched)
		opts := transport.Options{Conversation: winnow.Options{Store: saved}}
		r := newRig(t, opts, nil)
		r.begin("first", parent)
		r.under("second", parent)
		r.under("second", child)
		for range 2 {
			require.NoError(t, r.Delete(t.Context(), r.lastCaller(), "one"))
		}
		runtime.GC()

		saved.beforeWrite.Store(new(func() { t.Errorf("%s: something was written", name) }))
		for range 2 {
			next(r, opts)
			assert.NotContains(t, r.last().body, note, name)
			assert.Less(t, r.report().After, window, name)
		}
		saved.beforeWrite.Store(nil)
		r.begin("second", newChat().steps("charlie", 30))
		assert.True(t, r.under("second", newChat().steps("charlie", 31)), "%s: a new history is a new conversation", name)
	}
}

func TestADeletionByAnotherReplicaIsFinal(t *testing.T) {
	saved := new(watched)
	opts := transport.Options{Window: window, Conversation: winnow.Options{Store: saved}}
	serving, deleting := newTransport(t, opts), newTransport(t, opts)
	ctx, c := transport.WithID(t.Context(), "one"), newChat().steps("alpha", 30)
	require.NoError(t, open(t, serving, "ann", "one").Pin(ctx, note))
	call := fitAs(ctx, t, serving, "ann", c)
	require.NoError(t, deleting.Delete(ctx, "ann", "one"))

	call.Observe(ctx, []byte(usage))
	assert.True(t, call.Recover(ctx, 400, []byte(overflow)))
	assert.False(t, pinned(ctx, t, serving, c.steps("alpha", 30)))
	assert.Empty(t, saved.held())

	require.NoError(t, open(t, deleting, "ann", "one").Pin(ctx, note))
	assert.True(t, pinned(ctx, t, serving, newChat().turn("bravo")))
}

func TestAChatMayStartAsTheDeletedOneDid(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	r.begin("token", newChat())
	require.NoError(t, r.Delete(t.Context(), r.lastCaller(), "one"))
	r.begin("token", newChat())
	assert.True(t, r.under("token", newChat().turn("alpha")))
	assert.Empty(t, r.report().Warnings)
}

func TestADeletionLeavesNothingInMemoryForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTransport(t, transport.Options{Window: window, Base: roundTripper(func(req *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: req.Body}, nil
		})})
		r := &rig{Transport: tr, t: t, url: "http://provider.test"}
		for _, token := range []string{"first", "second"} {
			r.echo("one", newChat().steps("alpha", 30), "Authorization", token)
		}
		require.NoError(t, tr.Delete(t.Context(), tr.CallerOf(r.request(t.Context(), chatPath, nil, "Authorization", "second")), "one"))
		require.Positive(t, tr.Held().Stored)
		time.Sleep(2 * time.Hour)
		assert.Zero(t, tr.Held())
	})
}

package transport_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

func TestWithNoCallerANameThatReachesNothingIsAnError(t *testing.T) {
	saved := new(watched)
	r, c := newRig(t, transport.Options{Conversation: winnow.Options{Store: saved}}, nil), newChat().steps("alpha", 30)
	caller := r.CallerOf(r.request(t.Context(), chatPath, nil, "Authorization", "token"))
	require.NoError(t, open(t, r.Transport, caller, "one").Pin(t.Context(), note))
	assert.True(t, r.under("token", c))
	assert.Equal(t, caller, r.lastCaller())

	_, err := r.Open(t.Context(), "ann", "one")
	assert.ErrorIs(t, err, transport.ErrNoConversation)
	_, err = r.List(t.Context(), "ann")
	assert.ErrorIs(t, err, transport.ErrNoConversation)
	assert.ErrorIs(t, r.Delete(t.Context(), "ann", "one"), transport.ErrNoConversation)
	assert.ErrorIs(t, r.DeleteAll(t.Context(), "ann"), transport.ErrNoConversation)
	assert.ErrorIs(t, r.Delete(t.Context(), caller, "two"), transport.ErrNoConversation)
	require.Len(t, saved.withTexts(), 1)

	fitAs(transport.WithID(t.Context(), "one"), t, r.Transport, "ann", c)
	assert.NoError(t, r.Delete(t.Context(), "ann", "one"), "Fit has been given that name")
	assert.NoError(t, r.Delete(t.Context(), caller, "one"))
	assert.Empty(t, saved.withTexts())
}

func TestACallersConversationsAreListedAndDeleted(t *testing.T) {
	folder, err := store.NewFolder(t.TempDir())
	require.NoError(t, err)
	for name, saved := range map[string]winnow.Store{"no store": nil, "memory": new(store.Memory), "folder": folder} {
		opts := transport.Options{Caller: byUser, Conversation: winnow.Options{Store: saved}}
		r, c := newRig(t, opts, nil), newChat().steps("alpha", 30)
		list := func(caller string) []string {
			ids, err := r.List(t.Context(), caller)
			require.NoError(t, err)
			return ids
		}
		for _, id := range []string{"", "b/#@", "a", "gone"} {
			r.send(transport.WithID(t.Context(), id), c, "User", "ann")
		}
		r.send(transport.WithID(t.Context(), "a"), c, "User", "anna")
		require.NoError(t, open(t, r.Transport, "ann", "pinned").Pin(t.Context(), note))
		require.NoError(t, r.Delete(t.Context(), "ann", "gone"))
		open(t, r.Transport, "ann", "only opened")
		if saved == winnow.Store(folder) {
			r.restart(opts)
		}
		assert.Equal(t, []string{"a", "b/#@", "pinned"}, list("ann"), name)

		require.NoError(t, r.DeleteAll(t.Context(), "ann"))
		assert.Empty(t, list("ann"), name)
		assert.Zero(t, r.Held().Archived, name)
		assert.Equal(t, []string{"a"}, list("anna"), name)
		assert.NotContains(t, r.send(transport.WithID(t.Context(), "pinned"), newChat(), "User", "ann"), note)
	}
}

func TestWhatEarlierReleasesStoredIsListedAndDeleted(t *testing.T) {
	for which, want := range map[string][]string{"first": {"as a body", "by name"}, "second": {"by name", "own"}} {
		for _, listed := range []bool{true, false} {
			r, _, saved, _ := release(t, which)
			if which == "first" {
				r.echo("", newChat(), "User", "bob") // This shows the host, which is in that release's keys.
			}
			if listed {
				ids, err := r.List(t.Context(), "ann")
				require.NoError(t, err)
				assert.Equal(t, want, ids)
			}
			require.NoError(t, r.DeleteAll(t.Context(), "ann"))
			assert.Len(t, saved.withTexts(), 1, "only the one that is known by its key is left")
		}
	}
}

func TestTotals(t *testing.T) {
	r := newRig(t, transport.Options{}, refuseOver(longest, http.StatusBadRequest, overflow))
	roomy, c, sent := newRig(t, transport.Options{Window: 100_000}, nil), newChat(), 0
	for range 30 {
		c = c.step("alpha")
		r.send(t.Context(), c)
		roomy.send(t.Context(), c)
		sent += r.report().After
	}
	r.do(r.request(t.Context(), chatPath, []byte("{")))

	whole, got := roomy.Totals(), r.Totals()
	assert.Equal(t, transport.Totals{Requests: 30, TokensBefore: whole.TokensAfter, TokensAfter: whole.TokensAfter}, whole)
	assert.Positive(t, got.Compactions)
	assert.Equal(t, transport.Totals{
		Requests: 31, Passed: 1, Compactions: got.Compactions, TokensBefore: whole.TokensBefore, TokensAfter: int64(sent),
	}, got)
}

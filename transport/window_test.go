package transport_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

// longest is the length in bytes of the longest body that the provider of these tests accepts.
const longest = 5 * window

var namedLimit = fmt.Sprintf(`{"error":{"message":"This model's maximum context length is %d tokens.","code":"context_length_exceeded"}}`, window)

// unlisted returns a chat with a model that is not in the table.
func unlisted() chat {
	c := newChat()
	c.model += "-unlisted"
	return c
}

func TestAWindowIsLearntFromARefusal(t *testing.T) {
	for name, opts := range map[string]transport.Options{"no window": {Window: -1}, "none for the model": {WindowFor: func(string) int { return 0 }}} {
		for _, id := range []string{"", "named"} {
			for _, refusal := range []string{namedLimit, overflow} {
				r := newRig(t, opts, refuseOver(longest, http.StatusBadRequest, refusal))
				c, unchanged := unlisted(), 0
				for range 50 {
					c = c.step("alpha")
					status, _ := r.do(r.request(transport.WithID(t.Context(), id), chatPath, c.body()))
					require.Equal(t, http.StatusOK, status, name)
					if r.last().body == string(c.body()) {
						unchanged++
					}
				}
				assert.Len(t, r.eventsOf(transport.Recovered), 1, name)
				require.Len(t, r.eventsOf(transport.Passed), unchanged+1, name)
				assert.ErrorContains(t, r.eventsOf(transport.Passed)[0].Err, `no window is known for the model "gpt-4o-unlisted"`)
				assert.Len(t, r.eventsOf(transport.Fitted), 50-unchanged-1, name)
				assert.Equal(t, refusal == namedLimit, r.report().Window == window, name)
			}
		}
	}
}

func TestALearntWindowOutlivesARestartAndIsOneModels(t *testing.T) {
	opts := transport.Options{Window: -1, Caller: byUser, Conversation: winnow.Options{Store: new(store.Memory)}}
	r, c := newRig(t, opts, refuseOver(longest, http.StatusBadRequest, namedLimit)), unlisted().steps("alpha", 40)
	ctx := transport.WithID(t.Context(), "one")
	mended := r.send(ctx, c, "User", "ann")

	r.restart(opts)
	assert.Equal(t, window, status(t, r.Transport, "ann", "one").Learnt.Window)
	assert.Equal(t, mended, r.send(ctx, c, "User", "ann"))
	assert.Len(t, r.requests(), 3)

	c.model = "another"
	call := fitAs(ctx, t, r.Transport, "ann", c)
	assert.Equal(t, transport.Passed, call.Event.Kind)
	assert.Equal(t, c.body(), call.Body)
	assert.True(t, call.Recover(ctx, http.StatusBadRequest, []byte(namedLimit)))
}

func TestAWindowIsLearntFromARefusalInsideAStream(t *testing.T) {
	r := newRig(t, transport.Options{Window: -1}, refuseOver(longest, http.StatusOK, "data: "+namedLimit+"\n\n"))
	c := unlisted().steps("alpha", 40)
	assert.Equal(t, string(c.body()), r.send(t.Context(), c))
	assert.Less(t, len(r.send(t.Context(), c)), longest)
}

func TestAWindowCanBeSetForOneConversation(t *testing.T) {
	tr := newTransport(t, transport.Options{})
	require.NoError(t, open(t, tr, "ann", "one").Configure(t.Context(), func(p *winnow.Policy) { p.Window = window }))
	call := fitAs(transport.WithID(t.Context(), "one"), t, tr, "ann", unlisted().steps("alpha", 40))
	assert.Equal(t, winnow.Compacted, call.Event.Report.Decision)
}

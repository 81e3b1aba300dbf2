package transport_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/transport"
)

func TestAutomaticRecallReadsItsOwnHistoryAndNoForks(t *testing.T) {
	const question = "Which berth does the ferry use?"
	// fact hides a sentence in the middle of a long reply, where no digest keeps it.
	fact := func(c chat, berth string) chat {
		filler := strings.Repeat("There is little to say of the weather today. ", 30)
		return c.with(message("assistant", filler+"The ferry will use berth "+berth+" all week. "+filler)).say("Go on.")
	}
	for _, ids := range [][2]string{{"", ""}, {"one", "two"}} {
		r := newRig(t, transport.Options{}, nil)
		parent, _ := r.grow(transport.WithID(t.Context(), ids[0]), newChat(), "parent", 1)
		berths, forks := []string{"quince", "medlar"}, make([]chat, 2)
		for i, berth := range berths {
			var sent string
			forks[i], sent = r.grow(transport.WithID(t.Context(), ids[i]), fact(parent, berth).turns("alpha", 30), "alpha", 1)
			require.NotContains(t, sent, berth)
		}
		for i, berth := range berths {
			ctx, asked := transport.WithID(t.Context(), ids[i]), forks[i].with(message("assistant", "Done.")).say(question)
			sent := r.send(ctx, asked)
			assert.NotEmpty(t, r.report().Recalled)
			assert.Contains(t, sent, berth)
			assert.NotContains(t, sent, berths[1-i])
			assert.True(t, extends(r.send(ctx, asked.step("alpha")), sent), "the passage stays with its message")
		}
	}
}

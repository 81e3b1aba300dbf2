package transport_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

// crowd sends enough unnamed conversations to fill a transport of a few megabytes.
func crowd(t *testing.T, tr *transport.Transport) {
	for i := range 25 {
		fit(t.Context(), t, tr, newChat().steps(fmt.Sprint("word", i), 40))
	}
}

func TestNeighboursLeaveANamedConversationItsPinsAndItsArchive(t *testing.T) {
	for name, opts := range map[string]transport.Options{"bytes": {MaxBytes: 1 << 20}, "conversations": {MaxConversations: 4}} {
		opts.Window = window
		tr, ctx, c := newTransport(t, opts), transport.WithID(t.Context(), "one"), newChat().steps("alpha", 40)
		require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
		first := fitAs(ctx, t, tr, "ann", c)
		crowd(t, tr)
		assert.Equal(t, first.Body, fitAs(ctx, t, tr, "ann", c).Body, name)
		require.NotEmpty(t, first.Event.Report.Removed)
		for _, removed := range first.Event.Report.Removed {
			page, err := open(t, tr, "ann", "one").Recall(ctx, fmt.Sprintf(`{"ref":%q}`, removed.Ref))
			require.NoError(t, err)
			assert.Contains(t, page, "alpha", name)
		}
	}
}

func TestIdleNamedConversationsLeaveRoomForTheOthers(t *testing.T) {
	tr, c := newTransport(t, transport.Options{Window: window, MaxConversations: 4}), newChat().steps("alpha", 40)
	for round := range 3 {
		for i := range 10 {
			fit(transport.WithID(t.Context(), fmt.Sprint(round, i)), t, tr, newChat())
		}
		assert.Equal(t, round == 0, fit(t.Context(), t, tr, c) == winnow.Compacted)
		assert.Equal(t, 4, tr.Held().Sessions)
	}
}

func TestOneHugeConversationEvictsNoOther(t *testing.T) {
	tr := newTransport(t, transport.Options{Window: 1_000_000, MaxBytes: 1 << 20})
	fit(t.Context(), t, tr, newChat().step("alpha"))
	before := tr.Held()
	fit(t.Context(), t, tr, newChat().steps("bravo", 100))
	assert.Equal(t, before.CacheBytes, tr.Held().CacheBytes)

	before = tr.Held()
	require.NoError(t, open(t, tr, "ann", "one").Pin(t.Context(), strings.Repeat(note, 30_000)))
	require.NoError(t, open(t, tr, "ann", "one").Pin(t.Context(), note))
	before.Stored = 1 // The notes stay, outside the bounds.
	assert.Equal(t, before, tr.Held())
}

func TestACompactionOutlivesTheArchive(t *testing.T) {
	tr := newTransport(t, transport.Options{Window: window, MaxBytes: 4 << 20})
	c := newChat().steps("alpha", 40)
	first := fitAs(t.Context(), t, tr, "", c)
	crowd(t, tr)
	for _, fork := range []chat{c.step("bravo"), c.step("charlie")} { // The second starts from the snapshot.
		assert.True(t, extends(string(fitAs(t.Context(), t, tr, "", fork).Body), string(first.Body)))
	}
}

func TestOldCheckpointsAreLetGo(t *testing.T) {
	tr, ctx, c := newTransport(t, transport.Options{Window: window}), transport.WithID(t.Context(), "one"), newChat()
	var weights []int
	for i := range 12 {
		c = c.steps(fmt.Sprint("word", i), 40)
		require.Equal(t, winnow.Compacted, fit(ctx, t, tr, c))
		weights = append(weights, tr.Held().StateBytes)
	}
	assert.Greater(t, weights[2], 2*weights[0], "they count")
	assert.Less(t, weights[11], 3*weights[2], "only their traces grow with the history")
}

func TestAnOutageCostsNoRequestItsCompaction(t *testing.T) {
	saved := new(watched)
	opts := transport.Options{Window: window, MaxBytes: 2 << 20, Conversation: winnow.Options{Store: saved}}
	tr, ctx, c := newTransport(t, opts), transport.WithID(t.Context(), "one"), newChat().steps("alpha", 40)
	require.NoError(t, open(t, tr, "ann", "one").Pin(ctx, note))
	first := fitAs(ctx, t, tr, "ann", c)
	crowd(t, tr)

	saved.down.Store(true)
	cooled := fitAs(ctx, t, tr, "ann", c)
	assert.Equal(t, first.Body, cooled.Body)
	assert.ErrorIs(t, errors.Join(cooled.Event.Report.Warnings...), errDown)

	tr = newTransport(t, opts)
	for _, want := range []winnow.Decision{winnow.Compacted, winnow.Wait} {
		restarted := fitAs(ctx, t, tr, "ann", c).Event.Report
		assert.Equal(t, want, restarted.Decision)
		assert.ErrorContains(t, errors.Join(restarted.Warnings...), "pinned notes and settings in it are missing")
		assert.Contains(t, string(encode(restarted)), "pinned notes and settings in it are missing")
	}
	saved.down.Store(false)
	assert.Equal(t, first.Body, fitAs(ctx, t, tr, "ann", c).Body)
}

func TestTheHeapStaysWithinMaxBytesWhateverTheShapeOfTheBodies(t *testing.T) {
	testkit.Sequential(t)
	const maxBytes = 4 << 20
	list := func(item string, n int) string { return strings.Repeat(item+",", n) + item }
	content := func(part string) string { return `"messages":[{"role":"user","content":[` + list(part, 200) + `]}` }
	for name, start := range map[string]string{
		"many parts":    content(`{"type":"text","text":"a"}`),
		"many images":   content(`{"type":"image_url","image_url":{"url":"a"}}`),
		"unknown parts": content(`{}`),
		"many messages": `"messages":[` + list(`{"role":"user","content":"a"},{"role":"assistant","content":"b"}`, 60),
		"broken calls":  `"messages":[` + list(`{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"b"}}]}`, 60),
		"many tools":    `"tools":[` + list(`{}`, 1000) + `],"messages":[{"role":"user","content":"a"}`,
		"many fields":   list(`"a":0`, 3000) + `,"messages":[{"role":"user","content":"a"}`,
		"many numbers":  `"messages":[{"role":"user","content":"a","scores":[` + list(`0`, 10_000) + `]}`,
		"many levels":   `"messages":[{"role":"user","content":"a","tree":[` + list(strings.Repeat("[", 100)+strings.Repeat("]", 100), 100) + `]}`,
	} {
		tr := newTransport(t, transport.Options{Window: 1_000_000, MaxBytes: maxBytes})
		send := func(n int) {
			call, err := tr.Fit(t.Context(), transport.Request{
				Format: winnow.OpenAIChat, Caller: fmt.Sprint(n), Body: []byte(`{"model":"gpt-4o",` + start + `,{"role":"user","content":"Go."}]}`),
			})
			require.NoError(t, errors.Join(err, call.Event.Err), name)
		}
		send(-1) // This loads the vocabulary.
		before := heap()
		for n := range 80 {
			send(n)
		}
		grown, held := heap()-before, tr.Held()
		t.Logf("%s: the heap grew by %d bytes; held: %+v", name, grown, held)
		assert.Less(t, grown, held.CacheBytes+held.StateBytes, name)
		assert.LessOrEqual(t, held.CacheBytes+held.StateBytes, maxBytes*5/8, name)
	}
}

func TestABodyThatNearsTheLimitGetsAWarning(t *testing.T) {
	testkit.Sequential(t)
	tr, body := newTransport(t, transport.Options{Window: window}), newChat().body()
	padded := append(body, bytes.Repeat([]byte(" "), wire.MaxBytes)...)
	call, err := tr.Fit(t.Context(), transport.Request{Body: padded[:wire.MaxBytes*4/5]})
	require.NoError(t, err)
	assert.Equal(t, transport.Fitted, call.Event.Kind)
	assert.ErrorContains(t, errors.Join(call.Event.Report.Warnings...), "nearing the limit of 128 MiB")

	call, err = tr.Fit(t.Context(), transport.Request{Body: padded})
	require.NoError(t, err)
	assert.Equal(t, transport.Passed, call.Event.Kind)
	assert.ErrorContains(t, call.Event.Err, "over the limit of 128 MiB")
}

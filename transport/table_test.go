package transport_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

func newTransport(t *testing.T, opts transport.Options) *transport.Transport {
	opts.Caller = byUser
	tr, err := transport.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, tr.Close()) })
	return tr
}

func fit(ctx context.Context, t *testing.T, tr *transport.Transport, c chat) winnow.Decision {
	call, err := tr.Fit(ctx, transport.Request{Body: c.body()})
	require.NoError(t, err)
	require.NoError(t, call.Event.Err)
	return call.Event.Report.Decision
}

func TestIdleConversationsAreEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTransport(t, transport.Options{Window: window})
		busy, idle := newChat().steps("alpha", 30), newChat().steps("bravo", 30)
		fit(t.Context(), t, tr, busy)
		fit(transport.WithID(t.Context(), "one"), t, tr, idle)
		for range 3 {
			time.Sleep(50 * time.Minute)
			assert.NotEqual(t, winnow.Compacted, fit(t.Context(), t, tr, busy))
		}
		held := tr.Held()
		assert.Equal(t, 1, held.Sessions)
		assert.Positive(t, held.Archived)

		time.Sleep(61 * time.Minute)
		assert.Zero(t, tr.Held())
	})
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	tr := newTransport(t, transport.Options{Window: window, MaxConversations: 3})
	favourite, first := newChat().steps("favourite", 30), newChat().steps("first", 30)
	fit(t.Context(), t, tr, favourite)
	fit(t.Context(), t, tr, first)
	for i := range 10 {
		fit(t.Context(), t, tr, newChat().step(fmt.Sprint("other", i)))
		assert.NotEqual(t, winnow.Compacted, fit(t.Context(), t, tr, favourite))
	}
	assert.Equal(t, 3, tr.Held().Sessions)
	assert.Equal(t, winnow.Compacted, fit(t.Context(), t, tr, first))
	require.NoError(t, tr.Close())
	assert.Zero(t, tr.Held())
}

func TestCachesGoBeforeCompactionsDo(t *testing.T) {
	const maxBytes = 2 << 20
	tr := newTransport(t, transport.Options{Window: window, MaxBytes: maxBytes})
	for round := range 2 {
		for i := range 10 {
			decision := fit(t.Context(), t, tr, newChat().steps(fmt.Sprint("word", i), 40))
			assert.Equal(t, round == 0, decision == winnow.Compacted)
			assert.LessOrEqual(t, tr.Held().CacheBytes, maxBytes/2)
		}
	}
}

func TestARewrittenLastMessageMakesNoNewConversation(t *testing.T) {
	tr := newTransport(t, transport.Options{Window: 100_000})
	c := newChat()
	for i := range 20 {
		c = c.step("alpha")
		fit(t.Context(), t, tr, c.say(fmt.Sprint("Reminder ", i)))
	}
	assert.Equal(t, 1, tr.Held().Sessions)
}

func heap() int {
	runtime.GC()
	runtime.GC() // pools take two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTheHeapStaysWithinMaxBytes(t *testing.T) {
	testkit.Sequential(t)
	const maxBytes = 4 << 20
	tr := newTransport(t, transport.Options{Window: window, MaxBytes: maxBytes})
	fit(t.Context(), t, tr, newChat().steps("alpha", 30)) // loads the vocabulary
	before := heap()
	for i := range 150 {
		fit(t.Context(), t, tr, newChat().steps(fmt.Sprint("word", i), 30))
	}
	grown := heap() - before
	t.Logf("the heap grew by %d bytes; held: %+v", grown, tr.Held())
	assert.Less(t, grown, maxBytes)
}

// lastMoment is a context that has not ended, but has no time left to share with a store.
type lastMoment struct{ context.Context }

func (lastMoment) Deadline() (time.Time, bool) { return time.Now(), true }

// On a busy machine, any wait can seem long.
func TestTheTransportsOwnMemoryIsNeverTakenForASlowStore(t *testing.T) {
	for name, ctx := range map[string]context.Context{"no id": t.Context(), "an id": transport.WithID(t.Context(), "chat")} {
		t.Run(name, func(t *testing.T) {
			tr := newTransport(t, transport.Options{Window: window})
			call := fitAs(lastMoment{ctx}, t, tr, "", newChat().steps("alpha", 30))
			assert.Equal(t, winnow.Compacted, call.Event.Report.Decision)
			assert.Empty(t, call.Event.Report.Warnings)
		})
	}
}

// All have one opening. Half have ids, and they share seven keys.
func TestManyConversationsAtOnce(t *testing.T) {
	const turns = 4
	conversations := testkit.SoakSize(100, 1000)
	tag := regexp.MustCompile(`agent(\d+)x`)
	var crossed, compacted atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		for _, match := range tag.FindAllSubmatch(body, -1) {
			if string(match[1]) != req.Header.Get("Agent") {
				crossed.Add(1)
			}
		}
		fmt.Fprintf(w, `{"usage":{"prompt_tokens":%d}}`, len(body)/4)
	}))
	defer server.Close()
	base := &http.Transport{MaxConnsPerHost: 64, MaxIdleConnsPerHost: 64}
	tr := newTransport(t, transport.Options{Window: 1500, Base: base, OnEvent: func(e transport.Event) {
		if e.Report.Decision == winnow.Compacted {
			compacted.Add(1)
		}
		assert.NoError(t, e.Err, "in a %s event", e.Kind)
	}})
	play := func(agent int) {
		ctx, c := t.Context(), newChat()
		if agent%2 == 0 {
			ctx = transport.WithID(ctx, strconv.Itoa(agent/7))
		}
		for range turns {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+chatPath, bytes.NewReader(c.body()))
			req.Header.Set("Agent", strconv.Itoa(agent))
			req.Header.Set("Authorization", strconv.Itoa(agent%7))
			resp, err := tr.Client().Do(req)
			if !assert.NoError(t, err) {
				return
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
			c = c.steps(fmt.Sprintf("agent%dx", agent), 3)
		}
	}
	play(conversations) // loads the vocabulary
	before := heap()

	var group sync.WaitGroup
	for agent := range conversations {
		group.Go(func() { play(agent) })
	}
	group.Wait()
	assert.Zero(t, crossed.Load())
	assert.GreaterOrEqual(t, compacted.Load(), int64(conversations))
	held, during := tr.Held(), heap()

	require.NoError(t, tr.Close())
	base.CloseIdleConnections()
	server.Close()
	after := heap()
	t.Logf("%d compactions; heap before, during and after: %d, %d, %d; held: %+v", compacted.Load(), before, during, after, held)
	assert.Zero(t, tr.Held())
	assert.Less(t, after-before, 3<<20, "the runtime keeps its records of goroutines")
}

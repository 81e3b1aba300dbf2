package transport_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

const note = "A private note."

func byUser(req *http.Request) string { return req.Header.Get("User") }

// watched is a store that knows which ids hold anything, and that can be made to fail or to wait.
type watched struct {
	store.Memory
	written sync.Map
	down    atomic.Bool
	// beforeWrite, if it is set, is called at the start of each write.
	beforeWrite atomic.Pointer[func()]
}

var errDown = errors.New("the store is down")

func (s *watched) write(id string) error {
	if f := s.beforeWrite.Load(); f != nil {
		(*f)()
	}
	if s.written.Store(id, true); s.down.Load() {
		return errDown
	}
	return nil
}

func (s *watched) Load(ctx context.Context, id string) ([]byte, error) {
	if s.down.Load() {
		return nil, errDown
	}
	return s.Memory.Load(ctx, id)
}

func (s *watched) Swap(ctx context.Context, id string, old, next []byte) error {
	if err := s.write(id); err != nil {
		return err
	}
	return s.Memory.Swap(ctx, id, old, next)
}

func (s *watched) Put(ctx context.Context, id string, texts map[string]string) error {
	if err := s.write(id); err != nil {
		return err
	}
	return s.Memory.Put(ctx, id, texts)
}

// held returns the ids that have a state or an archive.
func (s *watched) held() (ids []string) {
	for key := range s.written.Range {
		id := fmt.Sprint(key)
		state, _ := s.Memory.Load(context.Background(), id)
		if refs, _ := s.Refs(context.Background(), id); state != nil || len(refs) > 0 {
			ids = append(ids, id)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, "winnow-deleted:") })
}

// withTexts returns the ids that have an archive.
func (s *watched) withTexts() []string {
	return slices.DeleteFunc(s.held(), func(id string) bool {
		refs, _ := s.Refs(context.Background(), id)
		return len(refs) == 0
	})
}

func open(t *testing.T, tr *transport.Transport, caller, id string) *winnow.Conversation {
	t.Helper()
	conversation, err := tr.Open(t.Context(), caller, id)
	require.NoError(t, err)
	return conversation
}

func status(t *testing.T, tr *transport.Transport, caller, id string) winnow.Status {
	t.Helper()
	st, err := open(t, tr, caller, id).Status(t.Context())
	require.NoError(t, err)
	return st
}

// fitAs fits a chat for a caller, without HTTP.
func fitAs(ctx context.Context, t *testing.T, tr *transport.Transport, caller string, c chat) *transport.Call {
	t.Helper()
	call, err := tr.Fit(ctx, transport.Request{Body: c.body(), Caller: caller})
	require.NoError(t, err)
	return call
}

func TestOpenWorksBeforeAnyRequestAndAfterARestart(t *testing.T) {
	opts := transport.Options{
		WindowFor: func(model string) int { return map[string]int{"gpt-4o": window}[model] },
		Caller:    byUser, Conversation: winnow.Options{Store: new(store.Memory)},
	}
	r := newRig(t, opts, nil)
	require.NoError(t, open(t, r.Transport, "ann", "one").Pin(t.Context(), note))
	open(t, r.Transport, "ann", "one").Command(t.Context(), "target 30")

	r.restart(opts)
	c := newChat().steps("alpha", 30)
	assert.NotContains(t, r.send(transport.WithID(t.Context(), "one"), c, "User", "bob"), note)
	assert.NotContains(t, r.send(transport.WithID(t.Context(), "two"), c, "User", "ann"), note)
	assert.Contains(t, r.send(transport.WithID(t.Context(), "one"), c, "User", "ann"), note)
	before := status(t, r.Transport, "ann", "one")
	assert.Equal(t, winnow.Budget{Used: r.report().After, Window: window}, before.Budget)
	assert.Equal(t, 30, before.Policy.Target)

	r.restart(opts)
	assert.Equal(t, before, status(t, r.Transport, "ann", "one"), "the window is that of the last request's model")
	page, err := open(t, r.Transport, "ann", "one").Recall(t.Context(), `{"search":"no more than that"}`)
	require.NoError(t, err)
	assert.Contains(t, page, "alpha")
}

func TestOpenAndDeleteRefuseWhatTheyCannotReach(t *testing.T) {
	tr, closed := newTransport(t, transport.Options{}), newTransport(t, transport.Options{})
	require.NoError(t, closed.Close())
	for _, c := range []struct {
		tr               *transport.Transport
		caller, id, want string
	}{{tr, "", "one", "is empty"}, {tr, "ann", "", "is empty"}, {closed, "ann", "one", "closed"}, {new(transport.Transport), "ann", "one", "not made"}} {
		_, err := c.tr.Open(t.Context(), c.caller, c.id)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, c.tr.Delete(t.Context(), c.caller, c.id), c.want)
	}
}

func TestAConversationFollowsASwitchOfProvider(t *testing.T) {
	r, other := newRig(t, transport.Options{Caller: byUser}, nil), newRig(t, transport.Options{}, nil)
	ctx := transport.WithID(t.Context(), "one")
	r.send(ctx, newChat().turn("alpha"), "User", "ann", "Authorization", "first")
	r.pin(ctx, note)
	body := encode(object{"model": "claude-x", "max_tokens": 500, "system": "Another wording.", "messages": newChat().turns("alpha", 2).messages})
	r.do(other.request(ctx, "/v1/messages", body, "User", "ann", "X-Api-Key", "second"))
	assert.Contains(t, other.last().body, note)
}

func TestDeleteLeavesNothingAndTheNextChatStartsClean(t *testing.T) {
	for name, remove := range map[string]func(r *rig, used context.Context) error{
		"by name": func(r *rig, _ context.Context) error { return r.Delete(t.Context(), "ann", "one") },
		"through the conversation": func(r *rig, used context.Context) error {
			conversation, err := r.Conversation(used)
			return errors.Join(err, conversation.Delete(t.Context()))
		},
	} {
		for _, stored := range []bool{false, true} {
			dir, opts := t.TempDir(), transport.Options{Caller: byUser}
			if stored {
				folder, err := store.NewFolder(dir)
				require.NoError(t, err)
				opts.Conversation.Store = folder
			}
			r, ctx, c := newRig(t, opts, nil), transport.WithID(t.Context(), "one"), newChat().steps("alpha", 30)
			r.send(ctx, c, "User", "ann")
			r.send(ctx, subagent.steps("bravo", 30), "User", "ann")
			r.pin(ctx, note)
			kept := open(t, r.Transport, "ann", "one")

			require.NoError(t, remove(r, ctx), name)
			assert.Zero(t, r.Held().Samples+r.Held().Snapshots+r.Held().Archived, name)
			assert.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if data, _ := os.ReadFile(path); len(data) > 0 && !entry.IsDir() {
					assert.Regexp(t, `^(winnow-deleted:\w+|\{"deleted":"[^"]+"(,"born":"[^"]+")?(,"endings":\[[^ ]*\])?\})$`, string(data), "only the tombstone stays")
				}
				return err
			}))
			assert.Equal(t, string(newChat().body()), r.send(ctx, newChat(), "User", "ann"), name)

			r.pin(ctx, "A later note.")
			assert.ErrorIs(t, kept.Pin(ctx, note), winnow.ErrDeleted)
			assert.NoError(t, kept.Delete(ctx))
			assert.Contains(t, r.send(ctx, newChat(), "User", "ann"), "A later note.", "the old conversation cannot delete the new one")
		}
	}
}

func TestDeleteIsFinalWithASummaryInFlight(t *testing.T) {
	var calls atomic.Int64
	saved, started, opts := new(watched), make(chan struct{}), counting(&calls)
	opts.Conversation.Store = saved
	opts.Conversation.Summarizers.Cheap = winnow.SummarizerFunc(func(ctx context.Context, _ winnow.SummaryRequest) (winnow.Summary, error) {
		if calls.Add(1) == 1 {
			close(started)
		}
		<-ctx.Done()
		return winnow.Summary{Text: "Too late."}, nil
	})
	tr, done := newTransport(t, opts), make(chan *transport.Call)
	go func() {
		call, _ := tr.Fit(transport.WithID(t.Context(), "one"), transport.Request{Body: newChat().turns("alpha", 40).body(), Caller: "ann"})
		done <- call
	}()
	<-started
	require.NoError(t, tr.Delete(t.Context(), "ann", "one"))

	call := <-done
	assert.Equal(t, transport.Fitted, call.Event.Kind)
	assert.Less(t, call.Event.Report.After, window)
	assert.ErrorIs(t, errors.Join(call.Event.Report.Warnings...), winnow.ErrDeleted)
	assert.True(t, call.Recover(t.Context(), http.StatusBadRequest, []byte(overflow)))
	call.Observe(t.Context(), []byte(usage))
	assert.Empty(t, saved.held())
	assert.Zero(t, tr.Held().Sessions)
}

func TestDeleteIsFinalForWhatOutlivedItsSession(t *testing.T) {
	saved := new(watched)
	tr := newTransport(t, transport.Options{Window: window, MaxConversations: 1, Conversation: winnow.Options{Store: saved}})
	call := fitAs(transport.WithID(t.Context(), "one"), t, tr, "ann", newChat().steps("alpha", 30))
	kept := open(t, tr, "ann", "one")
	open(t, tr, "bob", "evicts the other")
	runtime.GC()

	require.NoError(t, tr.Delete(t.Context(), "ann", "one"))
	call.Observe(t.Context(), []byte(usage))
	assert.True(t, call.Recover(t.Context(), http.StatusBadRequest, []byte(overflow)))
	assert.ErrorIs(t, kept.Pin(t.Context(), note), winnow.ErrDeleted)
	assert.Empty(t, saved.held())
}

func TestDeleteWaitsForAWriteAndARequestMeanwhileWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saved, proceed := new(watched), make(chan struct{})
		tr := newTransport(t, transport.Options{Window: window, Conversation: winnow.Options{Store: saved}})
		old := open(t, tr, "ann", "one")
		saved.beforeWrite.Store(new(func() { <-proceed }))
		var group sync.WaitGroup
		var next *transport.Call
		for _, step := range []func(){
			func() { _ = old.Pin(t.Context(), note) },
			func() { assert.NoError(t, tr.Delete(t.Context(), "ann", "one")) },
			func() { next = fitAs(transport.WithID(t.Context(), "one"), t, tr, "ann", newChat()) },
		} {
			group.Go(step)
			synctest.Wait()
		}
		close(proceed)
		group.Wait()
		assert.Equal(t, newChat().body(), next.Body)
		assert.Equal(t, status(t, tr, "bob", "unused"), status(t, tr, "ann", "one"))
	})
}

func TestADeleteThatFailedCanBeMadeAgain(t *testing.T) {
	saved := new(watched)
	tr := newTransport(t, transport.Options{Window: window, Conversation: winnow.Options{Store: saved}})
	conversation := open(t, tr, "ann", "one")
	require.NoError(t, conversation.Pin(t.Context(), note))
	saved.down.Store(true)
	require.ErrorIs(t, conversation.Delete(t.Context()), errDown)
	saved.down.Store(false)
	fitAs(transport.WithID(t.Context(), "one"), t, tr, "ann", newChat())
	require.NoError(t, conversation.Delete(t.Context()))
	assert.Empty(t, saved.held())
}

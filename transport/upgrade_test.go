package transport_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/transport"
)

const before = "A note from before."

// release returns a rig on what a release stored. Each conversation has compacted the earlier chat, and has
// the note before pinned. The host is part of their keys, so the rig answers for that host itself.
//
// In the first release's, the ids say how the caller was known. The second's has "by name" as that release
// left it after one more request, and "own" and "own key", which it made.
func release(t *testing.T, which string) (r *rig, opts transport.Options, saved *watched, earlier chat) {
	data, err := os.ReadFile("testdata/" + which + "-release.json")
	require.NoError(t, err)
	var frozen map[string]struct {
		State string
		Texts map[string]string
	}
	require.NoError(t, json.Unmarshal(data, &frozen))
	saved = new(watched)
	for id, c := range frozen {
		require.NoError(t, errors.Join(saved.Swap(t.Context(), id, nil, []byte(c.State)), saved.Put(t.Context(), id, c.Texts)))
	}
	opts = transport.Options{Caller: byUser, Conversation: winnow.Options{Store: saved}, Base: roundTripper(func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: req.Body}, nil
	})}
	r = newRig(t, opts, nil)
	r.url = "https://provider.test"
	return r, opts, saved, newChat().steps("alpha", 14)
}

// echo returns the body that was sent for a chat, given a Base that answers with it.
func (r *rig) echo(id string, c chat, header ...string) string {
	_, sent := r.do(r.request(transport.WithID(r.t.Context(), id), chatPath, c.body(), header...))
	return sent
}

func holding(ids []string, id string) (n int) {
	for _, held := range ids {
		if strings.HasSuffix(held, id) {
			n++
		}
	}
	return n
}

func TestWhatTheFirstReleaseStoredIsFound(t *testing.T) {
	r, opts, saved, c := release(t, "first")
	assert.Contains(t, r.echo("by key", c, "Authorization", "Bearer k"), before)
	assert.NotEqual(t, winnow.Compacted, r.report().Decision)
	assert.Positive(t, status(t, r.Transport, "ann", "as a body").Saved)
	assert.NotContains(t, r.echo("by name", c, "User", "bob"), before)
	require.NoError(t, r.Delete(t.Context(), "bob", "by name"))
	assert.Positive(t, status(t, r.Transport, "ann", "by name").Saved, "another caller's request has shown the host")
	assert.Contains(t, r.echo("by name", c, "User", "ann"), before)
	assert.NotEqual(t, winnow.Compacted, r.report().Decision)

	r.restart(opts)
	page, err := open(t, r.Transport, "ann", "by name").Recall(t.Context(), `{"search":"no more than that"}`)
	require.NoError(t, err)
	assert.Contains(t, page, "alpha", "once it has been found, it is found without its host")
	r.url = "https://another.test"
	assert.Contains(t, r.echo("by name", c, "User", "ann"), before)

	r.restart(opts)
	require.NoError(t, r.Delete(t.Context(), "ann", "by name"))
	assert.Zero(t, holding(saved.held(), "by name"))
}

func TestAPinThatIsMadeBeforeTheHostIsKnownJoinsTheFirstReleases(t *testing.T) {
	r, opts, _, c := release(t, "first")
	require.NoError(t, open(t, r.Transport, "ann", "by name").Pin(t.Context(), note))
	r.restart(opts)
	sent := r.echo("by name", c, "User", "ann")
	assert.Contains(t, sent, before)
	assert.Contains(t, sent, note)
}

func TestWhatTheFirstReleaseStoredIsDeleted(t *testing.T) {
	for _, hostKnown := range []bool{true, false} {
		r, opts, saved, _ := release(t, "first")
		if hostKnown {
			r.echo("", newChat(), "User", "bob")
		}
		require.NoError(t, r.Delete(t.Context(), "ann", "by name"))
		assert.Equal(t, hostKnown, holding(saved.held(), "/by name") == 0)

		r.restart(opts)
		assert.Equal(t, string(newChat().body()), r.echo("by name", newChat(), "User", "ann"))
		assert.NotContains(t, saved.held(), "180430376778dc4e6da27b4104afdae8/by name")
	}
}

func TestAStoredConversationOpensWholeAndHasOneCopy(t *testing.T) {
	for _, c := range []struct{ release, id, header, value string }{
		{"first", "by name", "User", "ann"},
		{"first", "by key", "Authorization", "Bearer k"},
		{"second", "by name", "User", "ann"},
		{"second", "own", "User", "ann"},
		{"second", "own key", "Authorization", "Bearer k"},
	} {
		t.Run(c.release+" "+c.id, func(t *testing.T) {
			r, opts, saved, earlier := release(t, c.release)
			texts := archived(t, saved, c.id)
			require.NotEmpty(t, texts)
			if c.release == "second" {
				assert.NotContains(t, r.echo(c.id, title, c.header, c.value), before, "a side call is known for one")
			}
			sent := r.echo(c.id, earlier, c.header, c.value)
			assert.Contains(t, sent, before)
			assert.NotEqual(t, winnow.Compacted, r.report().Decision)
			assert.Empty(t, r.report().Warnings)
			assert.Equal(t, texts, archived(t, saved, c.id))
			assert.Equal(t, 1, holding(saved.held(), "/"+c.id))
			assert.Zero(t, holding(saved.held(), "#"+c.id))

			r.restart(opts)
			assert.Equal(t, sent, r.echo(c.id, earlier, c.header, c.value))
		})
	}
}

// archived returns the removed texts of the conversations with an id, under whichever keys they are.
func archived(t *testing.T, saved *watched, id string) (texts []string) {
	for _, key := range saved.held() {
		refs, err := saved.Refs(t.Context(), key)
		require.NoError(t, err)
		for _, ref := range refs {
			if text, _ := saved.Get(t.Context(), key, ref); strings.HasSuffix(key, "/"+id) && archive.Ref(text) == ref {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func TestAMoveThatIsCutShortLosesNothing(t *testing.T) {
	for failing := range 5 {
		r, opts, saved, earlier := release(t, "second")
		texts, writes := archived(t, saved, "by name"), 0
		saved.beforeWrite.Store(new(func() {
			saved.down.Store(writes >= failing)
			writes++
		}))
		r.echo("by name", earlier, "User", "ann")

		saved.beforeWrite.Store(nil)
		saved.down.Store(false)
		r.restart(opts)
		assert.Contains(t, r.echo("by name", earlier, "User", "ann"), before)
		assert.NotEqual(t, winnow.Compacted, r.report().Decision)
		assert.Equal(t, texts, archived(t, saved, "by name"))
	}
}

func TestARecordThatCannotBeReadFailsNothing(t *testing.T) {
	for _, record := range []string{"{", `{"winnow_transport":99,"used":"yes"}`} {
		r, _, saved, earlier := release(t, "second")
		ids := saved.held()
		id := ids[slices.IndexFunc(ids, func(id string) bool { return strings.HasSuffix(id, "#own") })]
		old, err := saved.Load(t.Context(), id)
		require.NoError(t, errors.Join(err, saved.Swap(t.Context(), id, old, []byte(record))))

		assert.Contains(t, r.echo("own", earlier, "User", "ann"), before)
		left, _ := saved.Load(t.Context(), id)
		assert.Equal(t, record, string(left))
	}
}

package transport_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

func packed(t *testing.T, coding string, body []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if coding == "zstd" {
		w, _ = zstd.NewWriter(&out)
	}
	_, err := w.Write(body)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestACompressedRequestIsCompactedLikeAnyOther(t *testing.T) {
	long := newChat().steps("pears", 30)
	want := newRig(t, transport.Options{}, nil).send(t.Context(), long)
	for coding, open := range map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"zstd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	} {
		r := newRig(t, transport.Options{}, nil)
		send := func(body []byte) string {
			r.do(r.request(t.Context(), chatPath, body, "Content-Encoding", coding))
			assert.Equal(t, coding, r.last().Header.Get("Content-Encoding"))
			return r.last().body
		}
		opened, err := open(strings.NewReader(send(packed(t, coding, long.body()))))
		require.NoError(t, err)
		got, err := io.ReadAll(opened)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))

		short := packed(t, coding, newChat().body())
		for _, body := range [][]byte{short, short[:len(short)/2], []byte("plain")} {
			assert.Equal(t, string(body), send(body))
		}
		assert.Len(t, r.eventsOf(transport.Passed), 2)
	}
}

func TestABodyThatUnpacksPastTheLimitGoesOutAsItCame(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	body := bytes.Repeat(packed(t, "zstd", make([]byte, 1<<20)), 8*wire.MaxBytes>>20)
	r.do(r.request(t.Context(), chatPath, body, "Content-Encoding", "zstd"))
	assert.Equal(t, string(body), r.last().body)
	assert.ErrorContains(t, r.eventsOf(transport.Passed)[0].Err, "over the limit")
}

// orchardTalk returns the list of a conversation with that many turns, in a format whose messages are written as given.
func orchardTalk(user, model string, turns int) string {
	list := strings.ReplaceAll(user, "#", "Plan the orchard.")
	for i := range turns {
		row := strings.Repeat("Pears by the wall, and plums in row "+string(rune('A'+i%26))+string(rune('a'+i/26))+". ", 20)
		list += "," + strings.ReplaceAll(model, "#", row) + "," + strings.ReplaceAll(user, "#", "And the next row?")
	}
	return "[" + list + "]"
}

const (
	userSays, modelSays   = `{"role":"user","content":"#"}`, `{"role":"assistant","content":"#"}`
	userParts, modelParts = `{"role":"user","parts":[{"text":"#"}]}`, `{"role":"model","parts":[{"text":"#"}]}`
)

func TestACountIsOfWhatTheNextCallWouldSendAndChangesNothing(t *testing.T) {
	for _, c := range []struct{ call, count, user, model, callBody, countBody string }{
		{"/v1/messages", "/v1/messages/count_tokens", userSays, modelSays, `{"max_tokens":1500,"messages":#}`, `{"messages":#}`},
		{"/v1/responses", "/v1/responses/input_tokens", userSays, modelSays, `{"input":#}`, `{"input":#}`},
		{"/v1beta/models/g:generateContent", "/v1beta/models/g:countTokens", userParts, modelParts, `{"contents":#}`, `{"generateContentRequest":{"contents":#}}`},
	} {
		for _, id := range []string{"", "orchard"} {
			// play returns the lists that the server got for the last count and the last call.
			play := func(counted ...int) (count, call string, hooks, events int) {
				opts := winnow.Options{Store: &store.Memory{}, AfterCompact: func(context.Context, winnow.Report) { hooks++ }}
				r := newRig(t, transport.Options{Conversation: opts}, nil)
				post := func(path, body string, turns int) string {
					r.do(r.request(transport.WithID(t.Context(), id), path, []byte(strings.Replace(body, "#", orchardTalk(c.user, c.model, turns), 1))))
					sent := r.last().body
					return sent[strings.Index(sent, "["):strings.LastIndex(sent, "]")]
				}
				post(c.call, c.callBody, 30)
				for _, turns := range counted {
					count = post(c.count, c.countBody, turns)
				}
				call = post(c.call, c.callBody, 45)
				return count, call, hooks, len(r.eventsOf())
			}
			count, call, hooks, events := play(90, 45)
			assert.Equal(t, call, count, c.count)
			_, uncounted, usualHooks, usualEvents := play()
			assert.Equal(t, []any{uncounted, usualHooks, usualEvents}, []any{call, hooks, events}, c.count)
		}
	}
}

func TestAFileIsCountedWhole(t *testing.T) {
	r := newRig(t, transport.Options{}, nil)
	body := `{"messages":[{"role":"user","content":"` + strings.Repeat("Pears and plums. ", 5000) + `"}]}`
	r.do(r.request(t.Context(), "/v1/messages/count_tokens", []byte(body)))
	assert.Equal(t, body, r.last().body)
}

func TestTheRoutesOfSignedInAgentsAreFitted(t *testing.T) {
	for path, body := range map[string]string{
		"/v1internal:streamGenerateContent?alt=sse": `{"model":"g","project":"p","request":{"contents":` + orchardTalk(userParts, modelParts, 40) + `}}`,
		"/backend-api/codex/responses/compact":      `{"model":"g","input":` + orchardTalk(userSays, modelSays, 40) + `}`,
	} {
		r := newRig(t, transport.Options{}, nil)
		r.do(r.request(t.Context(), path, []byte(body)))
		assert.Equal(t, winnow.Compacted, r.report().Decision, path)
		assert.Less(t, len(r.last().body), len(body)/2, path)
		assert.Equal(t, body[:30], r.last().body[:30])
	}
}

package sqlstore_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/tokens"
	"github.com/winnow/winnow/transport"
)

const window, maxTokens = 4000, 500

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// request is a body for Chat Completions.
type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Messages  []message `json:"messages"`
}

func newRequest() request {
	return request{"gpt-4o", maxTokens, []message{{"system", "You answer questions about orders."}}}
}

func (r request) body() []byte {
	body, _ := json.Marshal(r) // Strings and integers always encode.
	return body
}

// complete answers a body as a model would, and returns the size of its prompt in tokens.
func complete(body []byte) (reply []byte, used int, err error) {
	var r request
	err = json.Unmarshal(body, &r)
	for _, m := range r.Messages {
		used += 4 + tokens.O200k().Count(m.Content)
	}
	return fmt.Appendf(nil, `{"choices":[{"message":{"role":"assistant","content":"Noted."}}],"usage":{"prompt_tokens":%d}}`, used), used, err
}

// orderLines returns a long message, in which every line has the mark.
func orderLines(mark string, turn int) string {
	var text strings.Builder
	for line := range 25 {
		fmt.Fprintf(&text, "Parcel %d of order %d for %s left the depot on day %d.\n", line, turn, mark, turn+line)
	}
	return text.String()
}

// chat takes turns through a transport, as a service does.
type chat struct {
	t         testing.TB
	transport *transport.Transport
	id        string
	request   request
}

func newChat(t testing.TB, s winnow.Store, id string) *chat {
	compactor, err := transport.New(transport.Options{Window: window, Conversation: winnow.Options{Store: s}})
	require.NoError(t, err)
	t.Cleanup(func() { compactor.Close() })
	return &chat{t, compactor, id, newRequest()}
}

func (c *chat) say(text string) winnow.Report {
	c.request.Messages = append(c.request.Messages, message{"user", text})
	ctx := transport.WithID(c.t.Context(), c.id)
	call, err := c.transport.Fit(ctx, transport.Request{Body: c.request.body(), Caller: "customer"})
	require.NoError(c.t, err)
	require.NoError(c.t, call.Event.Err)
	require.Empty(c.t, call.Event.Report.Warnings)
	reply, _, err := complete(call.Body)
	require.NoError(c.t, err)
	call.Observe(ctx, reply)
	c.request.Messages = append(c.request.Messages, message{"assistant", fmt.Sprint("Noted as item ", len(c.request.Messages), ".")})
	return call.Event.Report
}

// settle takes turns until one has compacted, which leaves room for many quiet ones.
func (c *chat) settle() {
	for c.say(orderLines("the customer", len(c.request.Messages))).Decision != winnow.Compacted {
		require.Less(c.t, len(c.request.Messages), 10_000)
	}
	c.say("Go on.")
}

func TestNoCheckpointIsKeptThatTheStateDoesNotName(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		ctx, s := t.Context(), newStore(t, from.open(t))
		c := newChat(t, s, "c")
		for range 12 {
			c.settle()
		}
		ids, err := s.List(ctx, "")
		require.NoError(t, err)
		require.Len(t, ids, 1)
		state, err := s.Load(ctx, ids[0])
		require.NoError(t, err)
		refs, err := s.Refs(ctx, ids[0])
		require.NoError(t, err)
		notes := 0
		for _, ref := range refs {
			if archive.Checkpoint.Owns(ref) {
				notes++
				require.Contains(t, string(state), ref)
			}
		}
		assert.Positive(t, notes)
	})
}

func TestAQuietTurnMakesAtMostTwoRoundTrips(t *testing.T) {
	var l line
	c := newChat(t, newStore(t, l.open(t, newPostgres(t, "pgx", ""))), "c")
	c.settle()
	for range 5 {
		l.roundTrips.Store(0)
		require.NotEqual(t, winnow.Compacted, c.say("And the next one?").Decision)
		require.Contains(t, []int64{1, 2}, l.roundTrips.Load())
	}
}

// BenchmarkQuietTurn takes turns, one by one, in a database with 1,000 other conversations and in one with
// 10,000. Each of those has a state of 2 KB and ten texts. It reports the second's time as a ratio of the first's.
func BenchmarkQuietTurn(b *testing.B) {
	for name, create := range map[string]func(b *testing.B) source{
		"sqlite":   func(b *testing.B) source { return newSQLite(b, "?_pragma=journal_mode(wal)") },
		"postgres": func(b *testing.B) source { return newPostgres(b, "pgx", "") },
	} {
		b.Run(name, func(b *testing.B) {
			var l line
			var stores [2]winnow.Store
			for i, conversations := range []int{1000, 10_000} {
				from := create(b)
				db := from.open(b)
				if name == "postgres" {
					db = l.open(b, from)
				}
				stores[i] = newStore(b, db)
				fill(b, from, conversations)
			}
			var chats [2]*chat
			var took [2]time.Duration
			var turns, roundTrips int64
			for ; b.Loop(); turns++ {
				for i := range chats {
					if turns%20 == 0 {
						chats[i] = newChat(b, stores[i], fmt.Sprint("chat ", turns))
						chats[i].settle()
					}
					l.roundTrips.Store(0)
					start := time.Now()
					require.NotEqual(b, winnow.Compacted, chats[i].say("And the next one?").Decision)
					took[i] += time.Since(start)
					roundTrips += l.roundTrips.Load()
				}
			}
			b.ReportMetric(float64(took[0].Nanoseconds()/turns), "ns/op")
			b.ReportMetric(float64(took[1])/float64(took[0]), "tenfold-ratio")
			if name == "postgres" {
				b.ReportMetric(float64(roundTrips)/float64(2*turns), "round-trips/op")
			}
		})
	}
}

func fill(b *testing.B, from source, conversations int) {
	if from.driver == "sqlite" {
		from.name += "&_pragma=synchronous(off)"
	} else {
		from.name += "&synchronous_commit=off"
	}
	s, texts := newStore(b, from.open(b)), map[string]string{}
	for i := range 10 {
		texts[fmt.Sprintf("%012x", i)] = strings.Repeat("text ", 40)
	}
	for range conversations {
		id := strings.ToLower(rand.Text())
		require.NoError(b, s.Swap(b.Context(), id, nil, []byte(strings.Repeat(id, 80))))
		require.NoError(b, s.Put(b.Context(), id, texts))
	}
}

func TestATransportWithNoNamedCallersDeletes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		db := from.open(t)
		provider := httptest.NewServer(http.HandlerFunc(provide))
		defer provider.Close()
		compactor, err := transport.New(transport.Options{Window: window, Conversation: winnow.Options{Store: newStore(t, db)}})
		require.NoError(t, err)
		defer compactor.Close()

		ctx, r := transport.WithID(t.Context(), "c"), newRequest()
		for turn := range 12 {
			r.Messages = append(r.Messages, message{"user", orderLines("client000", turn)}, message{"assistant", fmt.Sprint("Order ", turn, " is on its way.")})
		}
		r.Messages = append(r.Messages, message{"user", "Thank you."})
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, provider.URL+"/v1/chat/completions", bytes.NewReader(r.body()))
		require.NoError(t, err)
		req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer test"}, "X-Mark": {"client000"}}
		resp, err := compactor.Client().Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Positive(t, count(t, db, "winnow_texts"))

		conv, err := compactor.Conversation(ctx)
		require.NoError(t, err)
		require.NoError(t, conv.Delete(ctx))
		assert.Zero(t, count(t, db, "winnow_texts"))
	})
}

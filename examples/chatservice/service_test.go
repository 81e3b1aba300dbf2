package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/tokens"
)

const window = 4000

// provider is a model on loopback. It refuses a request that is over its window.
type provider struct {
	mu sync.Mutex
	// last has the text of the last request that started with each first message.
	last map[string]string
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req completionRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var text strings.Builder
	for _, m := range req.Messages {
		text.WriteString(m.Content + "\n")
	}
	used := tokens.O200k().Count(text.String()) + 4*len(req.Messages)
	if used+req.MaxTokens > window {
		http.Error(w, "no room", http.StatusInternalServerError)
		return
	}
	first, _, _ := strings.Cut(req.Messages[1].Content, "\n")
	p.mu.Lock()
	p.last[first] = text.String()
	p.mu.Unlock()
	reply := fmt.Sprintf("Idea %d. ", used) + strings.Repeat("There is a good deal more to see along the canal. ", 15)
	fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%q}}],"usage":{"prompt_tokens":%d}}`, reply, used)
}

func (p *provider) lastRequest(first string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last[first]
}

// site is the service on loopback.
type site struct {
	*httptest.Server
	t       *testing.T
	service *service
}

func start(t *testing.T, c config) (s site, stop func()) {
	service, err := newService(t.Context(), c)
	require.NoError(t, err)
	server := httptest.NewServer(service.routes())
	stop = func() {
		server.Close()
		assert.NoError(t, service.winnow.Close())
		assert.NoError(t, service.histories.db.Close())
	}
	t.Cleanup(stop)
	return site{server, t, service}, stop
}

// trip is the path of a chat. All users give theirs the same id.
const trip = "/chats/trip"

func (s site) do(method, path, user, text string) string {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(text))
	if !assert.NoError(s.t, err) {
		return ""
	}
	req.Header.Set("X-User", user)
	resp, err := s.Client().Do(req)
	if !assert.NoError(s.t, err) {
		return ""
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	assert.NoError(s.t, err)
	assert.Equal(s.t, http.StatusOK, resp.StatusCode, string(body))
	return string(body)
}

func (s site) say(user, text string) string { return s.do(http.MethodPost, trip, user, text) }
func (s site) meter(user string) string     { return s.do(http.MethodGet, trip, user, "") }

func greeting(user string) string { return "I am " + user + ", and I am planning a trip." }

// stored returns every history, state and archived text in the database.
func (s site) stored() (all string) {
	for _, query := range []string{"SELECT messages FROM chats", "SELECT state FROM winnow_conversations", "SELECT body FROM winnow_texts"} {
		rows, err := s.service.histories.db.QueryContext(s.t.Context(), query)
		require.NoError(s.t, err)
		for rows.Next() {
			var text string
			require.NoError(s.t, rows.Scan(&text))
			all += text
		}
		require.NoError(s.t, errors.Join(rows.Err(), rows.Close()))
	}
	return all
}

func TestOnSQLite(t *testing.T) { serveManyUsers(t, filepath.Join(t.TempDir(), "chats.db")) }

func TestOnPostgreSQL(t *testing.T) {
	url := os.Getenv("WINNOW_POSTGRES")
	if url == "" {
		t.Skip("there is no PostgreSQL server; .ci/postgres starts one and runs this test")
	}
	db, err := openDatabase(url)
	require.NoError(t, err)
	defer db.Close()
	schema := "test_" + strings.ToLower(rand.Text())
	_, err = db.ExecContext(t.Context(), "CREATE SCHEMA "+schema)
	require.NoError(t, err)
	serveManyUsers(t, url+"&search_path="+schema)
}

// serveManyUsers takes them through a restart, a deletion, an erasure and expiry.
func serveManyUsers(t *testing.T, database string) {
	model := &provider{last: map[string]string{}}
	upstream := httptest.NewServer(model)
	defer upstream.Close()
	c := config{upstream: upstream.URL + "/v1", model: "gpt-4o", window: window, database: database}
	s, stop := start(t, c)
	users := []string{"user-a", "user-b", "user-c", "user-d"}

	assert.True(t, strings.HasPrefix(s.meter("user-a"), "0% of 4k"), "the meter works before any model call")
	s.say("user-a", "/compact target 25")

	var chats sync.WaitGroup
	for _, user := range users {
		chats.Go(func() {
			s.say(user, greeting(user))
			for day := range 30 {
				s.say(user, fmt.Sprintf("What should %s do on day %d?", user, day))
			}
		})
	}
	chats.Wait()
	for _, user := range users {
		sent := model.lastRequest(greeting(user))
		assert.Contains(t, sent, "<context-digest>")
		assert.Equal(t, strings.Count(sent, "user-"), strings.Count(sent, user), "nothing crosses between users")
		assert.Equal(t, user == "user-a", strings.Contains(s.meter(user), "target 25%"))
	}

	stop()
	s, _ = start(t, c)
	assert.Regexp(t, `^[1-9]\d% of .*target 25%.*last saved`, s.meter("user-a"), "the meter works straight after a restart")
	before := model.lastRequest(greeting("user-a"))
	s.say("user-a", "/compact off")
	s.say("user-a", "Thank you.")
	assert.True(t, strings.HasPrefix(model.lastRequest(greeting("user-a")), before), "the provider's cache outlives the restart")

	s.say("user-b", "/compact now")
	before = model.lastRequest(greeting("user-b"))
	s.say("user-b", "Thank you.")
	assert.Less(t, len(model.lastRequest(greeting("user-b"))), len(before))

	s.do(http.MethodDelete, trip, "user-a", "")
	assert.NotContains(t, s.stored(), "user-a")
	assert.Contains(t, s.stored(), "user-b")
	assert.NotContains(t, s.meter("user-a"), "target 25%")
	s.say("user-a", "Hello again.")
	assert.Equal(t, systemPrompt+"\nHello again.\n", model.lastRequest("Hello again."))

	s.do(http.MethodPost, "/chats/dinner", "user-b", "Where should user-b eat?")
	assert.Equal(t, "dinner\ntrip\n", s.do(http.MethodGet, "/chats", "user-b", ""))
	s.do(http.MethodDelete, "/chats", "user-b", "")
	assert.Equal(t, "\n", s.do(http.MethodGet, "/chats", "user-b", ""))
	assert.NotContains(t, s.stored(), "user-b")

	require.NoError(t, s.service.expire(t.Context(), time.Hour))
	assert.Contains(t, s.stored(), "user-c")
	time.Sleep(1100 * time.Millisecond) // The histories keep their times in seconds.
	require.NoError(t, s.service.expire(t.Context(), time.Millisecond))
	assert.Empty(t, s.stored())
}

func TestATurnDoesNotBringBackAChatThatWasDeletedDuringIt(t *testing.T) {
	s, _ := start(t, config{database: filepath.Join(t.TempDir(), "chats.db")})
	c := chat{"user-a", "trip"}
	assert.ErrorIs(t, s.service.histories.extend(t.Context(), c, func([]message) ([]message, error) {
		return []message{{"user", "Hello."}}, s.service.histories.remove(t.Context(), c)
	}), errChanged)
	assert.Empty(t, s.stored())
}

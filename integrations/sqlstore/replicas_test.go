package sqlstore_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/sqlstore"
	"github.com/winnow/winnow/transport"
)

// These variables make the test binary a replica, with that database and that provider.
const databaseVariable, providerVariable = "WINNOW_TEST_DATABASE", "WINNOW_TEST_PROVIDER"

func TestMain(m *testing.M) {
	if os.Getenv(databaseVariable) == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, serveReplica())
	os.Exit(1)
}

// serveReplica prints its address, and then passes model requests on to the provider, pins notes and deletes.
func serveReplica() error {
	db, err := sql.Open("pgx", os.Getenv(databaseVariable))
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	shared, err := sqlstore.New(context.Background(), db)
	if err != nil {
		return err
	}
	user := func(r *http.Request) string { return r.Header.Get("X-User") }
	id := func(r *http.Request) string { return r.Header.Get("X-Chat") }
	compactor, err := transport.New(transport.Options{Window: window, Caller: user, Conversation: winnow.Options{Store: shared},
		OnEvent: func(e transport.Event) {
			if e.Err != nil || len(e.Report.Warnings) > 0 {
				fmt.Fprintln(os.Stderr, "replica:", e.Kind, e.Err, e.Report.WarningTexts)
			}
		}})
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: os.Getenv(providerVariable)})
	proxy.Transport = compactor
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch r.URL.Path {
		case "/pin":
			var conv *winnow.Conversation
			if conv, err = compactor.Open(r.Context(), user(r), id(r)); err == nil {
				err = conv.Pin(r.Context(), pinOf(r.Header.Get("X-Mark")))
			}
		case "/delete":
			err = compactor.Delete(r.Context(), user(r), id(r))
		default:
			proxy.ServeHTTP(w, r.WithContext(transport.WithID(r.Context(), id(r))))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}))
}

func pinOf(mark string) string { return "Always write to " + mark + " in Dutch." }

type replica struct {
	address string
	process *os.Process
	killed  atomic.Bool
}

func startReplica(t *testing.T, from source, provider string) *replica {
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env = append(os.Environ(), databaseVariable+"="+from.name, providerVariable+"="+provider)
	child.Stderr = os.Stderr
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	return &replica{address: lines.Text(), process: child.Process}
}

// customer is one conversation of one user. Each user has several, and all users choose the same ids.
type customer struct {
	t        *testing.T
	replicas []*replica
	number   int
}

func (c customer) mark() string { return fmt.Sprintf("client%03d", c.number) }

var anyMark = regexp.MustCompile(`client\d{3}`)

// post sends a request to any replica. As a load balancer would, it tries another if that one has been killed.
func (c customer) post(path string, body []byte) (status int, reply string) {
	for {
		to := c.replicas[rand.N(len(c.replicas))]
		req, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, "http://"+to.address+path, bytes.NewReader(body))
		if !assert.NoError(c.t, err) {
			return 0, ""
		}
		req.Header = http.Header{"Content-Type": {"application/json"}, "X-Mark": {c.mark()},
			"X-User": {fmt.Sprint("user", c.number/4)}, "X-Chat": {fmt.Sprint("chat", c.number%4)}}
		resp, err := http.DefaultClient.Do(req)
		if err == nil {
			var data []byte
			data, err = io.ReadAll(resp.Body)
			resp.Body.Close()
			status, reply = resp.StatusCode, resp.Header.Get("X-Saw")+string(data)
		}
		if err == nil || !to.killed.Load() {
			assert.NoError(c.t, err)
			return status, reply
		}
	}
}

// ask sends a history to the model, and reports whether the model saw the pin.
func (c customer) ask(r request) (pin bool) {
	status, reply := c.post("/v1/chat/completions", r.body())
	assert.Equal(c.t, http.StatusOK, status, "%s: %s", c.mark(), reply)
	return strings.Contains(reply, "[pin]")
}

// provide is a model that refuses what is too long or has another customer's words.
func provide(w http.ResponseWriter, r *http.Request) {
	mark := r.Header.Get("X-Mark")
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The replica has been killed.
	}
	reply, used, err := complete(body)
	switch {
	case err != nil || used+maxTokens > window:
		http.Error(w, fmt.Sprintf("%d tokens, %v", used, err), http.StatusInternalServerError)
	case len(anyMark.FindAll(body, -1)) != bytes.Count(body, []byte(mark)):
		http.Error(w, "the request has another customer's words", http.StatusInternalServerError)
	default:
		if bytes.Contains(body, []byte(pinOf(mark))) {
			w.Header().Set("X-Saw", "[pin]")
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	}
}

func TestThreeReplicasThroughARestartAndAKill(t *testing.T) {
	const customers, turns = 200, 20 // A history outgrows the window at about the eighth turn.
	deletes := func(number int) bool { return number%10 == 0 }
	from := newPostgres(t, "pgx", "")
	provider := httptest.NewServer(http.HandlerFunc(provide))
	defer provider.Close()
	var replicas []*replica
	for range 3 {
		replicas = append(replicas, startReplica(t, from, provider.Listener.Addr().String()))
	}

	var asked, withoutPin atomic.Int32
	var outage time.Duration
	var group sync.WaitGroup
	disturb := func() {
		switch asked.Add(1) {
		case customers * turns * 4 / 10:
			group.Go(func() {
				start := time.Now()
				assert.NoError(t, exec.CommandContext(t.Context(), os.Getenv("WINNOW_POSTGRES_RESTART")).Run())
				outage = time.Since(start)
			})
		case customers * turns * 6 / 10:
			replicas[0].killed.Store(true)
			assert.NoError(t, replicas[0].process.Kill())
		}
	}

	histories := make([]request, customers)
	for number := range customers {
		group.Go(func() {
			c, r := customer{t, replicas, number}, &histories[number]
			*r = newRequest()
			for turn := range turns {
				r.Messages = append(r.Messages, message{"user", orderLines(c.mark(), turn)})
				disturb()
				if deletes(number) && turn == 7+number/10%10 {
					c.deleteDuring(*r)
					return
				}
				if !c.ask(*r) && turn > 0 {
					withoutPin.Add(1)
				}
				r.Messages = append(r.Messages, message{"assistant", fmt.Sprintf("Order %d of %s is on its way.", turn, c.mark())})
				if turn == 0 {
					status, reply := c.post("/pin", nil)
					assert.Equal(t, http.StatusOK, status, reply)
				}
			}
		})
	}
	group.Wait()
	t.Logf("%d turns, %d without their pin; the database was away for %s", asked.Load(), withoutPin.Load(), outage)
	require.True(t, replicas[0].killed.Load())
	if outage < 4*time.Second { // The store waits no longer, and a replica then goes on with what it knows.
		assert.Zero(t, withoutPin.Load())
	}

	// A new replica knows only what the database holds.
	fresh := []*replica{startReplica(t, from, provider.Listener.Addr().String())}
	stored := contents(t, from)
	for number, r := range histories {
		c := customer{t, fresh, number}
		pin := c.ask(request{r.Model, r.MaxTokens, append(r.Messages, message{"user", "Thank you."})})
		assert.Equal(t, !deletes(number), pin, "the pin of %s is sent", c.mark())
		assert.Equal(t, !deletes(number), strings.Contains(stored, c.mark()), "the texts of %s are stored", c.mark())
		assert.Equal(t, !deletes(number), strings.Contains(stored, base64.StdEncoding.EncodeToString([]byte(pinOf(c.mark())))), "the pin of %s is stored", c.mark())
	}
}

// deleteDuring deletes the conversation while a turn is going on, and then retries that turn on several replicas.
func (c customer) deleteDuring(r request) {
	var turn sync.WaitGroup
	turn.Go(func() { c.ask(r) })
	assert.Eventually(c.t, func() bool {
		status, _ := c.post("/delete", nil)
		return status == http.StatusOK
	}, 2*time.Minute, 10*time.Millisecond)
	turn.Wait()
	for range 4 {
		assert.False(c.t, c.ask(r), "the pin of %s outlived its conversation", c.mark())
	}
}

// contents returns every state and every text in the database.
func contents(t *testing.T, from source) (all string) {
	require.NoError(t, from.open(t).QueryRowContext(t.Context(),
		`SELECT string_agg(data, '') FROM (SELECT state FROM winnow_conversations UNION ALL SELECT body FROM winnow_texts) AS rows (data)`).Scan(&all))
	return all
}

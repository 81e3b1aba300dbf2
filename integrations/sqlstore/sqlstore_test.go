package sqlstore_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/sqlstore"
	"github.com/winnow/winnow/store/storetest"
)

const ref = "0123456789ab"

func save(t testing.TB, s winnow.Store, id, text string) {
	t.Helper()
	require.NoError(t, s.Swap(t.Context(), id, nil, []byte(text)))
	require.NoError(t, s.Put(t.Context(), id, map[string]string{ref: text}))
}

func TestConformance(t *testing.T) {
	const noSync = "?_pragma=synchronous(off)"
	for _, c := range []struct {
		name, driver, parameters string
		connections              int
	}{
		{"sqlite", "sqlite", noSync, 0},
		{"sqlite with one connection", "sqlite", noSync, 1},
		{"sqlite with a write-ahead log", "sqlite", noSync + "&_pragma=journal_mode(wal)", 0},
		{"pgx", "pgx", "", 20},
		{"pgx with one connection", "pgx", "", 1},
		{"pgx with serializable transactions", "pgx", "&default_transaction_isolation=serializable", 20},
		{"pgx with no prepared statements", "pgx", "&default_query_exec_mode=simple_protocol", 20},
		{"pq", "postgres", "", 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			from := newSQLite(t, c.parameters)
			if c.driver != "sqlite" {
				from = newPostgres(t, c.driver, c.parameters)
			}
			db := from.open(t)
			db.SetMaxOpenConns(c.connections)
			db.SetMaxIdleConns(20)
			require.NoError(t, storetest.Check(t.Context(), newStore(t, db)))
			assert.Zero(t, count(t, db, "winnow_conversations")+count(t, db, "winnow_texts"), "rows left after every conversation was deleted")
		})
	}
}

func TestReplicasThatStartTogetherShareTheTablesAndLoseNoUpdate(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		const replicas, savesEach = 6, 10
		var group sync.WaitGroup
		for range replicas {
			db := from.open(t)
			group.Go(func() {
				s, err := sqlstore.New(t.Context(), db)
				for saves := 0; assert.NoError(t, err) && saves < savesEach; {
					var old []byte
					if old, err = s.Load(t.Context(), "c"); err == nil {
						err = s.Swap(t.Context(), "c", old, append(old, '+'))
					}
					if errors.Is(err, winnow.ErrConflict) {
						err = nil
					} else {
						saves++
					}
				}
			})
		}
		group.Wait()
		state, err := newStore(t, from.open(t)).Load(t.Context(), "c")
		require.NoError(t, err)
		assert.Len(t, state, replicas*savesEach)
	})
}

func TestTablesOfANewerReleaseAreRefusedAndLeftAlone(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		db := from.open(t)
		save(t, newStore(t, db), "c", "text")
		run(t, db, "INSERT INTO winnow_migrations VALUES (2)")
		_, err := sqlstore.New(t.Context(), db)
		assert.ErrorContains(t, err, "version 2")
		assert.Equal(t, 1, count(t, db, "winnow_texts"))
	})
}

func TestNewOnlyReadsTablesThatAreUpToDate(t *testing.T) {
	from := newPostgres(t, "pgx", "")
	newStore(t, from.open(t))
	from.name += "&default_transaction_read_only=on"
	newStore(t, from.open(t))
}

// The rows here are frozen. If this fails, conversations that users have stored would break.
func TestTheFirstLayoutOpensWhole(t *testing.T) {
	db := newSQLite(t, "").open(t)
	s := newStore(t, db)
	run(t, db, `INSERT INTO winnow_conversations VALUES (CAST(':c' AS BLOB), 0, CAST('c' AS BLOB), CAST('state' AS BLOB))`)
	run(t, db, `INSERT INTO winnow_texts VALUES (CAST(':c' AS BLOB), CAST('0123456789ab' AS BLOB), CAST('text' AS BLOB))`)
	require.NoError(t, s.Swap(t.Context(), "c", []byte("state"), []byte("next")))
	text, err := s.Get(t.Context(), "c", ref)
	require.NoError(t, err)
	assert.Equal(t, "text", text)
}

func TestAnIDOfAnyLengthAndABatchOfAnySize(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		ctx, s := t.Context(), newStore(t, from.open(t))
		id := make([]byte, 100_000) // Random bytes do not compress to what an index can hold.
		_, _ = rand.Read(id)
		save(t, s, string(id), "text")
		ids, err := s.List(ctx, string(id[:50_000]))
		require.NoError(t, err)
		require.Equal(t, []string{string(id)}, ids)

		texts := map[string]string{}
		for i := range 2500 {
			texts[fmt.Sprintf("%012x", i)] = "text"
		}
		for range 2 {
			require.NoError(t, s.Put(ctx, ids[0], texts))
		}
		refs, err := s.Refs(ctx, ids[0])
		require.NoError(t, err)
		require.Len(t, refs, len(texts)+1)
		require.NoError(t, s.Remove(ctx, ids[0], refs[1:]))
		left, err := s.Refs(ctx, ids[0])
		require.NoError(t, err)
		assert.Equal(t, refs[:1], left)
	})
}

func TestExpireDeletesOnlyIdleConversations(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		ctx, db := t.Context(), from.open(t)
		s := newStore(t, db)
		for _, id := range []string{"idle", "listed", "read", "written"} {
			save(t, s, id, "text")
		}
		run(t, db, fmt.Sprint("UPDATE winnow_conversations SET used_ms = used_ms - ", (2*time.Hour).Milliseconds()))
		_, err := s.Load(ctx, "read")
		require.NoError(t, err)
		_, err = s.List(ctx, "listed")
		require.NoError(t, err)
		require.NoError(t, s.Swap(ctx, "written", []byte("text"), []byte("next")))

		deleted, err := s.Expire(ctx, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, 2, deleted)
		ids, err := s.List(ctx, "")
		require.NoError(t, err)
		assert.Equal(t, []string{"read", "written"}, ids)
		assert.Equal(t, 2, count(t, db, "winnow_texts"))

		_, err = s.Expire(ctx, 0)
		assert.ErrorContains(t, err, "must be positive", "an unset duration must not delete everything")
	})
}

func TestDeletedTextLeavesTheSQLiteFiles(t *testing.T) {
	for _, parameters := range []string{"", "?_pragma=journal_mode(wal)"} {
		from := newSQLite(t, parameters)
		s := newStore(t, from.open(t))
		save(t, s, "kept", "a text that stays")
		save(t, s, "c", strings.Repeat("a private text ", 2000))
		require.NoError(t, s.Put(t.Context(), "kept", map[string]string{"aa": "a private line"}))
		require.NoError(t, s.Remove(t.Context(), "kept", []string{"aa"}))
		require.NoError(t, s.Delete(t.Context(), "c"))

		paths, err := filepath.Glob(strings.TrimSuffix(from.name, parameters) + "*")
		require.NoError(t, err)
		var all string
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			all += string(data)
		}
		assert.Positive(t, strings.Count(all, "that stays"), parameters)
		assert.Zero(t, strings.Count(all, "private"), parameters)
	}
}

func TestALockedFileIsWaitedForButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, from := t.Context(), newSQLite(t, "")
		s, other := newStore(t, from.open(t)), from.open(t)
		other.SetMaxOpenConns(1)
		swap := func(id string) (time.Duration, error) {
			start := time.Now()
			err := s.Swap(ctx, id, nil, []byte("state"))
			return time.Since(start).Round(time.Second), err
		}

		run(t, other, "BEGIN EXCLUSIVE")
		took, err := swap("first")
		require.ErrorContains(t, err, "locked")
		assert.Equal(t, 5*time.Second, took)
		took, err = swap("first")
		require.ErrorContains(t, err, "locked")
		assert.Zero(t, took, "a long outage holds up nothing more")
		run(t, other, "COMMIT")
		_, err = swap("first")
		require.NoError(t, err)

		run(t, other, "BEGIN EXCLUSIVE")
		time.AfterFunc(2*time.Second, func() { run(t, other, "COMMIT") })
		took, err = swap("second")
		require.NoError(t, err)
		assert.Equal(t, 2*time.Second, took)
	})
}

// line watches a pool's connections to PostgreSQL.
type line struct {
	roundTrips atomic.Int64
	// loseAnswer makes a connection break when the next answer comes.
	loseAnswer atomic.Bool
}

type watchedConn struct {
	net.Conn
	line *line
	// asked says that something has been written since the last read.
	asked atomic.Bool
}

func (c *watchedConn) Write(data []byte) (int, error) {
	c.asked.Store(true)
	return c.Conn.Write(data)
}

func (c *watchedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if c.asked.Swap(false) {
		c.line.roundTrips.Add(1)
		if c.line.loseAnswer.Swap(false) {
			return 0, io.ErrUnexpectedEOF
		}
	}
	return n, err
}

func (l *line) open(t testing.TB, from source) *sql.DB {
	config, err := pgx.ParseConfig(from.name)
	require.NoError(t, err)
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return &watchedConn{Conn: conn, line: l}, err
	}
	// The driver would also ping a connection that has been idle for a second.
	db := stdlib.OpenDB(*config, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestASwapWhoseAnswerIsLostIsNoConflict(t *testing.T) {
	var l line
	s := newStore(t, l.open(t, newPostgres(t, "pgx", "")))
	save(t, s, "c", "one")
	require.NoError(t, s.Swap(t.Context(), "c", []byte("one"), []byte("two"))) // This prepares the statement.
	l.loseAnswer.Store(true)
	require.NoError(t, s.Swap(t.Context(), "c", []byte("two"), []byte("three")))
	require.False(t, l.loseAnswer.Load())
	assert.ErrorIs(t, s.Swap(t.Context(), "c", []byte("two"), []byte("three")), winnow.ErrConflict, "another writer with the same bytes")
}

func TestAFailureIsNotMistakenForAbsence(t *testing.T) {
	eachDatabase(t, func(t *testing.T, from source) {
		ctx, db := t.Context(), from.open(t)
		s := newStore(t, db)
		run(t, db, "DROP TABLE winnow_texts")
		run(t, db, "DROP TABLE winnow_conversations")
		_, loadErr := s.Load(ctx, "c")
		_, getErr := s.Get(ctx, "c", ref)
		_, listErr := s.List(ctx, "")
		for _, err := range []error{loadErr, getErr, listErr, s.Swap(ctx, "c", nil, []byte("x")), s.Put(ctx, "c", map[string]string{ref: "x"}), s.Delete(ctx, "c")} {
			assert.ErrorContains(t, err, "winnow_")
		}
	})
}

func TestAStoreWithoutADatabaseSaysSo(t *testing.T) {
	_, err := sqlstore.New(t.Context(), nil)
	assert.ErrorContains(t, err, "has no database")
	assert.ErrorContains(t, new(sqlstore.Store).Delete(t.Context(), "c"), "has no database")
}

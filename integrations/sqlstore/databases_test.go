package sqlstore_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/winnow/winnow/integrations/sqlstore"
)

// source is the arguments of sql.Open.
type source struct{ driver, name string }

func newSQLite(t testing.TB, parameters string) source {
	return source{"sqlite", filepath.Join(t.TempDir(), "chats.db") + parameters}
}

// newPostgres returns an empty schema on the server that .ci/postgres starts, or skips the test.
func newPostgres(t testing.TB, driver, parameters string) source {
	t.Helper()
	url := os.Getenv("WINNOW_POSTGRES")
	if url == "" {
		t.Skip("there is no PostgreSQL server; .ci/postgres starts one and runs this test")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	admin := source{"pgx", url}.open(t)
	admin.SetMaxIdleConns(0) // The server may be restarted before the cleanup.
	run(t, admin, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { run(t, admin, "DROP SCHEMA "+schema+" CASCADE") })
	return source{driver, url + "&search_path=" + schema + parameters}
}

func eachDatabase(t *testing.T, test func(*testing.T, source)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLite(t, "?_pragma=synchronous(off)")) })
	t.Run("postgres", func(t *testing.T) { test(t, newPostgres(t, "pgx", "")) })
}

func (s source) open(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(s.driver, s.name)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func newStore(t testing.TB, db *sql.DB) *sqlstore.Store {
	t.Helper()
	s, err := sqlstore.New(t.Context(), db)
	require.NoError(t, err)
	return s
}

func run(t testing.TB, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(context.Background(), statement)
	require.NoError(t, err)
}

func count(t testing.TB, db *sql.DB, table string) (rows int) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&rows))
	return rows
}

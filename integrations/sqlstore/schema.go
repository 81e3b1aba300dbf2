package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
)

// migration takes the tables from one version to the next. One that has been released never changes.
type migration struct{ postgres, sqlite []string }

// Everything is kept as bytes, because an id or a text need not be UTF-8 and no collation may touch it.
var migrations = []migration{{
	postgres: []string{
		`CREATE TABLE winnow_conversations (key bytea PRIMARY KEY, used_ms bigint NOT NULL, id bytea, state bytea NOT NULL)`,
		`CREATE TABLE winnow_texts (
			key bytea REFERENCES winnow_conversations ON DELETE CASCADE, ref bytea, body bytea NOT NULL, PRIMARY KEY (key, ref))`,
	},
	sqlite: []string{
		`CREATE TABLE winnow_conversations (key BLOB PRIMARY KEY, used_ms INTEGER NOT NULL, id BLOB, state BLOB NOT NULL)`,
		`CREATE TABLE winnow_texts (key BLOB NOT NULL, ref BLOB NOT NULL, body BLOB NOT NULL, PRIMARY KEY (key, ref))`,
		// SQLite ignores a foreign key unless every connection asks it not to.
		`CREATE TRIGGER winnow_delete AFTER DELETE ON winnow_conversations BEGIN DELETE FROM winnow_texts WHERE key = OLD.key; END`,
	},
}}

// The table winnow_migrations has a row for each migration that has been made.
const countMigrations = `SELECT count(*) FROM winnow_migrations`

// lockMigrations makes replicas that start together take turns. The number is "winnow" in ASCII.
const lockMigrations = `SELECT pg_advisory_xact_lock(x'77696e6e6f77'::bigint)`

// migrate brings the tables up to date, whole or not at all.
func (d *database) migrate(ctx context.Context) error {
	// A service may run with no right to create tables, once someone else has.
	var version int
	if d.row(ctx, countMigrations, nil, &version) == nil && version == len(migrations) {
		return nil
	}
	return d.attempt(ctx, true, func(conn *sql.Conn) error {
		var opts sql.TxOptions
		steps := []string{`CREATE TABLE IF NOT EXISTS winnow_migrations (version integer PRIMARY KEY)`}
		if !d.sqlite {
			// At a stricter level, the transaction would not see what was done while it waited for the lock.
			opts.Isolation, steps = sql.LevelReadCommitted, append([]string{lockMigrations}, steps...)
		}
		tx, err := conn.BeginTx(ctx, &opts)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := execAll(ctx, tx, steps...); err != nil {
			return err
		}
		if err := tx.QueryRowContext(ctx, countMigrations).Scan(&version); err != nil {
			return err
		}
		if version > len(migrations) {
			return fmt.Errorf("they are at version %d, and this release knows only %d", version, len(migrations))
		}
		for ; version < len(migrations); version++ {
			if steps = migrations[version].postgres; d.sqlite {
				steps = migrations[version].sqlite
			}
			if err := execAll(ctx, tx, append([]string{fmt.Sprintf(`INSERT INTO winnow_migrations VALUES (%d)`, version+1)}, steps...)...); err != nil {
				return err
			}
		}
		return tx.Commit()
	})
}

func execAll(ctx context.Context, tx *sql.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

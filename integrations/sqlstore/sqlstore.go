// Package sqlstore is a [winnow.Store] in a SQL database: PostgreSQL, so that any replica of a service
// can take a conversation's next turn, or SQLite, for a service on one machine.
//
//	db, err := sql.Open("pgx", url) // or sql.Open("sqlite", "chats.db")
//	shared, err := sqlstore.New(ctx, db)
//
// The package imports no driver. It is tested with pgx, lib/pq and modernc.org/sqlite, which needs no cgo.
//
// Apart from New, it opens no transaction, and a call never holds two connections. So a pool of one is
// enough, and a replica that dies holds no lock. A call that meets a restart of the database, a deadlock
// or a locked SQLite file is tried again for up to five seconds.
//
// Texts are not encrypted. SQLite is told to overwrite what is deleted, and Delete and Expire also empty its
// write-ahead log unless another connection is reading it. PostgreSQL frees deleted rows at its next vacuum.
package sqlstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// Store keeps conversations in the tables winnow_conversations and winnow_texts. It is safe for
// concurrent use. Make it with [New].
type Store struct{ db database }

var _ winnow.Store = (*Store)(nil)

// New returns the store in db. It creates the tables if they are missing, and migrates those of an earlier
// release. Replicas may call it at the same time. If the tables are up to date, it only reads.
//
// The tables go in the connection's current schema. The store never closes db, so the caller must.
func New(ctx context.Context, db *sql.DB) (*Store, error) {
	s := &Store{database{pool: db}}
	if err := s.db.detect(ctx); err != nil {
		return nil, failure("open", err)
	}
	if err := s.db.migrate(ctx); err != nil {
		return nil, failure("create the tables", err)
	}
	return s, nil
}

const (
	// readPrecision is how closely the time of the last read is recorded. Most reads then write nothing.
	readPrecision = time.Minute
	// rowsPerStatement keeps a statement well within every database's limit on parameters.
	rowsPerStatement = 200
)

// Load implements [winnow.Store]. It takes one round trip to PostgreSQL.
func (s *Store) Load(ctx context.Context, id string) (state []byte, err error) {
	now, stale := time.Now().UnixMilli(), time.Now().Add(-readPrecision).UnixMilli()
	const touch = `UPDATE winnow_conversations SET used_ms = $2 WHERE key = $1 AND used_ms < $3`
	if !s.db.sqlite {
		err = s.db.row(ctx, `WITH touched AS (`+touch+`) SELECT state FROM winnow_conversations WHERE key = $1`, []any{key(id), now, stale}, &state)
		return state, failure("load", err)
	}
	var used int64
	err = s.db.row(ctx, `SELECT state, used_ms FROM winnow_conversations WHERE key = $1`, []any{key(id)}, &state, &used)
	if err == nil && state != nil && used < stale {
		_, _, _ = s.db.exec(ctx, touch, key(id), now, stale) // This is no reason to fail a read.
	}
	return state, failure("load", err)
}

// Swap implements [winnow.Store].
func (s *Store) Swap(ctx context.Context, id string, old, next []byte) error {
	statement, args := `UPDATE winnow_conversations SET state = $2, used_ms = $3 WHERE key = $1 AND state = $4`, []any{key(id), next, time.Now().UnixMilli(), old}
	switch {
	case len(next) == 0:
		statement, args = `DELETE FROM winnow_conversations WHERE key = $1 AND state = $2`, []any{key(id), old}
	case len(old) == 0:
		statement, args[3] = `INSERT INTO winnow_conversations (key, state, used_ms, id) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, []byte(id)
	}
	changed, resent, err := s.db.exec(ctx, statement, args...)
	if err != nil || changed > 0 {
		return failure("save", err)
	}
	// The first attempt may have been made, and only its answer lost. A swap of nothing for nothing changes no row.
	if resent || len(old)+len(next) == 0 {
		if saved, err := s.Load(ctx, id); err != nil || bytes.Equal(saved, next) {
			return err
		}
	}
	return winnow.ErrConflict
}

// Put implements [winnow.Store].
func (s *Store) Put(ctx context.Context, id string, texts map[string]string) error {
	// The lock on the conversation's row makes a Delete wait, and then take these texts with it.
	// SQLite has one writer at a time, and needs none.
	row, lock := "($%d::bytea, $%d::bytea)", "FOR KEY SHARE OF c"
	if s.db.sqlite {
		row, lock = "($%d, $%d)", ""
	}
	// The order keeps two Puts from waiting for each other's rows.
	for refs := range slices.Chunk(slices.Sorted(maps.Keys(texts)), rowsPerStatement) {
		args, values := []any{key(id)}, make([]string, len(refs))
		for i, ref := range refs {
			values[i] = fmt.Sprintf(row, len(args)+1, len(args)+2)
			args = append(args, []byte(ref), []byte(texts[ref]))
		}
		changed, _, err := s.db.exec(ctx, `INSERT INTO winnow_texts AS t (key, ref, body)
			SELECT c.key, v.column1, COALESCE(v.column2, '')
			FROM winnow_conversations AS c, (VALUES `+strings.Join(values, ", ")+`) AS v WHERE c.key = $1 `+lock+`
			ON CONFLICT (key, ref) DO UPDATE SET body = excluded.body WHERE t.body <> excluded.body`, args...)
		if err != nil {
			return failure("archive", err)
		}
		if changed > 0 {
			continue
		}
		// Either the texts were there already, or there is no state. A state that is there now may be newer
		// than the statement, so it is a text that must be looked for.
		found, err := s.db.column(ctx, `SELECT ref FROM winnow_texts WHERE key = $1 AND ref = $2`, args[:2]...)
		if err != nil {
			return failure("archive", err)
		}
		if len(found) == 0 {
			return winnow.ErrConflict
		}
	}
	return nil
}

// Get implements [winnow.Store].
func (s *Store) Get(ctx context.Context, id, ref string) (string, error) {
	found, err := s.db.column(ctx, `SELECT body FROM winnow_texts WHERE key = $1 AND ref = $2`, key(id), []byte(ref))
	if err != nil {
		return "", failure("read", err)
	}
	if len(found) == 0 {
		return "", winnow.ErrNotFound
	}
	return found[0], nil
}

// Refs implements [winnow.Store].
func (s *Store) Refs(ctx context.Context, id string) ([]string, error) {
	refs, err := s.db.column(ctx, `SELECT ref FROM winnow_texts WHERE key = $1 ORDER BY ref`, key(id))
	return refs, failure("list the references", err)
}

// Remove implements [winnow.Store].
func (s *Store) Remove(ctx context.Context, id string, refs []string) error {
	for refs := range slices.Chunk(refs, rowsPerStatement) {
		args, values := []any{key(id)}, make([]string, len(refs))
		for i, ref := range refs {
			args = append(args, []byte(ref))
			values[i] = fmt.Sprint("$", len(args))
		}
		if _, _, err := s.db.exec(ctx, `DELETE FROM winnow_texts WHERE key = $1 AND ref IN (`+strings.Join(values, ", ")+`)`, args...); err != nil {
			return failure("remove", err)
		}
	}
	return nil
}

// Delete implements [winnow.Store].
func (s *Store) Delete(ctx context.Context, id string) error {
	changed, _, err := s.db.exec(ctx, `DELETE FROM winnow_conversations WHERE key = $1`, key(id))
	if changed > 0 {
		s.db.emptyLog(ctx)
	}
	return failure("delete", err)
}

// List implements [winnow.Store]. It reads only the part of the index that the prefix covers.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	first := key(prefix[:min(len(prefix), maxKeyID)])
	last := slices.Concat(first, bytes.Repeat([]byte{0xff}, maxKeyID+sha256.Size))
	ids, err := s.db.column(ctx, `SELECT id FROM winnow_conversations WHERE key BETWEEN $1 AND $2`, first, last)
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
	slices.Sort(ids)
	return ids, failure("list the conversations", err)
}

// Expire deletes the conversations whose state has been neither loaded nor saved for longer than idle, and
// returns how many it deleted. A load is recorded to the minute. Call it now and then, from any replica or from all.
func (s *Store) Expire(ctx context.Context, idle time.Duration) (deleted int, err error) {
	if idle <= 0 {
		return 0, failure("expire", fmt.Errorf("the idle time must be positive, not %s", idle))
	}
	// The times have no index, since every save would have to update it.
	before := time.Now().Add(-idle).UnixMilli()
	keys, err := s.db.column(ctx, `SELECT key FROM winnow_conversations WHERE used_ms < $1`, before)
	// A statement for each keeps the locks short, and spares a conversation that has just been used.
	for i := 0; err == nil && i < len(keys); i++ {
		var changed int64
		changed, _, err = s.db.exec(ctx, `DELETE FROM winnow_conversations WHERE key = $1 AND used_ms < $2`, []byte(keys[i]), before)
		deleted += int(changed)
	}
	if deleted > 0 {
		s.db.emptyLog(ctx)
	}
	return deleted, failure("expire", err)
}

// maxKeyID is how many bytes of an id its key holds. PostgreSQL cannot index a value of any length.
const maxKeyID = 256

// key returns the primary key for an id. It has the id's first bytes, so that a prefix is a range of keys, and
// then a hash if the id is longer. It starts with a colon because some drivers send no bytes as NULL.
func key(id string) []byte {
	if len(id) <= maxKeyID {
		return []byte(":" + id)
	}
	sum := sha256.Sum256([]byte(id))
	return append(key(id[:maxKeyID]), sum[:]...)
}

// failure adds the action to err. It returns nil if err is nil.
func failure(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("winnow/sqlstore: %s: %w", action, err)
}

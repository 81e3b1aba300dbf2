package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

// openDatabase opens a PostgreSQL URL, or else the SQLite file with that name.
func openDatabase(name string) (*sql.DB, error) {
	driver, connections := "pgx", 10
	if !strings.HasPrefix(name, "postgres://") && !strings.HasPrefix(name, "postgresql://") {
		// With one connection, the service's statements and Winnow's never find the file locked.
		driver, name, connections = "sqlite", name+"?_pragma=secure_delete(on)", 1
	}
	db, err := sql.Open(driver, name)
	if err == nil {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	return db, err
}

// histories is the service's own table. Winnow's tables do not take its place, because they hold only what
// compaction has changed or removed.
type histories struct{ db *sql.DB }

func (h histories) create(ctx context.Context) error {
	_, err := h.db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS chats (
		customer text, id text, messages text NOT NULL, used bigint NOT NULL, PRIMARY KEY (customer, id))`)
	return err
}

var errChanged = errors.New("another request changed or deleted this chat")

// extend saves what add makes of a chat's history. If any replica has changed or deleted the chat
// meanwhile, it saves nothing.
func (h histories) extend(ctx context.Context, c chat, add func([]message) ([]message, error)) error {
	var old string
	var history []message
	err := h.db.QueryRowContext(ctx, `INSERT INTO chats VALUES ($1, $2, '[]', $3)
		ON CONFLICT (customer, id) DO UPDATE SET used = $3 RETURNING messages`, c.user, c.id, time.Now().Unix()).Scan(&old)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(old), &history); err != nil {
		return err
	}
	if history, err = add(history); err != nil {
		return err
	}
	next, _ := json.Marshal(history) // Strings always encode.
	err = h.db.QueryRowContext(ctx, `UPDATE chats SET messages = $1 WHERE customer = $2 AND id = $3 AND messages = $4 RETURNING id`,
		string(next), c.user, c.id, old).Scan(new(string))
	if errors.Is(err, sql.ErrNoRows) {
		return errChanged
	}
	return err
}

// remove deletes a chat, or all of the user's chats if the id is empty.
func (h histories) remove(ctx context.Context, c chat) error {
	_, err := h.db.ExecContext(ctx, `DELETE FROM chats WHERE customer = $1 AND $2 IN (id, '')`, c.user, c.id)
	return err
}

func (h histories) expire(ctx context.Context, idle time.Duration) error {
	_, err := h.db.ExecContext(ctx, `DELETE FROM chats WHERE used < $1`, time.Now().Add(-idle).Unix())
	return err
}

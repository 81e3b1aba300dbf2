package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// database runs statements on the caller's pool, and waits out the failures that pass.
type database struct {
	pool   *sql.DB
	sqlite bool
	// queue is set for SQLite, which has one writer at a time and by default fails any other. Readers
	// join it too, unless wal says that there is a write-ahead log.
	queue *semaphore.Weighted
	wal   bool
	// failingSince is when statements began to fail, or nil if the last one did not.
	failingSince atomic.Pointer[time.Time]
}

// detect finds out which database this is.
func (d *database) detect(ctx context.Context) error {
	version, err := d.column(ctx, `SELECT version()`)
	if err == nil {
		if name := strings.Join(version, ""); !strings.HasPrefix(name, "PostgreSQL") {
			return fmt.Errorf("the database is %q, and not PostgreSQL or SQLite", name)
		}
		return nil
	}
	// This is how SQLite refuses the question.
	if !strings.Contains(err.Error(), "no such function") {
		return err
	}
	mode, err := d.column(ctx, `PRAGMA journal_mode`)
	d.sqlite, d.queue, d.wal = true, semaphore.NewWeighted(1), strings.Join(mode, "") == "wal"
	return err
}

// exec runs a statement and returns how many rows it changed. Resent says that an earlier attempt may have
// been carried out too.
func (d *database) exec(ctx context.Context, statement string, args ...any) (changed int64, resent bool, err error) {
	err = d.attempt(ctx, true, func(conn *sql.Conn) error {
		if d.sqlite {
			// Without this, a removed text would stay readable in the file's free pages.
			if _, err := conn.ExecContext(ctx, `PRAGMA secure_delete = ON`); err != nil {
				return err
			}
		}
		result, err := conn.ExecContext(ctx, d.dialect(statement), args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		resent = resent || err != nil && disconnected(err)
		return err
	})
	return changed, resent, err
}

// query calls read with the rows of a statement. It may do so again, if an attempt fails.
func (d *database) query(ctx context.Context, statement string, args []any, read func(*sql.Rows) error) error {
	return d.attempt(ctx, false, func(conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, d.dialect(statement), args...)
		if err != nil {
			return err
		}
		return errors.Join(read(rows), rows.Err(), rows.Close())
	})
}

// row reads the first row of a statement into values. If there is none, it leaves them as they are.
func (d *database) row(ctx context.Context, statement string, args []any, values ...any) error {
	return d.query(ctx, statement, args, func(rows *sql.Rows) error {
		if !rows.Next() {
			return nil
		}
		return rows.Scan(values...)
	})
}

// column returns the one column of a statement's rows.
func (d *database) column(ctx context.Context, statement string, args ...any) (values []string, err error) {
	err = d.query(ctx, statement, args, func(rows *sql.Rows) error {
		for values = nil; rows.Next(); {
			var value sql.NullString
			if err := rows.Scan(&value); err != nil {
				return err
			}
			values = append(values, value.String)
		}
		return nil
	})
	return values, err
}

// dialect rewrites a statement's parameters for SQLite, to which $2 is a name and not a position.
func (d *database) dialect(statement string) string {
	if d.sqlite {
		return strings.ReplaceAll(statement, "$", "?")
	}
	return statement
}

// emptyLog clears SQLite's write-ahead log, which has old copies of the rows that were deleted. That fails
// if another connection is reading, and later writes then overwrite the log.
func (d *database) emptyLog(ctx context.Context) {
	if d.wal {
		_, _, _ = d.exec(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
}

const (
	// patience is how long a database may fail before calls stop waiting for it. It outlasts a restart. From then
	// until the database answers again, each call is tried once, so that a long outage holds up nothing.
	patience = 5 * time.Second
	// The pause between two attempts doubles, up to the longest.
	firstPause, longestPause = 2 * time.Millisecond, 200 * time.Millisecond
)

// attempt runs do on one connection, and again for as long as its failure may pass.
func (d *database) attempt(ctx context.Context, writes bool, do func(*sql.Conn) error) error {
	if d.pool == nil {
		return errors.New("the Store has no database: give one to New")
	}
	var since *time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := d.once(ctx, writes, do)
		if err == nil {
			d.failingSince.Store(nil)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err() // Drivers have words of their own for this.
		}
		if !disconnected(err) && !contended(err) {
			return err
		}
		if since == nil {
			since = new(time.Now())
			if earlier := d.failingSince.Load(); !d.failingSince.CompareAndSwap(nil, since) && earlier != nil {
				since = earlier
			}
		}
		if time.Since(*since) > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

func (d *database) once(ctx context.Context, writes bool, do func(*sql.Conn) error) error {
	if d.sqlite && (writes || !d.wal) {
		if err := d.queue.Acquire(ctx, 1); err != nil {
			return err
		}
		defer d.queue.Release(1)
	}
	conn, err := d.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(conn)
}

// disconnected reports whether a connection was lost or refused, which includes a server that is stopping or starting.
func disconnected(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || hasCode(err, "08") || hasCode(err, "57P") ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// contended reports whether a statement was turned away because of others: by a conflict between
// transactions, by the limit on connections, or by a locked SQLite file.
func contended(err error) bool {
	return hasCode(err, "40") || hasCode(err, "53300") || strings.Contains(err.Error(), "is locked")
}

// hasCode reports whether err has a SQLSTATE that starts with prefix.
func hasCode(err error, prefix string) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && strings.HasPrefix(coded.SQLState(), prefix)
}

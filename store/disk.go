package store

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
	// tempFile is where a file is written before it gets its name. One name is enough, because a
	// writer holds the conversation's lock. If a writer is killed, the next one replaces its file.
	tempFile = "tmp"
	// writeBufferBytes lets many small texts go to the file in one system call.
	writeBufferBytes = 64 << 10
	// lockPause is the wait between two tries for a lock that another process holds.
	lockPause = 2 * time.Millisecond
)

// lock waits until it has the file at path to itself. The end of the process releases the lock, even
// by a crash. It polls because a call that blocks in the operating system could not be cancelled.
func lock(ctx context.Context, path string) (*flock.Flock, error) {
	file := flock.New(path)
	_, err := file.TryLockContext(ctx, lockPause)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), dirMode); err == nil {
			_, err = file.TryLockContext(ctx, lockPause)
		}
	}
	return file, err
}

// write saves the pieces, one after another, as the file with that name in a conversation's directory.
// The file is replaced whole or not at all, and is on disk when write returns.
func write(ctx context.Context, dir, name string, pieces ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path, temp := filepath.Join(dir, name), filepath.Join(dir, tempFile)
	defer os.Remove(temp)
	if err := writeSynced(temp, pieces); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return syncDir(dir)
}

// makeDir creates dir if it is missing, and returns once that is on disk.
func makeDir(dir string) error {
	err := os.Mkdir(dir, dirMode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

// finishKilledWrite stands in for a write of what dir holds already. A process that was killed
// may have left a temporary file there, or renamed one without making the new name durable.
func finishKilledWrite(dir string) error { return remove(dir, tempFile) }

func writeSynced(path string, pieces []string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, writeBufferBytes)
	for _, piece := range pieces {
		_, _ = buffer.WriteString(piece) // Flush returns the first error.
	}
	return errors.Join(buffer.Flush(), file.Sync(), file.Close())
}

// remove deletes name from dir, if it is there, and returns once that is on disk.
func remove(dir, name string) error {
	if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
		return err
	}
	return unlessMissing(syncDir(dir))
}

// syncDir makes the names in dir durable. Windows cannot sync a directory.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

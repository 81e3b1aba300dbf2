package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
	// tempFile can have one name because writers hold the lock. What a killed
	// writer leaves there, the next one replaces.
	tempFile = "tmp"
	// maxLockPause is the longest wait between two tries for a lock.
	maxLockPause = 16 * time.Millisecond
)

// errBusy says that someone else holds the lock.
var errBusy = errors.New("locked")

// lock waits for sole use of the file at path, until the result is closed. The
// operating system holds the lock, so it ends with the process, however that
// ends. It polls because a blocking call could not be cancelled.
func lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return nil, err
	}
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, maxLockPause) {
		if file, err := tryLock(path); !errors.Is(err, errBusy) {
			return file, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil, &fs.PathError{Op: "lock", Path: path, Err: ctx.Err()}
}

// write puts files in dir, each whole or not at all, and returns once they are on disk.
func write(ctx context.Context, dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	err := os.Mkdir(dir, dirMode)
	if err == nil {
		err = syncDir(filepath.Dir(dir))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp := filepath.Join(dir, tempFile)
	defer os.Remove(temp)
	for name, data := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		if saved, err := os.ReadFile(path); err == nil && bytes.Equal(saved, data) {
			continue // reading is far cheaper than syncing
		}
		if err := writeSynced(temp, data); err != nil {
			return err
		}
		if err := os.Rename(temp, path); err != nil {
			return err
		}
	}
	return syncDir(dir)
}

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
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

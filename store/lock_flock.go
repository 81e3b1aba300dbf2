//go:build unix && !aix && (!solaris || illumos)

package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// tryLock uses flock, which belongs to the open file and so keeps goroutines
// apart as well as processes.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return nil, errBusy
	}
	return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
}

//go:build unix && !aix && (!solaris || illumos)

package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// quickOpen changes nothing for a regular file. Without it, package os spends four system calls
// on setting and clearing this flag at every open, which adds up over the many Gets of a search.
const quickOpen = syscall.O_NONBLOCK

// tryLock uses flock. Such a lock belongs to the open file and not to the process, so it keeps
// goroutines apart as well as processes.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|quickOpen, fileMode)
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

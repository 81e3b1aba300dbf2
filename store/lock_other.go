//go:build !windows && !(unix && !aix && (!solaris || illumos))

package store

import (
	"errors"
	"io/fs"
	"os"
)

// quickOpen is a flag for os.OpenFile that this system has no need of.
const quickOpen = 0

// tryLock fails where there is no flock, so that the rest of the package still builds there.
func tryLock(path string) (*os.File, error) {
	return nil, &fs.PathError{Op: "lock", Path: path, Err: errors.ErrUnsupported}
}

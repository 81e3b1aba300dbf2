package tooluse

import (
	"path"
	"strings"
	"unicode"

	"github.com/winnow/winnow/compaction"
)

// These limits keep the result in proportion to the input, which could
// otherwise repeat a long directory for every short name.
const (
	maxPath     = 1024 // bytes
	maxAccesses = 1000 // in one call
)

// list holds accesses in the order in which they happen.
type list []compaction.FileAccess

// add appends a, with its path resolved against dir, if it names a file.
func (l *list) add(dir string, a compaction.FileAccess) {
	if len(*l) >= maxAccesses || isDirectory(a.Path) {
		return
	}
	a.Path = resolve(dir, a.Path)
	if a.Path != unknown && !strings.HasPrefix(a.Path, "/dev/") {
		*l = append(*l, a)
	}
}

// distrust makes every read partial.
func (l list) distrust() {
	for i := range l {
		l[i].Partial = l[i].Op == compaction.FileRead
	}
}

// unknown stands for a word or a directory that only a running shell could
// work out. No real path holds a NUL.
const unknown = "\x00"

// resolve returns the clean path that name has in dir, or unknown.
func resolve(dir, name string) string {
	if isAbsolute(name) {
		dir = ""
	}
	if name == "" || len(dir)+len(name) > maxPath || strings.Contains(name, "://") {
		return unknown
	}
	// This is asked before cleaning, since ".." would cancel an unknown part.
	if strings.ContainsFunc(dir+name, unicode.IsControl) {
		return unknown
	}
	return path.Join(dir, name)
}

func isAbsolute(name string) bool {
	drive := len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/')
	return drive || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~")
}

func isDirectory(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || base == "." || base == ".." || base == "~"
}

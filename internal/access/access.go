// Package access recognises the files that a tool call reads and changes.
//
// It sees only the call, so it reports what was asked for, whether or not that
// succeeded. It errs on the safe side: a path that only a running shell could
// work out is left out, and a read that might not show all of its lines is
// partial. What a script or a compiler does to files is not seen.
package access

import (
	"path"
	"strings"
	"unicode"
)

// Op is what a call does to a file.
type Op string

// The operations.
const (
	Read Op = "read"
	// Edit changes part of a file.
	Edit Op = "edit"
	// Write creates, replaces or deletes a file.
	Write Op = "write"
)

// Access is one use of a file.
type Access struct {
	// Path is clean. It stays relative if the call names no directory.
	Path string
	Op   Op
	// From and To are the lines read, inclusive and counted from 1. Zero means
	// the start and the end.
	From, To int
	// Partial marks a read whose lines are unknown, filtered or mixed with other
	// output. What it shows lies within From and To, but need not cover them.
	Partial bool
}

// These limits keep the result in proportion to the input, which could
// otherwise repeat a long directory for every short name.
const (
	maxPath     = 1024 // bytes
	maxAccesses = 1000 // in one call
)

// list holds accesses in the order in which they happen.
type list []Access

// add appends a, with its path resolved against dir, if it names a file.
func (l *list) add(dir string, a Access) {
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
		l[i].Partial = l[i].Op == Read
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

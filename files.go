package winnow

import (
	"sync"

	"github.com/winnow/winnow/internal/access"
)

// FileOp is what a tool call does to a file.
type FileOp string

// The file operations.
const (
	FileRead FileOp = "read"
	// FileEdit changes part of a file.
	FileEdit FileOp = "edit"
	// FileWrite creates, replaces or deletes a file.
	FileWrite FileOp = "write"
)

// FileAccess is one use of a file by a tool call.
type FileAccess struct {
	Path string
	Op   FileOp
	// From and To are the lines read, inclusive and counted from 1. Zero means
	// the start and the end.
	From, To int
	// Partial marks a read whose lines are unknown or filtered. It never
	// supersedes another read.
	Partial bool
}

func usualFiles(call Part) []FileAccess {
	var files []FileAccess
	for _, a := range access.Of(call.Name, call.Text) {
		files = append(files, FileAccess{Path: a.Path, Op: FileOp(a.Op), From: a.From, To: a.To, Partial: a.Partial})
	}
	return files
}

// remembered returns a recogniser that reads each call once, however many times
// a pass asks about it.
func remembered(files func(Part) []FileAccess) func(Part) []FileAccess {
	var mu sync.Mutex
	known := map[partKey][]FileAccess{}
	return func(call Part) []FileAccess {
		mu.Lock()
		defer mu.Unlock()
		key := keyOf(&call)
		accesses, ok := known[key]
		if !ok {
			accesses = files(call)
			known[key] = accesses
		}
		return accesses
	}
}

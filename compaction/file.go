package compaction

// FileOp is what a tool call does to a file.
type FileOp string

// The file operations.
const (
	// FileRead reads a file, or a part of it.
	FileRead FileOp = "read"
	// FileEdit changes part of a file.
	FileEdit FileOp = "edit"
	// FileWrite creates, replaces or deletes a file.
	FileWrite FileOp = "write"
)

// FileAccess is one use of a file by a tool call.
type FileAccess struct {
	// Path stays relative if the call names no directory.
	Path string
	Op   FileOp
	// From and To are the first and the last line that were read, counted from 1. Zero means
	// the start of the file for From, and its end for To.
	From, To int
	// Partial marks a read whose lines are unknown or filtered. Such a read never makes an
	// earlier one out of date.
	Partial bool
}

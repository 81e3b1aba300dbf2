// Package digest is the text that stands in for removed steps. The text is the
// digest's only state: it is parsed, updated and rendered again at each
// compaction, so a history that holds one needs nothing else to carry on.
package digest

import "strings"

const (
	frameOpen  = "<context-digest>\n"
	frameClose = "\n</context-digest>"
)

// Digest is a handover from the steps that were removed.
type Digest struct {
	// Steps counts the steps removed so far.
	Steps int
	// Carried counts the system messages that were moved from those steps to
	// the end of the opening.
	Carried int
	// Recall names the tool that reads references, if the harness offers it.
	Recall string

	Notes []string
	User  []Quote
	// Omitted counts the user's messages that User no longer has room for.
	Omitted int
	Summary string
	// Log has a line for each thing said or done, oldest first.
	Log []string
	// Sources are the files and commands, most recently used first.
	Sources []Source
	// Latest describes the newest step when even that had to go.
	Latest string
}

// Quote is something that the user wrote.
type Quote struct {
	Text string
	// Pinned quotes are never shortened. Nor are Newest ones, the parts of the
	// user's last message, while anything else will do.
	Pinned, Newest bool
	// Short says that the middle is gone. Ref, if any, has the whole.
	Short bool
	Ref   string
}

// Source is a file or a command, and what is remembered from it.
type Source struct {
	// Title is the path or the command, on one line. A source with none holds
	// the names that belong to no other.
	Title string
	File  bool
	// Step is the last step that used it.
	Step int
	// Ranges lists the lines read, such as "1-80" or "all".
	Ranges []string
	Edited bool
	// Mark identifies the content last seen: "ref …" if it is archived, else "hash …".
	Mark string
	// Used are names that the agent wrote, and Seen are names that it only read.
	Used, Seen []string
	// Wrote and Saw are excerpts, each a run of whole lines.
	Wrote, Saw []string
}

// Is reports whether text is framed as a digest.
func Is(text string) bool {
	return len(text) >= len(frameOpen)+len(frameClose) &&
		strings.HasPrefix(text, frameOpen) && strings.HasSuffix(text, frameClose)
}

func (d *Digest) empty() bool {
	return d.Carried <= 0 && len(d.Notes)+len(d.User)+len(d.Summary)+len(d.Log)+len(d.Sources)+len(d.Latest) == 0
}

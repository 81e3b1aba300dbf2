package transcript

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/wire"
)

// When Codex forks a thread, or goes on with a long one in a new file, it does not copy the history. The new
// log's header names the log that has it, and the offset at which it ends there.

// mostBases bounds a chain of such logs, which might be a loop.
const mostBases = 256

var rolloutID = regexp.MustCompile(`^[0-9a-fA-F-]+$`)

// withCodexBase returns a text with the history that it inherits after its header, as far as that can be found
// near path. Any text but such a Codex log is returned as it is.
func withCodexBase(text []byte, path string, depth int) []byte {
	header, rest, _ := bytes.Cut(text, []byte("\n"))
	base := gjson.GetBytes(header, "payload.history_base")
	id, end := base.Get("thread_id").Str, int(base.Get("end_byte_offset").Int())
	if !rolloutID.MatchString(id) || end <= 0 || depth == mostBases {
		return text
	}
	for _, other := range rolloutsNamed(id, path) {
		// An offset that is not at a line's end is into another text than this one.
		if whole, _ := readFile(other); end <= len(whole) && whole[end-1] == '\n' && len(text)+end <= wire.MaxBytes {
			return slices.Concat(header, []byte("\n"), withCodexBase(whole[:end], other, depth+1), rest)
		}
	}
	return text
}

// rolloutsNamed returns the logs with an id that are beside the one at path, or elsewhere in its Codex's home.
func rolloutsNamed(id, path string) (paths []string) {
	dir, _ := filepath.Abs(filepath.Dir(path)) // Without it, nothing is found.
	home := filepath.Join(dir, "..", "..", "..", "..")
	if filepath.Base(dir) == "archived_sessions" {
		home = filepath.Dir(dir)
	}
	for _, at := range [][2]string{{dir, ""}, {home, "sessions/*/*/*/"}, {home, "archived_sessions/"}} {
		names, _ := fs.Glob(os.DirFS(at[0]), at[1]+"rollout-*"+id+".jsonl*") // The pattern is valid.
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(at[0], name)); err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Join(at[0], name))
			}
		}
	}
	return paths
}

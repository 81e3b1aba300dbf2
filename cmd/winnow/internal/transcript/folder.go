package transcript

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

// HasExtension reports whether a path ends as the name of a transcript does.
func HasExtension(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
}

// isCompressed reports whether a path names a compressed transcript. Codex compresses
// its older logs.
func isCompressed(path string) bool {
	ext := filepath.Ext(path)
	return (ext == ".zst" || ext == ".gz") && HasExtension(strings.TrimSuffix(path, ext))
}

// Open reads the file at a path, as [Read] does.
func Open(path string, given winnow.Provider) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := Read(file, given)
	if err != nil && isCompressed(path) {
		return nil, errors.New("it is compressed; unpack it first")
	}
	return f, err
}

// Find returns the files in a folder and below it that may be transcripts, in lexical
// order. It passes over hidden files and folders. It also returns any folder that it
// cannot list, for [OpenFound] to report.
func Find(dir string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, loggedRecord fs.DirEntry, err error) error {
		switch hidden := strings.HasPrefix(filepath.Base(path), "."); {
		case path == ".":
			return err
		case hidden && loggedRecord.IsDir():
			return fs.SkipDir
		case err != nil || !hidden && !loggedRecord.IsDir() && (HasExtension(path) || isCompressed(path)):
			paths = append(paths, filepath.Join(dir, path))
		}
		return nil
	})
	return paths, err
}

// OpenFound is [Open] for a path from [Find]. It also refuses a file that is empty,
// or that would count a conversation twice, or count a part of one as a whole.
func OpenFound(path string, given winnow.Provider) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file") // Opening a named pipe would wait for ever.
	}
	f, err := Open(path, given)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.Conversations, func(c Conversation) bool { return len(c.Body.Prompt.Messages) > 0 }) {
		return nil, errors.New("it has no messages") // An empty array is a list of anything.
	}
	if f.subAgent {
		return nil, errors.New("it is a sub-agent's log")
	}
	// To resume an old .json session, Gemini CLI copies it into a .jsonl file beside it.
	if _, err := os.Stat(path + "l"); err == nil && f.Origin.Kind == geminiLog {
		return nil, errors.New("the session goes on in the .jsonl file of the same name")
	}
	return f, nil
}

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
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(unpackedName(path))))
}

func unpackedName(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, ".zst"), ".gz")
}

// Open reads the file at a path, as [Read] does. The file of a session in opencode's storage stands for
// the files of its messages too, and a Codex log for the history that it inherits.
func Open(path string, given winnow.Provider) (*File, error) {
	if storage := filepath.Join(path, "..", "..", ".."); strings.HasPrefix(filepath.Base(path), "ses_") && isOpencodeStorage(storage) {
		export, err := gatherOpencode(storage, path)
		if err != nil {
			return nil, err
		}
		return decode([]byte(export), given)
	}
	raw, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return decode(withCodexBase(raw, path, 0), given)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return unpack(file)
}

// Find returns the files in a folder and below it that may be transcripts, in lexical
// order. It passes over hidden files and folders, and the files of opencode's single messages.
// It also returns any folder that it cannot list, for [OpenFound] to report.
func Find(dir string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := strings.HasPrefix(filepath.Base(path), "."); {
		case path == ".":
			return err
		case entry.IsDir() && (hidden || entry.Name() != "session" && isOpencodeStorage(filepath.Join(dir, path, ".."))):
			return fs.SkipDir
		case err != nil || !hidden && !entry.IsDir() && HasExtension(path):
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
	if _, err := os.Stat(unpackedName(path)); err == nil && unpackedName(path) != path {
		return nil, errors.New("it is also there unpacked")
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

package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
)

// A text file holds one text, after a line with its checksum, and is named by its reference.
//
// Checkpoint notes are written as text files, so that each can be removed when the state no longer
// names it. They have a subdirectory of their own, which is quick to list at every Swap. The first
// release wrote every text as a text file in the conversation's directory, and those are still read.
const (
	textSuffix    = ".txt"
	checkpointDir = "checkpoints"
)

func readTextFile(dir, ref string) (string, error) {
	path := filepath.Join(dir, ref+textSuffix)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", winnow.ErrNotFound
	}
	if err != nil {
		return "", err
	}
	sum, text, _ := strings.Cut(string(data), "\n")
	if sum != checksum(ref, text) {
		return "", damaged(path)
	}
	return text, nil
}

// listTextFiles returns the references of the text files in dir.
func listTextFiles(dir string) (refs []string, err error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if ref, ok := strings.CutSuffix(file.Name(), textSuffix); ok && validRef(ref) {
			refs = append(refs, ref)
		}
	}
	return refs, unlessMissing(err)
}

// removeTextFiles removes those of the texts that are text files in dir, and returns once that is on disk.
func removeTextFiles(dir string, refs []string) error {
	var failures []error
	for _, ref := range refs {
		if !validRef(ref) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, ref+textSuffix)); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return errors.Join(append(failures, syncDir(dir))...)
}

// readCheckpoint returns a checkpoint note of the conversation in dir.
func readCheckpoint(dir, ref string) (string, error) {
	notes := filepath.Join(dir, checkpointDir)
	if _, err := os.Stat(filepath.Join(notes, ref+textSuffix)); errors.Is(err, fs.ErrNotExist) {
		// To the first release, a reference of this form was like any other.
		return readTextFile(dir, ref)
	}
	return readTextFile(notes, ref)
}

// writeCheckpoints saves checkpoint notes for the conversation in dir.
func writeCheckpoints(ctx context.Context, dir string, notes map[string]string) error {
	for ref, text := range notes {
		if err := write(ctx, dir, filepath.Join(checkpointDir, ref+textSuffix), checksum(ref, text), "\n", text); err != nil {
			return err
		}
	}
	return nil
}

// dropCheckpoints removes the notes that state does not name. It reports no failure and syncs
// nothing, because the state is saved already and the next Swap removes whatever is left.
func dropCheckpoints(dir string, state []byte) {
	if !archive.ShowsReferences(state) {
		return
	}
	refs, _ := listTextFiles(filepath.Join(dir, checkpointDir))
	for _, ref := range refs {
		if !bytes.Contains(state, []byte(ref)) {
			_ = os.Remove(filepath.Join(dir, checkpointDir, ref+textSuffix))
		}
	}
}

// checksum covers the reference too, to catch a file under the wrong name.
func checksum(ref, text string) string { return hash(ref + "\n" + text) }

// damaged is the error for a text that fails its check. The text is lost, so it counts as not found.
func damaged(path string) error { return fmt.Errorf("%s is damaged: %w", path, winnow.ErrNotFound) }

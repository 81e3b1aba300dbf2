package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow/winnow"
)

// A text file holds one text, after a line with its checksum, and is named by its reference. Earlier
// releases wrote such files, which are read where they are.
const textSuffix = ".txt"

// textDirs returns the places where the conversation in dir may have text files.
func textDirs(dir string) []string { return []string{filepath.Join(dir, "checkpoints"), dir} }

func readTextFile(dir, ref string) (string, error) {
	for _, dir := range textDirs(dir) {
		path := filepath.Join(dir, ref+textSuffix)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		sum, text, _ := strings.Cut(string(data), "\n")
		if err == nil && sum != checksum(ref, text) {
			return "", damaged(path)
		}
		return text, err
	}
	return "", winnow.ErrNotFound
}

// listTextFiles returns the references of a conversation's text files.
func listTextFiles(dir string) (refs []string, err error) {
	for _, dir := range textDirs(dir) {
		files, err := os.ReadDir(dir)
		if unlessMissing(err) != nil {
			return nil, err
		}
		for _, file := range files {
			if ref, ok := strings.CutSuffix(file.Name(), textSuffix); ok && validRef(ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs, nil
}

// removeTextFiles removes those of the texts that are text files, and returns once that is on disk.
func removeTextFiles(dir string, refs []string) (err error) {
	for _, dir := range textDirs(dir) {
		for _, ref := range refs {
			if validRef(ref) {
				err = errors.Join(err, unlessMissing(os.Remove(filepath.Join(dir, ref+textSuffix))))
			}
		}
		err = errors.Join(err, unlessMissing(syncDir(dir)))
	}
	return err
}

// checksum covers the reference too, to catch a file under the wrong name.
func checksum(ref, text string) string { return hash(ref + "\n" + text) }

// damaged is the error for a text that fails its check. The text is lost, so it counts as not found.
func damaged(path string) error { return fmt.Errorf("%s is damaged: %w", path, winnow.ErrNotFound) }

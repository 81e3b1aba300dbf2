package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// histories is a folder that stands in for the service's own database. Winnow's store does not take
// its place, because that holds only what compaction has changed or removed.
type histories string

// path hashes the names, so that neither can reach outside the folder.
func (h histories) path(c chat) string {
	return filepath.Join(string(h), fmt.Sprintf("%x.json", sha256.Sum256(fmt.Appendf(nil, "%q %q", c.user, c.id))))
}

func (h histories) load(c chat) (history []message, err error) {
	data, err := os.ReadFile(h.path(c))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &history)
	}
	return history, err
}

func (h histories) save(c chat, history []message) error {
	data, err := json.Marshal(history)
	if err != nil {
		return err
	}
	return os.WriteFile(h.path(c), data, 0o600)
}

func (h histories) remove(c chat) error { return os.RemoveAll(h.path(c)) }

package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

const (
	dirSuffix  = ".winnow"
	stateFile  = "state"
	textSuffix = ".txt"
)

var (
	dirPattern = regexp.MustCompile(`^[0-9a-f]{64}\.winnow$`)
	refPattern = regexp.MustCompile(`^[0-9a-f]{1,128}$`)
)

// Folder keeps conversations in a directory, each in a subdirectory that only
// its owner can read. Processes on one machine can share it. Whatever a call
// has saved survives a crash, and a call that is cut short leaves the old state
// or the new, whole.
//
// A Folder has no bound on its size: call Delete or Expire.
type Folder struct{ root string }

var _ winnow.Store = (*Folder)(nil)

// NewFolder returns the store in dir, which it creates if need be.
func NewFolder(dir string) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("store: the folder's path is empty")
	}
	// Absolute, because agents change their working directory.
	root, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(root, dirMode)
	}
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	return &Folder{root}, nil
}

// Load implements [winnow.Store].
func (f *Folder) Load(ctx context.Context, id string) (state []byte, err error) {
	err = f.use(ctx, id, func(dir string) (err error) {
		state, err = readState(dir)
		return err
	})
	return state, err
}

// Swap implements [winnow.Store].
func (f *Folder) Swap(ctx context.Context, id string, old, next []byte) error {
	return f.use(ctx, id, func(dir string) error {
		saved, err := readState(dir)
		switch {
		case err != nil:
			return err
		case !bytes.Equal(saved, old):
			return winnow.ErrConflict
		case len(next) == 0:
			return remove(dir, stateFile)
		}
		return write(ctx, dir, map[string][]byte{stateFile: next})
	})
}

// Put implements [winnow.Store]. A reference must be 1 to 128 lower-case hex digits.
func (f *Folder) Put(ctx context.Context, id string, texts map[string]string) error {
	files := make(map[string][]byte, len(texts))
	for ref, text := range texts {
		if !refPattern.MatchString(ref) {
			return fmt.Errorf("store: reference %.40q is not 1 to 128 lower-case hex digits", ref)
		}
		files[ref+textSuffix] = []byte(checksum(ref, text) + "\n" + text)
	}
	return f.use(ctx, id, func(dir string) error { return write(ctx, dir, files) })
}

// Get implements [winnow.Store]. A text that fails its checksum is lost, so the
// error wraps [winnow.ErrNotFound]; putting the text again mends it.
func (f *Folder) Get(ctx context.Context, id, ref string) (text string, err error) {
	if !refPattern.MatchString(ref) {
		return "", winnow.ErrNotFound
	}
	err = f.use(ctx, id, func(dir string) error {
		path := filepath.Join(dir, ref+textSuffix)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return winnow.ErrNotFound
		}
		if err != nil {
			return err
		}
		sum, rest, _ := strings.Cut(string(data), "\n")
		if sum != checksum(ref, rest) {
			return fmt.Errorf("%s is damaged: %w", path, winnow.ErrNotFound)
		}
		text = rest
		return nil
	})
	return text, err
}

// Refs implements [winnow.Store].
func (f *Folder) Refs(ctx context.Context, id string) (refs []string, err error) {
	err = f.use(ctx, id, func(dir string) error {
		files, err := os.ReadDir(dir) // sorted, and "." sorts before every digit
		for _, file := range files {
			if ref, ok := strings.CutSuffix(file.Name(), textSuffix); ok && refPattern.MatchString(ref) {
				refs = append(refs, ref)
			}
		}
		return unlessMissing(err)
	})
	return refs, err
}

// Delete implements [winnow.Store].
func (f *Folder) Delete(ctx context.Context, id string) error {
	return f.use(ctx, id, removeConversation)
}

// Expire deletes the conversations that have been neither read nor written for
// longer than idle, and returns how many. It goes on past one that it cannot
// delete, and leaves alone whatever else is in the directory.
func (f *Folder) Expire(ctx context.Context, idle time.Duration) (int, error) {
	if idle <= 0 {
		return 0, fmt.Errorf("store: the idle time must be positive, not %s", idle)
	}
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return 0, fmt.Errorf("store: %w", err)
	}
	var failures []error
	deleted := 0
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return deleted, err
		}
		if !entry.IsDir() || !dirPattern.MatchString(entry.Name()) {
			continue
		}
		failures = append(failures, f.locked(ctx, entry.Name(), func(dir string) error {
			info, err := os.Stat(dir)
			if err != nil || time.Since(info.ModTime()) <= idle {
				return unlessMissing(err)
			}
			if err := removeConversation(dir); err != nil {
				return err
			}
			deleted++
			return nil
		}))
	}
	return deleted, errors.Join(failures...)
}

// use runs do on id's directory, which may not exist, and notes the time for Expire.
func (f *Folder) use(ctx context.Context, id string, do func(dir string) error) error {
	// A hash is a safe name for any id: no separator, device name or letter case.
	return f.locked(ctx, hash(id)+dirSuffix, func(dir string) error {
		// This fails when nothing is saved, and is never a reason to fail the call.
		defer func() { _ = os.Chtimes(dir, time.Time{}, time.Now()) }()
		return do(dir)
	})
}

// locked runs do with a conversation's directory to itself. Readers lock too,
// because Windows cannot replace a file that is open.
func (f *Folder) locked(ctx context.Context, name string, do func(dir string) error) error {
	if f.root == "" {
		return errors.New("store: a Folder must come from NewFolder")
	}
	// Deleting a lock file would let two processes lock two files of one name. So
	// they stay, and conversations share 256 of them.
	held, err := lock(ctx, filepath.Join(f.root, "locks", name[:2]))
	if err == nil {
		defer held.Close()
		err = do(filepath.Join(f.root, name))
	}
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	return nil
}

func readState(dir string) ([]byte, error) {
	path := filepath.Join(dir, stateFile)
	state, err := os.ReadFile(path)
	if err != nil {
		return nil, unlessMissing(err)
	}
	if len(state) == 0 { // never written so, and must not pass for a new conversation
		return nil, fmt.Errorf("%s is empty: %w", path, winnow.ErrState)
	}
	return state, nil
}

// removeConversation takes the state first, so that a crash part of the way
// leaves none that cites missing texts.
func removeConversation(dir string) error {
	if err := remove(dir, stateFile); err != nil {
		return err
	}
	return remove(filepath.Dir(dir), filepath.Base(dir))
}

// checksum covers the reference too, to catch a file under the wrong name.
func checksum(ref, text string) string { return hash(ref + "\n" + text) }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

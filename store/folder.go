package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/winnow/winnow"
)

const (
	dirSuffix = ".winnow"
	stateFile = "state"
	// idFile holds the id, which the name of the directory does not reveal.
	idFile    = "id"
	maxRefLen = 128
)

var dirPattern = regexp.MustCompile(`^[0-9a-f]{64}\.winnow$`)

// Folder keeps conversations in a directory. Each has a subdirectory, which only the user who
// created it can read. Several processes on one machine can share a Folder.
//
// Whatever a call has saved survives a crash. If a crash interrupts a call, the conversation has
// either its old state or its new one, and never a mixture.
//
// A Folder has no bound on its size, so call Delete or Expire to free space.
type Folder struct {
	root    string
	indexes *indexCache
	// queues has a queue for each lock file. The goroutines of one process take their turns in order there,
	// and so only other processes make them poll.
	queues [256]*semaphore.Weighted
}

var _ winnow.Store = (*Folder)(nil)

// NewFolder returns the store in dir, which it creates if need be.
func NewFolder(dir string) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("store: the folder's path is empty")
	}
	// The path is made absolute because agents change their working directory.
	root, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(root, dirMode)
	}
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	f := &Folder{root: root, indexes: new(indexCache)}
	for i := range f.queues {
		f.queues[i] = semaphore.NewWeighted(1)
	}
	return f, nil
}

// Load implements [winnow.Store].
func (f *Folder) Load(ctx context.Context, id string) (state []byte, err error) {
	// Every turn loads the state, and must not wait while another conversation's write reaches the disk. A state
	// is replaced whole, so it needs no lock, except on Windows, which cannot replace a file that is open.
	if dir := filepath.Join(f.root, dirName(id)); f.root != "" && ctx.Err() == nil && runtime.GOOS != "windows" {
		touch(dir)
		if state, err = readState(dir); err == nil && (state == nil || hasID(dir, id)) {
			return state, nil
		}
	}
	err = f.use(ctx, id, func(dir string) (err error) {
		if state, err = readState(dir); state != nil {
			_ = writeID(dir, id) // This is for List's sake, and no reason to fail the call.
		}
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
		case bytes.Equal(saved, next):
			return finishKilledWrite(dir)
		case len(next) == 0:
			return f.removeConversation(dir)
		}
		if err := writeID(dir, id); err != nil {
			return err
		}
		return write(ctx, dir, stateFile, string(next))
	})
}

// Put implements [winnow.Store]. A reference must be 1 to 128 lower-case hex digits.
func (f *Folder) Put(ctx context.Context, id string, texts map[string]string) error {
	for ref := range texts {
		if !validRef(ref) {
			return fmt.Errorf("store: reference %.40q is not 1 to %d lower-case hex digits", ref, maxRefLen)
		}
	}
	return f.use(ctx, id, func(dir string) error {
		if _, err := os.Stat(filepath.Join(dir, stateFile)); err != nil {
			return cmp.Or(unlessMissing(err), winnow.ErrConflict)
		}
		return f.withIndex(ctx, dir, func(x *index) error { return x.put(ctx, texts) })
	})
}

// Get implements [winnow.Store]. A text that fails its checksum is lost, so the
// error wraps [winnow.ErrNotFound]. Putting the text again mends it.
func (f *Folder) Get(ctx context.Context, id, ref string) (text string, err error) {
	if !validRef(ref) {
		return "", winnow.ErrNotFound
	}
	err = f.use(ctx, id, func(dir string) error {
		return f.withIndex(ctx, dir, func(x *index) (err error) {
			if at, ok := x.places[ref]; ok {
				text, err = readPacked(dir, ref, at)
			} else {
				text, err = readTextFile(dir, ref)
			}
			return err
		})
	})
	return text, err
}

// Refs implements [winnow.Store].
func (f *Folder) Refs(ctx context.Context, id string) (refs []string, err error) {
	err = f.use(ctx, id, func(dir string) error {
		unpacked, err := listTextFiles(dir)
		return f.withIndex(ctx, dir, func(x *index) error {
			refs = slices.AppendSeq(unpacked, maps.Keys(x.places))
			return err
		})
	})
	slices.Sort(refs)
	return slices.Compact(refs), err
}

// Remove implements [winnow.Store]. It rewrites each file that held one of the texts.
func (f *Folder) Remove(ctx context.Context, id string, refs []string) error {
	return f.use(ctx, id, func(dir string) error {
		return errors.Join(
			f.withIndex(ctx, dir, func(x *index) error { return x.remove(ctx, refs) }),
			unlessMissing(os.Remove(filepath.Join(dir, tempFile))),
			removeTextFiles(dir, refs)) // This syncs the directory for all three.
	})
}

// List implements [winnow.Store]. It reads a file of every conversation in the folder.
//
// Releases before List kept only a hash of the id. A conversation that one of them wrote is listed once
// it has been loaded or saved again. Until then Delete, given its id, and Expire still remove it.
func (f *Folder) List(ctx context.Context, prefix string) (ids []string, err error) {
	err = f.each(ctx, func(name string) error {
		data, err := os.ReadFile(filepath.Join(f.root, name, idFile))
		if id := string(data); err == nil && strings.HasPrefix(id, prefix) && dirName(id) == name {
			if _, err = os.Stat(filepath.Join(f.root, name, stateFile)); err == nil {
				ids = append(ids, id)
			}
		}
		return unlessMissing(err)
	})
	slices.Sort(ids)
	return ids, err
}

// Delete implements [winnow.Store].
func (f *Folder) Delete(ctx context.Context, id string) error {
	return f.use(ctx, id, f.removeConversation)
}

// Expire deletes the conversations that have been neither read nor written for
// longer than idle, and returns how many it deleted. If it cannot delete one, it goes on with
// the others and reports the error. It touches nothing in the directory but conversations.
func (f *Folder) Expire(ctx context.Context, idle time.Duration) (int, error) {
	if idle <= 0 {
		return 0, fmt.Errorf("store: the idle time must be positive, not %s", idle)
	}
	expired := func(dir string) (bool, error) {
		info, err := os.Stat(dir)
		return err == nil && time.Since(info.ModTime()) > idle, unlessMissing(err)
	}
	deleted := 0
	err := f.each(ctx, func(name string) error {
		// The first look takes no lock, so that a sweep does not hold up the conversations in use.
		if yes, err := expired(filepath.Join(f.root, name)); !yes {
			return err
		}
		return f.locked(ctx, name, func(dir string) error {
			yes, err := expired(dir)
			if yes {
				if err = f.removeConversation(dir); err == nil {
					deleted++
				}
			}
			return err
		})
	})
	return deleted, err
}

// each calls visit with the name of every conversation's directory, and goes on after an error.
func (f *Folder) each(ctx context.Context, visit func(name string) error) error {
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	var failures []error
	for _, entry := range entries {
		if ctx.Err() == nil && entry.IsDir() && dirPattern.MatchString(entry.Name()) {
			failures = append(failures, visit(entry.Name()))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// dirName is a safe name for any id. A hash has no separator, is no device's name, and has one letter case.
func dirName(id string) string { return hash(id) + dirSuffix }

func hasID(dir, id string) bool {
	saved, err := os.ReadFile(filepath.Join(dir, idFile))
	return err == nil && string(saved) == id
}

// writeID records a conversation's id in its directory, unless it is there already.
func writeID(dir, id string) error {
	if hasID(dir, id) {
		return nil
	}
	if err := makeDir(dir); err != nil {
		return err
	}
	return writeSynced(filepath.Join(dir, idFile), []string{id})
}

// touch sets a directory's modification time, which is how Expire knows when it was last used. That
// fails when nothing is saved, and is never a reason to fail a call.
func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }

// use locks a conversation's directory, which may not exist yet, and runs do on it.
func (f *Folder) use(ctx context.Context, id string, do func(dir string) error) error {
	return f.locked(ctx, dirName(id), func(dir string) error {
		defer touch(dir)
		return do(dir)
	})
}

// locked runs do while it holds the lock of the conversation whose directory has that name.
func (f *Folder) locked(ctx context.Context, name string, do func(dir string) error) error {
	if f.root == "" {
		return errors.New("store: a Folder must come from NewFolder")
	}
	// Lock files are never deleted, since two processes could then lock two different files of the
	// same name. To bound their number, conversations share 256 of them.
	number, _ := strconv.ParseUint(name[:2], 16, 8)
	if err := f.queues[number].Acquire(ctx, 1); err != nil {
		return fmt.Errorf("store: %w", err)
	}
	defer f.queues[number].Release(1)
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

// withIndex runs do with the up-to-date index of a directory, whose lock the caller holds.
func (f *Folder) withIndex(ctx context.Context, dir string, do func(*index) error) error {
	x := f.indexes.take(dir)
	if err := x.update(ctx); err != nil {
		return err
	}
	defer f.indexes.keep(x)
	return do(x)
}

func readState(dir string) ([]byte, error) {
	state, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, unlessMissing(err)
	}
	if len(state) == 0 {
		// An empty file is never written, so this is damage. It must not pass for a new conversation, and
		// Swap must be able to replace it, so it reads as a byte that is no valid state.
		return []byte{0}, nil
	}
	return state, nil
}

// removeConversation removes the state and the id last. If it fails or is killed part of the way
// through, List then still finds the conversation, and it can be deleted again.
func (f *Folder) removeConversation(dir string) error {
	f.indexes.take(dir)
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if file.Name() != stateFile && file.Name() != idFile {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, file.Name())))
		}
	}
	if err != nil {
		return unlessMissing(err)
	}
	if err := remove(dir, stateFile); err != nil {
		return err
	}
	return remove(filepath.Dir(dir), filepath.Base(dir))
}

func validRef(ref string) bool {
	return ref != "" && len(ref) <= maxRefLen && strings.Trim(ref, "0123456789abcdef") == ""
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

package store_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/store/storetest"
)

const ref = "0123456789ab"

func newFolder(t *testing.T) (folder *store.Folder, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "conversations")
	folder, err := store.NewFolder(dir)
	require.NoError(t, err)
	return folder, dir
}

func save(t *testing.T, s winnow.Store, id string) {
	t.Helper()
	begin(t, s, id)
	require.NoError(t, s.Put(t.Context(), id, map[string]string{ref: "removed text"}))
}

func begin(t *testing.T, s winnow.Store, id string) {
	t.Helper()
	require.NoError(t, s.Swap(t.Context(), id, nil, []byte("state")))
}

// find returns the files of that name, whichever conversation they belong to.
func find(t *testing.T, dir, name string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.winnow", name))
	require.NoError(t, err)
	return paths
}

func TestMemoryConforms(t *testing.T) {
	assert.NoError(t, storetest.Check(t.Context(), new(store.Memory)))
}

func TestMemoryHasOneBoundForAllConversations(t *testing.T) {
	memory := store.NewMemory(10_000)
	for _, id := range []string{"old", "new"} {
		begin(t, memory, id)
		require.NoError(t, memory.Put(t.Context(), id, map[string]string{ref: strings.Repeat("x", 6000)}))
	}
	_, err := memory.Get(t.Context(), "old", ref)
	assert.ErrorIs(t, err, winnow.ErrNotFound)
	_, err = memory.Get(t.Context(), "new", ref)
	assert.NoError(t, err)
}

func TestFolderConforms(t *testing.T) {
	t.Parallel()
	folder, dir := newFolder(t)
	require.NoError(t, storetest.Check(t.Context(), folder))
	assert.Empty(t, find(t, dir, ""), "left after every conversation was deleted")
}

func TestAFolderNeedsAUsablePath(t *testing.T) {
	_, err := store.NewFolder("")
	assert.ErrorContains(t, err, "path is empty")

	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err = store.NewFolder(file)
	assert.ErrorContains(t, err, file)

	assert.ErrorContains(t, new(store.Folder).Delete(t.Context(), "c"), "NewFolder")
}

func TestAFolderStaysPutWhenTheWorkingDirectoryChanges(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	folder, err := store.NewFolder("saved")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	save(t, folder, "c")
	assert.Len(t, find(t, filepath.Join(home, "saved"), "state"), 1)
}

func TestFilesArePrivateAndInsideTheFolder(t *testing.T) {
	folder, dir := newFolder(t)
	parent := filepath.Dir(dir)
	for _, id := range []string{"c", "C", "..", "../out", filepath.Join(parent, "absolute"), "locks"} {
		save(t, folder, id)
	}
	assert.Len(t, find(t, dir, "state"), 6)
	require.NoError(t, fs.WalkDir(os.DirFS(parent), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		assert.Regexp(t, `^conversations(/locks(/[0-9a-f]{2})?|/[0-9a-f]{64}\.winnow(/id|/stamp|/state|/1\.pack)?)?$`, path)
		info, err := entry.Info()
		if err == nil && runtime.GOOS != "windows" {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
}

func TestABadReferenceFailsTheWholeBatch(t *testing.T) {
	folder, dir := newFolder(t)
	for _, bad := range []string{"", "../out", "ABCDEF", ref + "\n", strings.Repeat("a", 129)} {
		assert.ErrorContains(t, folder.Put(t.Context(), "c", map[string]string{ref: "good", bad: "bad"}), "hex digits")
	}
	assert.Empty(t, find(t, dir, ""))
}

func TestReferencesOfAnyLengthAreSorted(t *testing.T) {
	folder, _ := newFolder(t)
	begin(t, folder, "c")
	require.NoError(t, folder.Put(t.Context(), "c", map[string]string{"a0": "", "a": "", "0": ""}))
	refs, err := folder.Refs(t.Context(), "c")
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "a", "a0"}, refs)
}

func TestAnEmptiedStateIsNotTakenForANewConversation(t *testing.T) {
	folder, dir := newFolder(t)
	save(t, folder, "c")
	path := find(t, dir, "state")[0]
	require.NoError(t, os.Truncate(path, 0))

	state, err := folder.Load(t.Context(), "c")
	require.NoError(t, err)
	assert.NotEmpty(t, state)
	assert.ErrorIs(t, folder.Swap(t.Context(), "c", nil, []byte("new")), winnow.ErrConflict)
	assert.NoError(t, folder.Swap(t.Context(), "c", state, []byte("new")))
}

func TestAFailedWriteIsReportedAndLeavesNoTemporaryFile(t *testing.T) {
	folder, dir := newFolder(t)
	save(t, folder, "c")
	require.NoError(t, os.Mkdir(filepath.Join(find(t, dir, "")[0], "2.pack"), 0o700))
	assert.ErrorContains(t, folder.Put(t.Context(), "c", map[string]string{"aa": "text"}), "2.pack")
	assert.Empty(t, find(t, dir, "tmp"))
}

func TestTheNextWriteClearsAKilledWritersFile(t *testing.T) {
	folder, dir := newFolder(t)
	save(t, folder, "c")
	require.NoError(t, os.WriteFile(filepath.Join(find(t, dir, "")[0], "tmp"), []byte("half of a longer state"), 0o600))
	require.NoError(t, folder.Swap(t.Context(), "c", []byte("state"), []byte("next")))
	state, err := folder.Load(t.Context(), "c")
	require.NoError(t, err)
	assert.Equal(t, "next", string(state))
	assert.Empty(t, find(t, dir, "tmp"))
}

func TestExpireDeletesOnlyIdleConversations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		folder, dir := newFolder(t)
		for _, id := range []string{"idle", "read", "written"} {
			save(t, folder, id)
		}
		foreign := filepath.Join(dir, strings.Repeat("a", 64))
		require.NoError(t, os.Mkdir(foreign, 0o700))
		require.NoError(t, os.Chtimes(foreign, time.Now(), time.Now()))

		time.Sleep(50 * time.Minute)
		_, err := folder.Load(ctx, "read")
		require.NoError(t, err)
		require.NoError(t, folder.Swap(ctx, "written", []byte("state"), []byte("next")))
		time.Sleep(50 * time.Minute)

		deleted, err := folder.Expire(ctx, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, 1, deleted)
		for id, kept := range map[string]bool{"idle": false, "read": true, "written": true} {
			_, err := folder.Get(ctx, id, ref)
			assert.Equal(t, kept, err == nil, id)
		}
		assert.DirExists(t, foreign)

		_, err = folder.Expire(ctx, 0)
		assert.ErrorContains(t, err, "must be positive", "an unset duration must not delete everything")
	})
}

func TestACancelledCallChangesNothing(t *testing.T) {
	folder, dir := newFolder(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, folder.Swap(ctx, "c", nil, []byte("state")), context.Canceled)
	assert.Empty(t, find(t, dir, ""))
}

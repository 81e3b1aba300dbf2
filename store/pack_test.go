package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
)

// reopen returns a store that knows as little of dir as another process would.
func reopen(t require.TestingT, dir string) *store.Folder {
	folder, err := store.NewFolder(dir)
	require.NoError(t, err)
	return folder
}

// archiveOf returns all the texts that s lists for id.
func archiveOf(t require.TestingT, s winnow.Store, id string) map[string]string {
	refs, err := s.Refs(context.Background(), id)
	require.NoError(t, err)
	texts := map[string]string{}
	for _, ref := range refs {
		texts[ref], err = s.Get(context.Background(), id, ref)
		require.NoError(t, err)
	}
	require.Equal(t, slices.Sorted(maps.Keys(texts)), refs)
	return texts
}

type fixture struct {
	ID, State string
	Texts     map[string]string
}

// openFixture copies a folder from testdata, and returns the copy's path and what it must hold.
func openFixture(t *testing.T, layout string) (dir string, want fixture) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", layout, "store"))))
	data, err := os.ReadFile(filepath.Join("testdata", layout, "contents.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	require.NotEmpty(t, want.Texts)
	return dir, want
}

func TestAFolderOfEveryLayoutOpensWhole(t *testing.T) {
	for _, layout := range []string{"text-files", "packs-v1"} {
		t.Run(layout, func(t *testing.T) {
			dir, want := openFixture(t, layout)
			folder := reopen(t, dir)
			state, err := folder.Load(t.Context(), want.ID)
			require.NoError(t, err)
			assert.Equal(t, want.State, string(state))
			assert.Equal(t, want.Texts, archiveOf(t, folder, want.ID))

			more := map[string]string{ref: want.Texts[ref], "abc": "a new text"}
			require.NoError(t, folder.Put(t.Context(), want.ID, more))
			require.NoError(t, folder.Swap(t.Context(), want.ID, state, append(state, ' ')))
			maps.Copy(want.Texts, more)
			assert.Equal(t, want.Texts, archiveOf(t, reopen(t, dir), want.ID))

			require.NoError(t, folder.Delete(t.Context(), want.ID))
			assert.Empty(t, find(t, dir, ""))
			assert.Empty(t, archiveOf(t, folder, want.ID))
		})
	}
}

func TestADamagedTextFileIsNotServedAndPutMendsIt(t *testing.T) {
	for name, damage := range map[string]func(whole, another string) string{
		"emptied":   func(_, _ string) string { return "" },
		"cut short": func(whole, _ string) string { return whole[:len(whole)-1] },
		"edited":    func(whole, _ string) string { return strings.Replace(whole, "text", "test", 1) },
		"misnamed":  func(_, another string) string { return another },
	} {
		dir, want := openFixture(t, "text-files")
		folder, path := reopen(t, dir), find(t, dir, ref+".txt")[0]
		require.NoError(t, os.WriteFile(path, []byte(damage(read(t, path), read(t, find(t, dir, "ffffffffffff.txt")[0]))), 0o600))
		_, err := folder.Get(t.Context(), want.ID, ref)
		assert.ErrorIs(t, err, winnow.ErrNotFound, name)
		assert.ErrorContains(t, err, path+" is damaged", name)

		require.NoError(t, folder.Put(t.Context(), want.ID, map[string]string{ref: want.Texts[ref]}))
		assert.Equal(t, want.Texts, archiveOf(t, folder, want.ID), name)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestAPutWritesOnePackWithOnlyWhatIsNew(t *testing.T) {
	folder, dir := newFolder(t)
	begin(t, folder, "c")
	texts := map[string]string{}
	for i := range 100 {
		texts[fmt.Sprintf("%012x", i)] = fmt.Sprint("old text ", i)
	}
	require.NoError(t, folder.Put(t.Context(), "c", texts))
	require.NoError(t, reopen(t, dir).Put(t.Context(), "c", texts))
	assert.Len(t, find(t, dir, "*.pack"), 1)

	texts[ref] = "new text"
	require.NoError(t, folder.Put(t.Context(), "c", texts))
	assert.Len(t, find(t, dir, "*.pack"), 2)
	assert.NotContains(t, read(t, find(t, dir, "2.pack")[0]), "old text")
	assert.Equal(t, texts, archiveOf(t, reopen(t, dir), "c"))
}

func TestNoDamageToAPackGivesAWrongTextOrSurvivesAPut(t *testing.T) {
	t.Parallel()
	folder, dir := newFolder(t)
	begin(t, folder, "c")
	texts := map[string]string{"aa": "first", "bb": "second", "cc": "third"}
	require.NoError(t, folder.Put(t.Context(), "c", texts))
	path := find(t, dir, "1.pack")[0]
	whole := read(t, path)

	// lost writes the damaged pack, and returns how many texts can no longer be read.
	lost := func(damaged string) (n int) {
		require.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))
		folder := reopen(t, dir)
		for ref, want := range texts {
			if text, err := folder.Get(t.Context(), "c", ref); err == nil {
				require.Equal(t, want, text, damaged)
			} else {
				require.ErrorIs(t, err, winnow.ErrNotFound, damaged)
				n++
			}
		}
		require.NoError(t, folder.Put(t.Context(), "c", texts))
		for ref, want := range texts {
			text, err := reopen(t, dir).Get(t.Context(), "c", ref)
			require.NoError(t, err, damaged)
			require.Equal(t, want, text)
		}
		require.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(path), "2.pack")))
		return n
	}
	for i := range whole {
		assert.Positive(t, lost(whole[:i]), "cut at %d", i)
		n := lost(whole[:i] + string(whole[i]^1) + whole[i+1:])
		if i > strings.Index(whole, "\n") && whole[i] != '\n' {
			assert.LessOrEqual(t, n, 1, "byte %d changed", i)
		}
	}
	assert.Equal(t, 1, lost(strings.Replace(whole, "000000000006", "ffffffffffff", 1)), "a vast length")
}

func TestALostPackDoesNotHideLaterOnes(t *testing.T) {
	folder, dir := newFolder(t)
	begin(t, folder, "c")
	for _, ref := range []string{"1", "2", "3"} {
		require.NoError(t, folder.Put(t.Context(), "c", map[string]string{ref: "text"}))
	}
	path := find(t, dir, "1.pack")[0]
	require.NoError(t, os.Remove(path))
	_, err := folder.Get(t.Context(), "c", "1")
	assert.ErrorIs(t, err, winnow.ErrNotFound)
	assert.ErrorContains(t, err, path+" is damaged")
	assert.Equal(t, map[string]string{"2": "text", "3": "text"}, archiveOf(t, reopen(t, dir), "c"))
}

func TestAPackFromANewerReleaseIsRefused(t *testing.T) {
	folder, dir := newFolder(t)
	save(t, folder, "c")
	path := find(t, dir, "1.pack")[0]
	require.NoError(t, os.WriteFile(path, []byte("winnow-pack 2 and whatever follows"), 0o600))
	folder = reopen(t, dir)
	_, err := folder.Get(t.Context(), "c", ref)
	assert.ErrorIs(t, err, winnow.ErrState)
	assert.ErrorContains(t, folder.Put(t.Context(), "c", map[string]string{ref: "text"}), path+" was written by a newer release")
}

// Each Folder remembers where texts are, and must notice whatever the others have done since.
func TestFoldersOnOneDirectoryAgree(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	folders := []*store.Folder{reopen(t, dir), reopen(t, dir), reopen(t, dir)}
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	begin(t, folders[0], "c")
	for i := range 600 {
		folder, ref := folders[random.IntN(len(folders))], fmt.Sprint(random.IntN(4))
		switch action := random.IntN(10); {
		case action == 0:
			require.NoError(t, folder.Delete(ctx, "c"))
			begin(t, folder, "c")
			clear(want)
		case action < 3:
			require.NoError(t, folder.Remove(ctx, "c", []string{ref}))
			delete(want, ref)
		case action < 6:
			want[ref] = fmt.Sprint("text ", random.IntN(3))
			require.NoError(t, folder.Put(ctx, "c", map[string]string{ref: want[ref]}))
		case action < 8:
			text, err := folder.Get(ctx, "c", ref)
			require.Equal(t, want[ref], text, "step %d", i)
			require.Equal(t, text == "", errors.Is(err, winnow.ErrNotFound), "step %d", i)
		default:
			require.Equal(t, want, archiveOf(t, folder, "c"), "step %d", i)
		}
	}
}

// onDisk returns the contents of all the files under dir.
func onDisk(t *testing.T, dir string) (all string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all += read(t, path)
		}
		return err
	}))
	return all
}

func TestARemovedTextLeavesTheDiskInEveryLayout(t *testing.T) {
	for _, layout := range []string{"text-files", "packs-v1"} {
		dir, want := openFixture(t, layout)
		folder, other := reopen(t, dir), reopen(t, dir)
		for _, ref := range slices.Sorted(maps.Keys(want.Texts)) {
			require.NoError(t, folder.Remove(t.Context(), want.ID, []string{ref}))
			delete(want.Texts, ref)
			assert.Equal(t, want.Texts, archiveOf(t, other, want.ID), layout)
		}
		for _, pattern := range []string{"*.pack", "*.txt", "*/*.txt"} {
			assert.Empty(t, find(t, dir, pattern), layout)
		}
	}
}

func TestRemoveFindsEveryCopyOfAText(t *testing.T) {
	folder, dir := newFolder(t)
	save(t, folder, "c")
	texts := map[string]string{"aa": "the secret is 1234", "bb": "its neighbour"}
	require.NoError(t, folder.Put(t.Context(), "c", texts))
	path := find(t, dir, "2.pack")[0]
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(read(t, path), "the", "THE", 1)), 0o600))
	require.NoError(t, folder.Put(t.Context(), "c", texts))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "tmp"), []byte(texts["aa"]), 0o600))
	require.Equal(t, 3, strings.Count(onDisk(t, dir), "secret"))

	require.NoError(t, folder.Remove(t.Context(), "c", []string{"aa"}))
	assert.NotContains(t, onDisk(t, dir), "secret")
	assert.Equal(t, map[string]string{ref: "removed text", "bb": "its neighbour"}, archiveOf(t, folder, "c"))
}

func TestAnEarlierReleasesConversationIsListedOnceItHasBeenLoaded(t *testing.T) {
	for _, layout := range []string{"text-files", "packs-v1"} {
		dir, want := openFixture(t, layout)
		folder := reopen(t, dir)
		ids, err := folder.List(t.Context(), "")
		require.NoError(t, err)
		assert.Empty(t, ids)

		_, err = folder.Load(t.Context(), want.ID)
		require.NoError(t, err)
		ids, err = folder.List(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, []string{want.ID}, ids)
	}
}

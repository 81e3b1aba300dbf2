package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
)

// jobVariable makes the test binary a child process that does the job it names.
const jobVariable = "WINNOW_TEST_JOB"

// exitFailed is a panic's exit code too, and on no system a killed process's.
const exitFailed = 2

var jobs = map[string]func(folder *store.Folder, id string, n int) error{
	"count":    count,
	"converse": converse,
}

func TestMain(m *testing.M) {
	job := jobs[os.Getenv(jobVariable)]
	if job == nil {
		os.Exit(m.Run())
	}
	folder, folderErr := store.NewFolder(os.Args[1])
	n, err := strconv.Atoi(os.Args[3])
	if err = errors.Join(err, folderErr); err == nil {
		err = job(folder, os.Args[2], n)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailed)
	}
}

func startChild(t *testing.T, job, dir, id string, n int) (*exec.Cmd, *bufio.Scanner) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self, dir, id, strconv.Itoa(n))
	child.Env = append(os.Environ(), jobVariable+"="+job)
	child.Stderr = os.Stderr
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	return child, bufio.NewScanner(output)
}

// count makes the state n bytes longer, one save at a time. It archives a text for each save.
func count(folder *store.Folder, id string, n int) error {
	for n > 0 {
		old, err := folder.Load(context.Background(), id)
		if err != nil {
			return err
		}
		if err := folder.Swap(context.Background(), id, old, append(old, '+')); err == nil {
			n--
			if err := folder.Put(context.Background(), id, map[string]string{strconv.Itoa(len(old)): string(old)}); err != nil {
				return err
			}
		} else if !errors.Is(err, winnow.ErrConflict) {
			return err
		}
	}
	return nil
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const processes, savesEach = 4, 50
	folder, dir := newFolder(t)
	var children []*exec.Cmd
	for range processes {
		child, _ := startChild(t, "count", dir, "c", savesEach)
		children = append(children, child)
	}
	for _, child := range children {
		assert.NoError(t, child.Wait())
	}
	state, err := folder.Load(t.Context(), "c")
	require.NoError(t, err)
	assert.Len(t, state, processes*savesEach)
	assert.Len(t, archiveOf(t, folder, "c"), processes*savesEach)
}

package store_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
)

// byLength spares each of 200 processes the loading of a vocabulary.
var byLength = tokens.CounterFunc(func(text string) int { return len(text) / 4 })

// open has a window so small that every few turns bring a compaction.
func open(s winnow.Store, id string) (*winnow.Conversation, error) {
	return winnow.New(2000, strategies.SlidingWindow{}, &winnow.Options{ID: id, Store: s, Counter: byLength})
}

func output(turn int) string { return strings.Repeat(fmt.Sprintf("turn %3d\n", turn), 130) }

func promptAt(turn int) winnow.Prompt {
	history := []winnow.Message{winnow.User("Watch the build.")}
	for i := 1; i <= turn; i++ {
		id := "call" + strconv.Itoa(i)
		history = append(history, winnow.Assistant("", winnow.Call(id, "status", "{}")), winnow.ToolResult(id, output(i)))
	}
	return winnow.Prompt{Messages: history}
}

// doomed kills its process at a random moment of a random save. The parent
// could not aim so well: nearly all of a save is the wait for the disk, and the
// moments that matter come before it.
type doomed struct {
	winnow.Store
	random    *rand.Rand
	savesLeft int
	lastTook  time.Duration
}

func (d *doomed) Put(ctx context.Context, id string, texts map[string]string) error {
	defer d.saving()()
	return d.Store.Put(ctx, id, texts)
}

func (d *doomed) Swap(ctx context.Context, id string, old, next []byte) error {
	defer d.saving()()
	return d.Store.Swap(ctx, id, old, next)
}

func (d *doomed) saving() (done func()) {
	if d.savesLeft--; d.savesLeft == 0 {
		// As often in the first 1% of a save as in the last 90%.
		delay := time.Duration(float64(d.lastTook) * math.Pow(1000, -d.random.Float64()))
		self, _ := os.FindProcess(os.Getpid())
		running := make(chan struct{})
		go func() {
			close(running)
			for start := time.Now(); time.Since(start) < delay; { //nolint:revive // timers are too coarse
			}
			_ = self.Kill()
		}()
		<-running
	}
	start := time.Now()
	return func() { d.lastTook = time.Since(start) }
}

// converse takes turns from the given one until it is killed, and prints each that it finishes.
func converse(folder *store.Folder, id string, turn int) error {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(id))), uint64(turn)))
	conv, err := open(&doomed{Store: folder, random: random, savesLeft: 2 + random.IntN(2)}, id)
	for ; err == nil; turn++ {
		if _, err = conv.Fit(context.Background(), promptAt(turn)); err == nil {
			_, err = fmt.Println(turn)
		}
	}
	return err
}

func TestAKilledProcessAlwaysResumesFromAWholeState(t *testing.T) {
	t.Parallel()
	const killsEach = 5
	conversations := testkit.SoakSize(8, 40)
	ctx := t.Context()
	folder, dir := newFolder(t)

	undisturbed, err := open(nil, "")
	require.NoError(t, err)
	var want [][]winnow.Message // by turn

	midWrite := 0
	for i := range conversations {
		id, turn := strconv.Itoa(i), 0
		for range killsEach {
			child, finished := startChild(t, "converse", dir, id, turn)
			for finished.Scan() {
				turn++
			}
			require.Error(t, child.Wait())
			require.NotEqual(t, exitFailed, child.ProcessState.ExitCode(), "the child failed before it was killed")
			midWrite += len(find(t, dir, "tmp"))

			// The turn that was cut short is taken again, whether or not it was saved.
			for len(want) <= turn {
				res, err := undisturbed.Fit(ctx, promptAt(len(want)))
				require.NoError(t, err)
				want = append(want, res.Messages)
			}
			resumed, err := open(folder, id)
			require.NoError(t, err)
			res, err := resumed.Fit(ctx, promptAt(turn))
			require.NoError(t, err)
			require.Equal(t, want[turn], res.Messages, "turn %d", turn)
			requireNothingLost(t, resumed, res, turn)
			require.NoError(t, resumed.Close())
			require.Empty(t, find(t, dir, "tmp"))
		}
	}
	t.Logf("%d of %d kills left a file half written", midWrite, conversations*killsEach)
}

// requireNothingLost checks that each turn's output is in the request or can be recalled.
func requireNothingLost(t *testing.T, conv *winnow.Conversation, res winnow.Result, turns int) {
	t.Helper()
	sent := fmt.Sprint(res.Messages)
	for turn := 1; turn <= turns; turn++ {
		if text := output(turn); !strings.Contains(sent, text) {
			sum := sha256.Sum256([]byte(text))
			reply, err := conv.Recall(t.Context(), fmt.Sprintf(`{"ref":"%x"}`, sum[:6]))
			require.NoError(t, err)
			require.Contains(t, reply, text)
		}
	}
}

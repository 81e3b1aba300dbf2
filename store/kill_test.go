package store_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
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

// converse takes turns from the given one until it is killed, and prints each
// that it finishes. It would stop by itself if the test were gone, on the broken pipe.
func converse(folder *store.Folder, id string, turn int) error {
	conv, err := open(folder, id)
	for ; err == nil; turn++ {
		if _, err = conv.Fit(context.Background(), promptAt(turn)); err == nil {
			_, err = fmt.Println(turn)
		}
	}
	return err
}

func TestAKilledProcessAlwaysResumesFromAWholeState(t *testing.T) {
	t.Parallel()
	const conversations, killsEach = 40, 5
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	folder, dir := newFolder(t)

	undisturbed, err := open(nil, "")
	require.NoError(t, err)
	var want [][]winnow.Message // by turn

	midWrite := 0
	for i := range conversations {
		id, turn := strconv.Itoa(i), 0
		for range killsEach {
			child, finished := startChild(t, "converse", dir, id, turn)
			require.True(t, finished.Scan(), "the child did not resume")
			time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
			require.NoError(t, child.Process.Kill())
			for turn++; finished.Scan(); {
				turn++
			}
			require.Error(t, child.Wait())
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

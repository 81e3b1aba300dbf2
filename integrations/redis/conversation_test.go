package redis_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/redis"
	"github.com/winnow/winnow/strategies"
)

// serverVariable makes the test binary a replica that uses the server it names.
const serverVariable = "WINNOW_TEST_REPLICA_OF"

func TestMain(m *testing.M) {
	address := os.Getenv(serverVariable)
	if address == "" {
		os.Exit(m.Run())
	}
	if err := replica(address); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// replica fits each prompt on standard input, with one long-lived Conversation,
// so that whatever it remembers is stale by its next turn.
func replica(address string) error {
	conv, err := open(redis.New(goredis.NewClient(&goredis.Options{Addr: address}), nil), nil)
	if err != nil {
		return err
	}
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var prompt winnow.Prompt
		if err := in.Decode(&prompt); err != nil {
			return err
		}
		res, err := conv.Fit(context.Background(), prompt)
		if err != nil {
			return err
		}
		if err := out.Encode(res.Messages); err != nil {
			return err
		}
	}
}

// startReplica returns a function that has another process fit a prompt.
func startReplica(t *testing.T, address string) func(winnow.Prompt) json.RawMessage {
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env = append(os.Environ(), serverVariable+"="+address)
	child.Stderr = os.Stderr
	stdin, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })

	in, out := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(prompt winnow.Prompt) (sent json.RawMessage) {
		require.NoError(t, in.Encode(prompt))
		require.NoError(t, out.Decode(&sent))
		return sent
	}
}

func open(s winnow.Store, before func(context.Context, winnow.Report) error) (*winnow.Conversation, error) {
	return winnow.New(8000, strategies.Staged{}, &winnow.Options{ID: "c", Store: s, BeforeCompact: before})
}

// step is one turn of an agent that reads a file, and now and then hears from the user.
func step(turn int) []winnow.Message {
	var file strings.Builder
	for line := range 40 {
		fmt.Fprintf(&file, "func handler%d_%d() error { return nil }\n", turn, line)
	}
	id := fmt.Sprint("call", turn)
	messages := []winnow.Message{
		winnow.Assistant("Reading the next file.", winnow.Call(id, "read_file", fmt.Sprintf(`{"path":"api/part%d.go"}`, turn))),
		winnow.ToolResult(id, file.String()),
	}
	if turn%7 == 6 {
		messages = append(messages, winnow.Assistant("Nothing so far."), winnow.User(fmt.Sprintf("Go on, but leave part%d.go alone.", turn)))
	}
	return messages
}

func TestTwoProcessesTakingTurnsSendTheSameBytesAsOne(t *testing.T) {
	for _, passes := range []string{"the full history", "the last result"} {
		t.Run("the harness passes "+passes, func(t *testing.T) {
			address := startServer(t)
			replicas := []func(winnow.Prompt) json.RawMessage{startReplica(t, address), startReplica(t, address)}
			alone, err := open(nil, nil)
			require.NoError(t, err)
			defer alone.Close()

			prompt := winnow.Prompt{Messages: []winnow.Message{winnow.User("Review the API.")}, Tools: []winnow.Tool{winnow.RecallTool()}}
			var compactions [2]int
			for turn := range 80 {
				prompt.Messages = append(prompt.Messages, step(turn)...)
				res, err := alone.Fit(t.Context(), prompt)
				require.NoError(t, err)
				want, err := json.Marshal(res.Messages)
				require.NoError(t, err)

				// Uneven, so that compactions at even intervals fall to both.
				who := (turn + turn/5) % 2
				require.Equal(t, string(want), string(replicas[who](prompt)), "turn %d", turn)
				if res.Report.Decision == winnow.Compacted {
					compactions[who]++
				}
				if passes == "the last result" {
					prompt.Messages = res.Messages
				}
			}
			assert.GreaterOrEqual(t, min(compactions[0], compactions[1]), 2, "compactions by each: %v", compactions)

			third, err := open(redis.New(connect(t, address), nil), nil)
			require.NoError(t, err)
			defer third.Close()
			hits, err := third.Recall(t.Context(), `{"search":"handler0_20()"}`)
			require.NoError(t, err)
			assert.Contains(t, hits, "func handler0_20() error")
		})
	}
}

func TestTheSlowerOfTwoWritersGoesOnFromTheWinnersState(t *testing.T) {
	ctx, address := t.Context(), startServer(t)
	prompt := winnow.Prompt{Messages: []winnow.Message{winnow.User("Review the API.")}}
	for turn := range 20 {
		prompt.Messages = append(prompt.Messages, step(turn)...)
	}
	fast, err := open(redis.New(connect(t, address), nil), nil)
	require.NoError(t, err)
	defer fast.Close()

	// The hook runs between the slow writer's load and its save.
	var won winnow.Result
	slow, err := open(redis.New(connect(t, address), nil), func(context.Context, winnow.Report) (err error) {
		won, err = fast.Fit(ctx, prompt)
		return err
	})
	require.NoError(t, err)
	defer slow.Close()

	res, err := slow.Fit(ctx, prompt)
	require.NoError(t, err)
	require.Equal(t, winnow.Compacted, won.Report.Decision)
	assert.Equal(t, won.Messages, res.Messages)
	assert.NotEqual(t, winnow.Compacted, res.Report.Decision)
}

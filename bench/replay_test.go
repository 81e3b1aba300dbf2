package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/replay"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

// recordedCalls returns a Chat Completions body that took that many model calls.
// Each step reads a file of about 300 tokens, which an earlier result named.
func recordedCalls(tb testing.TB, calls int) []byte {
	messages := []winnow.Message{winnow.User("Survey the repository.")}
	for i := range calls - 1 {
		var file strings.Builder
		for line := range 20 {
			fmt.Fprintf(&file, "func part_%d_%d() int { return %d }\n", i, line, i*line)
		}
		id := fmt.Sprint("call_", i)
		read := winnow.Call(id, "read_file", fmt.Sprintf(`{"path":"src/part_%d_7.go"}`, i*9/10))
		messages = append(messages, winnow.Assistant("", read), winnow.ToolResult(id, file.String()))
	}
	empty, err := wire.Decode([]byte(`{"model":"gpt-4.1","messages":[]}`), nil)
	require.NoError(tb, err)
	body, err := empty.Encode(messages)
	require.NoError(tb, err)
	return body
}

// BenchmarkReplay compares the four strategies, as winnow replay does. Set the
// lengths side by side with benchstat -col /calls. Nothing fits the smallest window,
// and everything fits the largest.
func BenchmarkReplay(b *testing.B) {
	all := []replay.Strategy{
		{Name: "none", Compactor: strategies.NoCompact{}},
		{Name: "sliding", Compactor: strategies.SlidingWindow{}},
		{Name: "tiered", Compactor: strategies.Tiered{}},
		{Name: "staged", Compactor: strategies.Staged{}},
	}
	lengths := []int{501, 5001}
	if os.Getenv("WINNOW_SOAK") != "" {
		lengths = append(lengths, 50_001) // This length takes minutes.
	}
	for _, window := range []int{10, 8000, 200_000, 100_000_000} {
		for _, calls := range lengths {
			b.Run(fmt.Sprintf("window=%d/calls=%d", window, calls), func(b *testing.B) {
				raw := recordedCalls(b, calls)
				for b.Loop() {
					body, err := wire.Decode(raw, nil)
					require.NoError(b, err)
					c, err := replay.Compare(b.Context(), body, all, replay.Settings{Window: window}, replay.Watch{})
					require.NoError(b, err)
					require.Equal(b, calls, c.Runs[0].Calls)
				}
			})
		}
	}
}

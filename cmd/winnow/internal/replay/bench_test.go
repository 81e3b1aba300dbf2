package replay_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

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
				raw := testkit.RecordedCalls(b, calls)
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

package recall_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/strategies"
)

// BenchmarkSlowestTurn plays 3,000 steps, about 70 MB, at a window of a million tokens, and reports the longest
// Fit. The user asks about an old step after every hundredth. Compare the two with benchstat -col /recall.
func BenchmarkSlowestTurn(b *testing.B) {
	const steps, outputBytes = 3000, 23_000
	var turns [][]winnow.Message
	for n := range steps {
		var output strings.Builder
		for i := 0; output.Len() < outputBytes; i++ {
			output.WriteString(testkit.ReadFile(fmt.Sprintf("part%d/%d.go", n, i)))
		}
		id := fmt.Sprint("call_", n)
		turn := []winnow.Message{winnow.Assistant("", winnow.Call(id, "read_file", fmt.Sprintf(`{"path":"part%d.go"}`, n))), winnow.ToolResult(id, output.String())}
		if n%100 == 99 {
			turn = append(turn, winnow.Assistant("That is done."), winnow.User(fmt.Sprintf("Which function in part%d returns the deadline?", n/3)))
		}
		turns = append(turns, turn)
	}
	for _, off := range []bool{true, false} {
		b.Run(fmt.Sprint("recall=", !off), func(b *testing.B) {
			var slowest, slowestAsking time.Duration
			for b.Loop() {
				conv, err := winnow.New(1_000_000, strategies.Staged{}, &winnow.Options{AutoRecall: &winnow.AutoRecall{Off: off}})
				require.NoError(b, err)
				history := []winnow.Message{winnow.User("Survey the repository.")}
				for _, turn := range turns {
					history = append(history, turn...)
					started := time.Now()
					_, err := conv.Fit(b.Context(), winnow.Prompt{Messages: history})
					took := time.Since(started)
					if slowest = max(slowest, took); len(turn) > 2 {
						slowestAsking = max(slowestAsking, took)
					}
					require.NoError(b, err)
				}
			}
			b.ReportMetric(slowest.Seconds()*1000, "ms/slowest")
			b.ReportMetric(slowestAsking.Seconds()*1000, "ms/slowest-question")
		})
	}
}

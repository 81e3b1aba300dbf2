package bench

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// firstCountEnv holds "IMPL ENCODING" in a process that BenchmarkFirstCount starts.
const firstCountEnv = "WINNOW_BENCH_FIRST_COUNT"

// BenchmarkFirstCount starts a new process for each iteration, and reports the
// time of its first count and the heap that the vocabulary goes on holding.
func BenchmarkFirstCount(b *testing.B) {
	self, err := os.Executable()
	require.NoError(b, err)
	for _, encoding := range encodings {
		for _, impl := range impls {
			b.Run(fmt.Sprintf("enc=%s/impl=%s", encoding, impl), func(b *testing.B) {
				var total, elapsed, heap int64
				for b.Loop() {
					child := exec.CommandContext(b.Context(), self, "-test.run=^TestFirstCountProcess$")
					child.Env = append(os.Environ(), firstCountEnv+"="+impl+" "+encoding)
					out, err := child.Output()
					require.NoError(b, err, "%s", out)
					_, err = fmt.Sscan(string(out), &elapsed, &heap)
					require.NoError(b, err, "%s", out)
					total += elapsed
				}
				b.ReportMetric(float64(total)/float64(b.N), "ns/op")
				b.ReportMetric(float64(heap), "heap-B")
			})
		}
	}
}

func TestFirstCountProcess(t *testing.T) {
	impl, encoding, ok := strings.Cut(os.Getenv(firstCountEnv), " ")
	if !ok {
		t.Skip("runs only as a child of BenchmarkFirstCount")
	}
	before, start := liveHeap(), time.Now()
	counter := loadCounter(t, impl, encoding)
	count := counter.Count("hello world")
	elapsed := time.Since(start)
	require.Equal(t, 2, count)
	fmt.Println(elapsed.Nanoseconds(), liveHeap()-before)
	runtime.KeepAlive(counter)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

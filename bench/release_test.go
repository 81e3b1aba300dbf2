package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkBesideFirstRelease runs each workload of testdata/workloads, built against the first
// release and against this checkout. One binary cannot hold two versions of a module.
//
// It needs git, tar and the repository's history. The folder is made under TMPDIR, which must be on
// a real disk for the result to mean anything.
func BenchmarkBesideFirstRelease(b *testing.B) {
	const release, source = "b65743b", "testdata/workloads"
	run := func(b *testing.B, dir, program string, args ...string) []byte {
		var complaints strings.Builder
		cmd := exec.CommandContext(b.Context(), program, args...)
		cmd.Dir, cmd.Stderr = dir, &complaints
		output, err := cmd.Output()
		require.NoError(b, err, complaints.String())
		return output
	}
	build := func(module string) string {
		program := filepath.Join(b.TempDir(), "workloads")
		run(b, module, "go", "build", "-o", program, "./"+source)
		return program
	}
	measure := func(program, work string) func(*testing.B) {
		return func(b *testing.B) {
			sums := map[string]float64{}
			for b.Loop() {
				var figures map[string]float64
				require.NoError(b, json.Unmarshal(run(b, ".", program, work, b.TempDir()), &figures))
				for unit, figure := range figures {
					sums[unit] += figure
				}
			}
			for unit, sum := range sums {
				b.ReportMetric(sum/float64(b.N), unit)
			}
		}
	}

	checkout := b.TempDir()
	run(b, "..", "git", "archive", "-o", filepath.Join(checkout, "release.tar"), release)
	run(b, checkout, "tar", "-xf", "release.tar")
	require.NoError(b, os.CopyFS(filepath.Join(checkout, source), os.DirFS(source)))
	first, current := build(checkout), build(".")
	for _, work := range []string{"long", "folder", "search-memory", "search-folder"} {
		b.Run("work="+work+"/impl="+release, measure(first, work))
		b.Run("work="+work+"/impl=winnow", measure(current, work))
	}
}

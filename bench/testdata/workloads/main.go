// Workloads runs the workload that its first argument names, and prints what it measured as JSON. The
// second argument is an empty directory.
//
// BenchmarkBesideFirstRelease builds it against two versions of Winnow, so it may use only what the
// first release had.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

const (
	window, steps = 1_000_000, 3000
	// resultLines makes a result about 3 KB, so that the history fills the window several times.
	resultLines = 84
	id          = "bench"
)

var workloads = map[string]func(dir string, figures map[string]float64) error{
	"folder": folderLoop, "long": longRun, "search-memory": searchMemory, "search-folder": searchFolder,
}

func main() {
	figures := map[string]float64{}
	if err := workloads[os.Args[1]](os.Args[2], figures); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(figures); err != nil {
		log.Fatal(err)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func opening() []winnow.Message {
	return []winnow.Message{winnow.System("You are a coding agent."), winnow.User("Survey the repository.")}
}

// step returns a call that reads a file, and its result.
func step(n int) []winnow.Message {
	words := strings.Fields("account batch cursor deadline entry filter gateway header index journal limit member offset parcel queue record")
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	word := func() string { return words[rng.IntN(len(words))] }
	var output strings.Builder
	for range resultLines {
		fmt.Fprintf(&output, "\t%s := %s.%s(%s, %d)\n", word(), word(), word(), word(), rng.IntN(1000))
	}
	call := winnow.Call(fmt.Sprint("call_", n), "read_file", fmt.Sprintf(`{"path":"%s/part%d.go"}`, word(), n))
	return []winnow.Message{winnow.Assistant("Now for the "+word()+".", call), winnow.ToolResult(fmt.Sprint("call_", n), output.String())}
}

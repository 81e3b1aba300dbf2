// Folderloop takes a made-up agent through 3,000 steps in a window of 1,000,000 tokens, with a
// folder store in the directory that its argument names. It prints what it measured as JSON.
//
// BenchmarkFolderCompaction builds it against two versions of Winnow, so it may use only what the
// first release had.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

const (
	window, steps = 1_000_000, 3000
	// resultLines makes a result about 3 KB, so that the history fills the window several times.
	resultLines = 84
	id          = "bench"
)

func main() {
	figures := map[string]float64{}
	if err := errors.Join(converse(os.Args[1], figures), readBack(os.Args[1], figures)); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(figures); err != nil {
		log.Fatal(err)
	}
}

// converse times the calls of Fit that compact, and the part of them that is spent in the store.
func converse(dir string, figures map[string]float64) error {
	folder, err := store.NewFolder(dir)
	if err != nil {
		return err
	}
	timed := &timedStore{Store: folder}
	conv, err := winnow.New(window, strategies.Staged{}, &winnow.Options{ID: id, Store: timed})
	if err != nil {
		return err
	}
	defer conv.Close()

	history := []winnow.Message{winnow.System("You are a coding agent."), winnow.User("Survey the repository.")}
	var took []time.Duration
	var total, inStore time.Duration
	for n := range steps {
		history = append(history, step(n)...)
		timed.spent = 0
		start := time.Now()
		res, err := conv.Fit(context.Background(), winnow.Prompt{Messages: history})
		elapsed := time.Since(start)
		if err := errors.Join(err, errors.Join(res.Report.Warnings...)); err != nil {
			return err
		}
		if res.Report.Decision == winnow.Compacted {
			took, total, inStore = append(took, elapsed), total+elapsed, inStore+timed.spent
		}
	}
	if len(took) == 0 {
		return errors.New("nothing was compacted")
	}
	count := float64(len(took))
	figures["compactions"] = count
	figures["ms/compaction"] = milliseconds(total) / count
	figures["ms/slowest"] = milliseconds(slices.Max(took))
	figures["store-ms/compaction"] = milliseconds(inStore) / count
	return nil
}

// readBack times Refs, and then a Get of every text, in a store that has just been opened.
func readBack(dir string, figures map[string]float64) error {
	folder, err := store.NewFolder(dir)
	if err != nil {
		return err
	}
	start := time.Now()
	refs, err := folder.Refs(context.Background(), id)
	if err != nil {
		return err
	}
	figures["ms/first-Refs"] = milliseconds(time.Since(start))
	start = time.Now()
	for _, ref := range refs {
		if _, err := folder.Get(context.Background(), id, ref); err != nil {
			return err
		}
	}
	figures["texts"] = float64(len(refs))
	figures["ms/Get"] = milliseconds(time.Since(start)) / float64(len(refs))
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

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

// timedStore adds up the time that is spent in the methods that a compaction calls.
type timedStore struct {
	winnow.Store
	spent time.Duration
}

func (s *timedStore) since(start time.Time) { s.spent += time.Since(start) }

func (s *timedStore) Load(ctx context.Context, id string) ([]byte, error) {
	defer s.since(time.Now())
	return s.Store.Load(ctx, id)
}

func (s *timedStore) Swap(ctx context.Context, id string, old, next []byte) error {
	defer s.since(time.Now())
	return s.Store.Swap(ctx, id, old, next)
}

func (s *timedStore) Put(ctx context.Context, id string, texts map[string]string) error {
	defer s.since(time.Now())
	return s.Store.Put(ctx, id, texts)
}

func (s *timedStore) Get(ctx context.Context, id, ref string) (string, error) {
	defer s.since(time.Now())
	return s.Store.Get(ctx, id, ref)
}

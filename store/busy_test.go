package store_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// BenchmarkBusyFolder has 200 conversations take turns with no pause, each of which archives and saves.
// It reports how long the slowest calls in a hundred take.
func BenchmarkBusyFolder(b *testing.B) {
	ctx, folder, text := b.Context(), reopen(b, b.TempDir()), strings.Repeat("x", 20_000)
	var mu sync.Mutex
	took := map[string][]time.Duration{}
	timed := func(name string, call func() error) {
		start := time.Now()
		assert.NoError(b, call())
		elapsed := time.Since(start)
		mu.Lock()
		defer mu.Unlock()
		took[name] = append(took[name], elapsed)
	}
	var group sync.WaitGroup
	for i := range 200 {
		group.Go(func() {
			for id, turn := strconv.Itoa(i), 0; turn < b.N; turn++ {
				var state []byte
				timed("load", func() (err error) { state, err = folder.Load(ctx, id); return err })
				timed("write", func() error { return folder.Swap(ctx, id, state, fmt.Append(nil, turn)) })
				timed("write", func() error { return folder.Put(ctx, id, map[string]string{strconv.Itoa(turn): text}) })
			}
		})
	}
	group.Wait()
	for name, all := range took {
		slices.Sort(all)
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, name+"-p99-ms")
		b.ReportMetric(all[len(all)-1].Seconds()*1000, name+"-max-ms")
	}
}

package transport

import (
	"context"
	"strconv"
)

// Held is what a transport has in memory.
type Held struct {
	Sessions, Snapshots, Samples, Archived int
	// StateBytes and CacheBytes are its own estimates.
	StateBytes, CacheBytes int
}

func (t *Transport) Held() Held {
	table := t.table
	defer table.lock()()
	h := Held{len(table.sessions), len(table.snapshots), len(table.samples), 0, table.weight, table.cached}
	for id := range table.archivesMade {
		refs, _ := table.archives.Refs(context.Background(), strconv.Itoa(id+1))
		h.Archived += len(refs)
	}
	return h
}

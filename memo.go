package winnow

import (
	"hash/maphash"
	"sync"

	"github.com/winnow/winnow/tokens"
)

// memo remembers token counts, so that no pass counts a long text twice. It is
// keyed by hash, and so keeps no text alive.
type memo struct {
	seed maphash.Seed

	mu            sync.Mutex
	recent, older map[uint64]int
	// room is how many counts a generation holds. It grows with the history.
	room int
}

// memoMinBytes is the length below which counting is as cheap as looking up.
const memoMinBytes = 160

func newMemo() *memo {
	return &memo{seed: maphash.MakeSeed(), recent: map[uint64]int{}, room: 512}
}

// reserve makes room for the texts of a history of that many messages.
func (m *memo) reserve(messages int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.room = max(m.room, 2*messages)
}

func (m *memo) count(counter tokens.Counter, text string) int {
	if text == "" {
		return 0
	}
	if len(text) < memoMinBytes {
		return counter.Count(text)
	}
	key := maphash.String(m.seed, text)
	m.mu.Lock()
	n, known := m.recent[key]
	if known {
		m.mu.Unlock()
		return n
	}
	n, known = m.older[key]
	m.mu.Unlock()
	if !known {
		n = counter.Count(text)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.recent) >= m.room {
		m.older, m.recent = m.recent, map[uint64]int{}
	}
	m.recent[key] = n
	return n
}

package meter

import (
	"hash/maphash"
	"sync"

	"github.com/winnow/winnow/tokens"
)

// memo remembers token counts, so that no pass counts a long text twice. It is
// keyed by hash, and so keeps no text alive.
type memo struct {
	// The seeds differ because the same base64 costs one thing as text and another as a document.
	textSeed, documentSeed maphash.Seed

	mu            sync.Mutex
	recent, older map[uint64]int
	// room is the number of counts in a generation. When the recent generation is full,
	// it becomes the older one. The room grows with the history.
	room int
}

// memoMinBytes is the length below which counting is as cheap as looking up.
const memoMinBytes = 48

func newMemo() *memo {
	return &memo{textSeed: maphash.MakeSeed(), documentSeed: maphash.MakeSeed(), recent: map[uint64]int{}, room: 512}
}

// reserve makes room for the counts of that many texts.
func (m *memo) reserve(texts int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.room = max(m.room, texts)
}

func (m *memo) count(counter tokens.Counter, text string) int {
	if text == "" {
		return 0
	}
	if len(text) < memoMinBytes {
		return counter.Count(text)
	}
	return m.lookUp(m.textSeed, text, counter.Count)
}

// document returns price(data) for a document in base64.
func (m *memo) document(data string, price func(string) int) int {
	return m.lookUp(m.documentSeed, data, price)
}

func (m *memo) lookUp(seed maphash.Seed, text string, count func(string) int) int {
	key := maphash.String(seed, text)
	m.mu.Lock()
	n, known := m.recent[key]
	if known {
		m.mu.Unlock()
		return n
	}
	n, known = m.older[key]
	m.mu.Unlock()
	if !known {
		n = count(text)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.recent) >= m.room {
		m.older, m.recent = m.recent, map[uint64]int{}
	}
	m.recent[key] = n
	return n
}

package history

import (
	"hash/maphash"
	"sync"

	"github.com/winnow/winnow/tokens"
)

// memo remembers token counts, so that no pass counts a text twice. It is keyed by hash, and so
// keeps no text alive.
type memo struct {
	// The seeds differ because the same base64 costs one thing as text and another as a document.
	textSeed, documentSeed maphash.Seed

	mu sync.Mutex
	// Short texts are kept apart. A pass measures thousands of names and lines once each, and those must
	// not push out the counts of long texts, which take much longer to make.
	short, long generations
	// room is the number of counts in a generation. It grows with the history.
	room int
}

// generations holds counts by the hash of their text. When the recent generation is full, it becomes
// the older one.
type generations struct{ recent, older map[uint64]int }

// A text of fewer than shortBytes is short.
const shortBytes = 48

func newMemo() *memo {
	return &memo{textSeed: maphash.MakeSeed(), documentSeed: maphash.MakeSeed(), room: 512}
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
	return m.lookUp(m.textSeed, text, counter.Count)
}

// document returns price(data) for a document in base64.
func (m *memo) document(data string, price func(string) int) int {
	return m.lookUp(m.documentSeed, data, price)
}

func (m *memo) lookUp(seed maphash.Seed, text string, count func(string) int) int {
	key, g := maphash.String(seed, text), &m.long
	if len(text) < shortBytes {
		g = &m.short
	}
	m.mu.Lock()
	n, known := g.recent[key]
	if known {
		m.mu.Unlock()
		return n
	}
	n, known = g.older[key]
	m.mu.Unlock()
	if !known {
		n = count(text)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if g.recent == nil || len(g.recent) >= m.room {
		g.older, g.recent = g.recent, map[uint64]int{}
	}
	g.recent[key] = n
	return n
}

package wire

import (
	"hash/maphash"
	"sort"
	"unsafe"
)

// stretchBytes is how much of a body one hash covers.
const stretchBytes = 2 << 10

var stretchSeed = maphash.MakeSeed()

// sumsOf hashes each whole stretch of a text. The hashes tell how far the next body agrees with this one,
// whose bytes may be gone by then. That reads half the memory that a comparison would, and reads it in order.
func sumsOf(text []byte) []uint64 {
	sums := make([]uint64, len(text)/stretchBytes)
	for i := range sums {
		// A string is hashed much faster than a slice, and this one is not kept.
		sums[i] = maphash.Comparable(stretchSeed, unsafe.String(&text[i*stretchBytes], stretchBytes))
	}
	return sums
}

// agreeing returns how many of l's leading entries are also at the start of a list with those sums.
func (l *layout) agreeing(sums []uint64) int {
	n := 0
	for n < min(len(sums), len(l.sums)) && sums[n] == l.sums[n] {
		n++
	}
	// The byte after an entry must agree too, since only that shows where a number ends.
	return sort.Search(len(l.entries), func(i int) bool { return int(l.entries[i].end) >= n*stretchBytes })
}

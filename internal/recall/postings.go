package recall

import (
	"math/bits"
	"slices"
)

// This file packs the lists that say which passages hold each term. The lists are dealt into
// small buckets, so that looking up a term takes one bucket and nothing else.
//
// The packing is saved in search indexes, so a change here needs a new version of the index.

// termKey stands for a term. It is a hash, which takes less room than the term would. Among a million
// terms, about one in 270 shares its key with another.
type termKey uint32

const (
	keyBits = 28
	// termsPerBucket is about how many lists a look-up has to read past.
	termsPerBucket = 64
)

// termKeyOf returns the key of a term.
func termKeyOf(term string) termKey {
	hash := uint64(14695981039346656037) // FNV-1a, and then a multiplication that mixes the high bits.
	for i := range len(term) {
		hash = (hash ^ uint64(term[i])) * 1099511628211
	}
	return termKey((hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> (64 - keyBits))
}

// Posting says how often a passage holds a term.
type Posting struct{ Passage, Count int32 }

// Shape is what it takes to read a bucket, besides the bucket.
type Shape struct {
	// Buckets is a power of two.
	Buckets, Passages int
}

// Valid reports whether a Builder could have made this shape.
func (s Shape) Valid() bool { return bits.OnesCount(uint(s.Buckets)) == 1 && s.Buckets <= 1<<keyBits }

// width returns the number of keys that belong to each bucket.
func (s Shape) width() uint32 { return 1 << keyBits / uint32(s.Buckets) }

// Bucket returns the number of the bucket that has the list for a key.
func (s Shape) Bucket(key termKey) int { return int(uint32(key) / s.width()) }

// gapBits returns the size of the usual gap between count numbers that are spread over a span.
func gapBits(span, count uint32) int { return max(bits.Len32(span/max(count, 1))-1, 0) }

// postingsBuilder collects the terms of passages. The zero value is ready to use.
type postingsBuilder struct {
	// uses has a key in the high half of each number, and a passage in the low half.
	uses []uint64
}

// Add notes one use of a term in a passage.
func (b *postingsBuilder) Add(key termKey, passage int) {
	b.uses = append(b.uses, uint64(key)<<32|uint64(passage))
}

// Pack returns the buckets, given the number of passages.
func (b *postingsBuilder) Pack(passages int) (Shape, [][]byte) {
	slices.Sort(b.uses)
	shape := Shape{Buckets: 1 << bits.Len(uint(distinct(b.uses, 32)/termsPerBucket/2)), Passages: passages}
	buckets, rest := make([][]byte, shape.Buckets), b.uses
	for i := range buckets {
		end, _ := slices.BinarySearch(rest, uint64(i+1)*uint64(shape.width())<<32)
		buckets[i], rest = shape.pack(rest[:end]), rest[end:]
	}
	return shape, buckets
}

// pack writes the number of terms, and for each its key, its number of passages, and its list. Keys
// and passages are written as the gap from the one before.
func (s Shape) pack(uses []uint64) []byte {
	var w writer
	terms := distinct(uses, 32)
	w.gamma(terms + 1)
	keyGap, lastKey := gapBits(s.width(), terms), uint32(0)
	for len(uses) > 0 {
		list := uses[:run(uses, 32)]
		uses = uses[len(list):]
		key, holders := uint32(list[0]>>32)%s.width(), distinct(list, 0)
		w.rice(key-lastKey, keyGap)
		w.gamma(holders)
		lastKey = key
		w.list(list, gapBits(uint32(s.Passages), holders))
	}
	return w.finish()
}

// list writes the uses of one term in three runs: the high bits of each gap in unary, the lowBits of
// each gap, and each count in unary. That is as short as writing passage after passage, and several
// times as quick to read or to skip.
func (w *writer) list(uses []uint64, lowBits int) {
	for _, write := range []func(gap, count uint32){
		func(gap, _ uint32) { w.unary(gap >> lowBits) },
		func(gap, _ uint32) { w.fixed(gap, lowBits) },
		func(_, count uint32) { w.unary(count - 1) },
	} {
		for rest, next := uses, uint32(0); len(rest) > 0; {
			passage, count := uint32(rest[0]), run(rest, 0)
			write(passage-next, uint32(count))
			next, rest = passage+1, rest[count:]
		}
	}
}

// run returns how many numbers at the start of a list are equal, but for their lowest bits.
func run(list []uint64, ignored int) int {
	n := 1
	for n < len(list) && list[n]>>ignored == list[0]>>ignored {
		n++
	}
	return n
}

// distinct returns the number of runs in a list.
func distinct(list []uint64, ignored int) (n uint32) {
	for ; len(list) > 0; n++ {
		list = list[run(list, ignored):]
	}
	return n
}

// Find returns the list for a key from its bucket, in the order of the passages. It reports false
// if the bucket is damaged.
func (s Shape) Find(bucket string, key termKey) (list []Posting, ok bool) {
	r := newBitReader(bucket)
	terms, wanted := r.gamma()-1, uint32(key)%s.width()
	for keyGap, at := gapBits(s.width(), terms), uint32(0); terms > 0 && !r.failed(); terms-- {
		if at += r.rice(keyGap); at > wanted {
			break
		}
		holders := r.gamma()
		if int64(holders) > int64(s.Passages) {
			return nil, false
		}
		lowBits := gapBits(uint32(s.Passages), holders)
		if at == wanted {
			return r.list(int(holders), lowBits, s.Passages)
		}
		r.skipUnaries(int(holders))
		r.at += uint(holders) * uint(lowBits)
		r.skipUnaries(int(holders))
	}
	return nil, !r.failed()
}

// list reads what [writer.list] wrote for that many holders among that many passages.
func (r *bitReader) list(holders, lowBits, passages int) (list []Posting, ok bool) {
	list = make([]Posting, holders)
	for i, high := range r.unaries(holders) {
		list[i].Passage = int32(high)
	}
	next := uint64(0)
	for i := range list {
		passage := next + uint64(uint32(list[i].Passage))<<lowBits + uint64(r.fixed(lowBits))
		if passage >= uint64(passages) {
			return nil, false
		}
		list[i].Passage, next = int32(passage), passage+1
	}
	for i, more := range r.unaries(holders) {
		list[i].Count = int32(more) + 1
	}
	return list, !r.failed()
}

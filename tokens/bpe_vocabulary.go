package tokens

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// rank orders tokens: the pair of parts that makes the token with the lowest rank is joined first.
// Only the order matters, so a token's offset in the vocabulary's text serves as its rank.
type rank uint32

const (
	noRank rank = 1<<24 - 1

	// maxToken is the length of the longest token, in bytes.
	maxToken = 128

	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// vocabulary is a hash table from a token's bytes to its rank. It holds no pointer to a token, so the
// garbage collector has nothing to trace in it.
//
// Each bucket has eight slots, and one 64-bit word that holds a one-byte tag for each slot. If a piece is
// not a token, that word is usually enough to show it. When a bucket is full, tokens go into the next.
type vocabulary struct {
	// text holds all tokens one after another, the lowest rank first, and then keyBytes of padding.
	text []byte
	// tags has a word for each bucket. A free slot's tag is 0. Any other is 0x80 plus seven bits of the hash.
	tags []uint64

	// slots holds rank<<8 | length for each token. It has the first slot of every bucket, then the second
	// of every bucket, and so on. Common tokens are added first, so this puts them close together in memory.
	slots []uint32

	common commonSet
	// pairs has the rank of every string of two bytes, since every merge begins by looking those up.
	pairs [1 << 16]rank
}

// keyBytes is how much of a token is hashed, and is compared as two 64-bit words. Few tokens are longer.
const keyBytes = 16

// key is the first keyBytes of a token, padded with zeros.
type key struct{ lo, hi uint64 }

// keyMasks[n] keeps the first n bytes of a key.
var keyMasks = func() (masks [keyBytes + 1]key) {
	for n := range masks {
		masks[n] = key{^(math.MaxUint64 << (8 * n)), ^(math.MaxUint64 << (8 * max(n-8, 0)))}
	}
	return masks
}()

// readKey returns the key of b[:n]. It reads keyBytes, whatever n is.
func readKey(b *[keyBytes]byte, n int) key {
	mask := &keyMasks[min(n, keyBytes)]
	return key{binary.LittleEndian.Uint64(b[:]) & mask.lo, binary.LittleEndian.Uint64(b[8:]) & mask.hi}
}

// keyOf returns the key of text[start:end].
func keyOf(text string, start, end int) key {
	if start+keyBytes <= len(text) {
		return readKey((*[keyBytes]byte)([]byte(text[start:start+keyBytes])), end-start)
	}
	var padded [keyBytes]byte
	copy(padded[:], text[start:])
	return readKey(&padded, end-start)
}

// hash needs no random seed. The table never changes, so no input can make a look-up slow.
func (k key) hash(length int) uint64 {
	hi, lo := bits.Mul64(k.lo^0x9e3779b97f4a7c15, (k.hi+uint64(length))^0xd6e8feb86659fd93)
	return hi ^ lo
}

// keyAt returns the key of the token that has rank r and n bytes.
func (v *vocabulary) keyAt(r, n int) key {
	return readKey((*[keyBytes]byte)(v.text[r:r+keyBytes]), n)
}

func (v *vocabulary) home(hash uint64) (bucket int, tag uint64) {
	return int(hash >> 32 * uint64(len(v.tags)) >> 32), hash&0x7f | 0x80
}

// rank returns the rank of token, whose key is k, or noRank.
func (v *vocabulary) rank(k key, token string) rank {
	bucket, tag := v.home(k.hash(len(token)))
	for {
		tags := v.tags[bucket]
		diff := tags ^ tag*ones
		// This marks the slots whose tag matches. It sometimes marks another too, which the comparison rejects.
		for match := (diff - ones) &^ diff & highs; match != 0; match &= match - 1 {
			slot := v.slots[bits.TrailingZeros64(match)>>3*len(v.tags)+bucket]
			r, n := int(slot>>8), int(slot&0xff)
			if n == len(token) && v.keyAt(r, n) == k && (n <= keyBytes || string(v.text[r:r+n]) == token) {
				return rank(r)
			}
		}
		if tags>>63 == 0 {
			return noRank
		}
		if bucket++; bucket == len(v.tags) {
			bucket = 0
		}
	}
}

func newVocabulary(list tokenList) *vocabulary {
	// The table is half full, and then about one bucket in twenty overflows.
	buckets := len(list.lengths) / 4
	v := &vocabulary{
		text:  append(list.text, make([]byte, keyBytes)...),
		tags:  make([]uint64, buckets),
		slots: make([]uint32, 8*buckets),
	}
	// The tags are zero already, but a new page of memory that is read before it is written faults twice.
	clear(v.tags)
	v.common.reset()
	for i := range v.pairs {
		v.pairs[i] = noRank
	}
	r := 0
	for _, length := range list.lengths {
		n := int(length)
		k := v.keyAt(r, n)
		v.common.add(k, n)
		if n == 2 {
			v.pairs[uint16(k.lo)] = rank(r)
		}
		bucket, tag := v.home(k.hash(n))
		for v.tags[bucket]>>63 != 0 {
			bucket = (bucket + 1) % buckets
		}
		free := bits.Len64(v.tags[bucket]) / 8
		v.tags[bucket] |= tag << (8 * free & 63)
		v.slots[free*buckets+bucket] = uint32(r<<8 | n)
		r += n
	}
	return v
}

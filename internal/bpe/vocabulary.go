package bpe

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// rank orders tokens: the pair that makes the lowest is merged first. It is the
// token's offset in the vocabulary's text, which rises with its rank in the file.
type rank uint32

const (
	noRank rank = 1<<24 - 1

	// maxToken is the length of the longest token, in bytes.
	maxToken = 128

	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// vocabulary is a hash table from a token's bytes to its rank. It holds no
// pointer to a token, so the garbage collector has nothing to trace in it.
//
// A bucket has eight slots, and one word of tags, a byte for each slot. Most
// misses end at that word. A full bucket spills into the next.
type vocabulary struct {
	text []byte   // all tokens end to end, lowest rank first, then keyBytes of padding
	tags []uint64 // by bucket: 0 for a free slot, else 0x80 and seven bits of the hash

	// slots holds rank<<8 | length. The first slots of all buckets come first:
	// common tokens are added early, so they share cache lines.
	slots []uint32

	common commonSet
	pairs  [1 << 16]rank // the tokens of two bytes, where every merge begins
}

// keyBytes is how much of a token is hashed and compared as two words. Few are longer.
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

// hash needs no seed: no input can lengthen a probe in a table that never changes.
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
		// This finds the zero bytes of diff, and now and then one that is not.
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
	buckets := len(list.lengths) / 4 // Half full, one bucket in twenty spills.
	v := &vocabulary{
		text:  append(list.text, make([]byte, keyBytes)...),
		tags:  make([]uint64, buckets),
		slots: make([]uint32, 8*buckets),
	}
	// A new page that is read before it is written faults twice.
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

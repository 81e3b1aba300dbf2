package recall

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// writer writes numbers in codes of whole bits, lowest bit first.
type writer struct {
	data    []byte
	pending uint64
	held    int // bits in pending, fewer than 8 between calls
}

// fixed writes the lowest n bits of v. n is at most 32.
func (w *writer) fixed(v uint32, n int) {
	w.pending |= uint64(v) & (1<<n - 1) << w.held
	for w.held += n; w.held >= 8; w.held -= 8 {
		w.data = append(w.data, byte(w.pending))
		w.pending >>= 8
	}
}

// unary writes v zeros and a one.
func (w *writer) unary(v uint32) {
	for ; v >= 32; v -= 32 {
		w.fixed(0, 32)
	}
	w.fixed(1<<v, int(v)+1)
}

// rice writes v in the Rice code that suits numbers of about k bits.
func (w *writer) rice(v uint32, k int) {
	w.unary(v >> k)
	w.fixed(v, k)
}

// gamma writes v, which is at least 1, in Elias's code for numbers that are usually small.
func (w *writer) gamma(v uint32) {
	n := bits.Len32(v) - 1
	w.unary(uint32(n))
	w.fixed(v, n)
}

func (w *writer) finish() []byte {
	w.fixed(0, 7)
	return w.data
}

// bitReader reads what a writer wrote. Past the end it reads zeros.
type bitReader struct {
	// data ends in eight bytes of padding, so that a whole word can be read from anywhere.
	data []byte
	// at and end are positions in bits.
	at, end uint
}

func newBitReader(text string) bitReader {
	return bitReader{data: binary.LittleEndian.AppendUint64(append(make([]byte, 0, len(text)+8), text...), 0), end: 8 * uint(len(text))}
}

// failed reports whether more has been read than there was.
func (r *bitReader) failed() bool { return r.at > r.end }

// peekBits is how many bits peek is sure to return.
const peekBits = 56

// peek returns the next bits without moving past them.
func (r *bitReader) peek() uint64 {
	return binary.LittleEndian.Uint64(r.data[min(r.at, r.end)/8:]) >> (r.at % 8)
}

func (r *bitReader) fixed(n int) uint32 {
	v := uint32(r.peek() & (1<<n - 1))
	r.at += uint(n)
	return v
}

func (r *bitReader) unary() uint32 {
	start := r.at
	for r.peek() == 0 && !r.failed() {
		r.at += peekBits
	}
	r.at += uint(bits.TrailingZeros64(r.peek())) + 1
	return uint32(r.at - start - 1)
}

func (r *bitReader) rice(k int) uint32 {
	high := r.unary()
	return high<<k | r.fixed(k)
}

func (r *bitReader) gamma() uint32 {
	n := min(r.unary(), 31)
	return 1<<n | r.fixed(int(n))
}

// unaries reads n numbers in unary, and yields each with its index. It yields fewer if the data ends.
// A loop that stops early leaves the reader in no useful place.
func (r *bitReader) unaries(n int) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		for i, start := 0, r.at; i < n && !r.failed(); r.at += peekBits {
			for ones := r.peek() & (1<<peekBits - 1); ones != 0; ones &= ones - 1 {
				one := r.at + uint(bits.TrailingZeros64(ones))
				if !yield(i, uint32(one-start)) {
					return
				}
				if i, start = i+1, one+1; i == n {
					r.at = start
					return
				}
			}
		}
	}
}

// skipUnaries moves past n numbers in unary.
func (r *bitReader) skipUnaries(n int) {
	for ; !r.failed(); r.at += peekBits {
		ones := bits.OnesCount64(r.peek() & (1<<peekBits - 1))
		if ones >= n {
			break
		}
		n -= ones
	}
	for ; n > 0 && !r.failed(); n-- {
		r.unary()
	}
}

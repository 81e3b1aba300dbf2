package postings

import "math/bits"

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

// reader reads what a writer wrote. Past the end it returns zeros and sets failed.
type reader struct {
	data    string
	pending uint64
	held    int
	failed  bool
}

func (r *reader) fill() {
	for ; r.held <= 56 && r.data != ""; r.held += 8 {
		r.pending |= uint64(r.data[0]) << r.held
		r.data = r.data[1:]
	}
}

func (r *reader) fixed(n int) uint32 {
	if r.held < n {
		if r.fill(); r.held < n {
			r.failed = true
			return 0
		}
	}
	v := uint32(r.pending & (1<<n - 1))
	r.pending >>= n
	r.held -= n
	return v
}

func (r *reader) unary() uint32 {
	zeros := 0
	for r.pending == 0 {
		if r.data == "" {
			r.failed = true
			return 0
		}
		zeros, r.held = zeros+r.held, 0
		r.fill()
	}
	n := bits.TrailingZeros64(r.pending)
	r.pending >>= n + 1
	r.held -= n + 1
	return uint32(zeros + n)
}

func (r *reader) rice(k int) uint32 {
	high := r.unary()
	return high<<k | r.fixed(k)
}

func (r *reader) gamma() uint32 {
	n := min(r.unary(), 31)
	return 1<<n | r.fixed(int(n))
}

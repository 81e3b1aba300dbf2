package recall

import (
	"encoding/binary"
	"math"
)

// encoder writes the numbers and strings of a note.
type encoder struct{ data []byte }

func (e *encoder) number(n int) { e.data = binary.AppendUvarint(e.data, uint64(n)) }

// fixed writes the lowest bytes of v.
func (e *encoder) fixed(v uint64, size int) {
	e.data = binary.LittleEndian.AppendUint64(e.data, v)[:len(e.data)+size]
}

func (e *encoder) text(s string) {
	e.number(len(s))
	e.data = append(e.data, s...)
}

// lengths writes two bytes for each length. Lengths are most of a directory, and a fixed size is quick to read.
func (e *encoder) lengths(lengths []uint16) {
	e.number(2 * len(lengths))
	for _, length := range lengths {
		e.fixed(uint64(length), 2)
	}
}

// decoder reads what an encoder wrote. After a failure it returns only zeros.
type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = "", true }

func (d *decoder) number() int {
	n := uint64(0)
	for i := range min(len(d.rest), binary.MaxVarintLen32) {
		b := d.rest[i]
		if n |= uint64(b&0x7f) << (7 * i); b < 0x80 && n <= math.MaxInt32 {
			d.rest = d.rest[i+1:]
			return int(n)
		}
	}
	d.fail()
	return 0
}

// count reads the length of a list. Each element takes at least a byte, which bounds what a damaged
// note can make its reader allocate.
func (d *decoder) count() int {
	n := d.number()
	if n > len(d.rest) {
		d.fail()
		return 0
	}
	return n
}

func (d *decoder) fixed(size int) (v uint64) {
	if len(d.rest) < size {
		d.fail()
		return 0
	}
	for i := range size {
		v |= uint64(d.rest[i]) << (8 * i)
	}
	d.rest = d.rest[size:]
	return v
}

func (d *decoder) text() string {
	n := d.count()
	s := d.rest[:n]
	d.rest = d.rest[n:]
	return s
}

func (d *decoder) lengths() []uint16 {
	data := d.text()
	lengths := make([]uint16, len(data)/2)
	for i := range lengths {
		lengths[i] = uint16(data[2*i]) | uint16(data[2*i+1])<<8
	}
	return lengths
}

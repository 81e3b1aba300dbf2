package history

import (
	"math/bits"
	"unsafe"

	"github.com/winnow/winnow/llm"
)

// address is a hash of where a message's strings are in memory, and of its marks. Strings
// never change, and the memory of one is not reused while the tracker holds it. So a message
// that has the address it had is the message that it was, and no text needs to be read.
//
// This shortcut is most of the cost of a call with nothing to do. BenchmarkUnchanged shows
// what it saves.
type address uint64

func addressOf(m *llm.Message) address {
	a := address(uint64(len(m.Parts))<<2 | bit(m.Cleared)<<1 | bit(m.Pinned)).with(string(m.Role))
	for i := range m.Parts {
		p := &m.Parts[i]
		a ^= address(bit(p.Pinned)<<63 | bit(p.Pending)<<62)
		a = a.with(string(p.Kind)).with(p.Text).with(p.ID).with(p.Name).with(p.Signature)
		for j := range p.Media {
			media := &p.Media[j]
			a = a.with(media.MIME).with(media.Data).with(media.URL).with(media.Detail).mix(uint64(media.Width), uint64(media.Height))
		}
	}
	return a
}

func (a address) with(s string) address {
	return a.mix(uint64(uintptr(unsafe.Pointer(unsafe.StringData(s)))), uint64(len(s)))
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// mix folds a 128-bit product. The constants only keep its factors away from zero.
func (a address) mix(x, y uint64) address {
	hi, lo := bits.Mul64(uint64(a)^x^0x9e3779b97f4a7c15, y^0xd6e8feb86659fd93)
	return address(hi ^ lo)
}

package identity

import (
	"math/bits"
	"unsafe"

	"github.com/winnow/winnow/internal/llm"
)

// address stands for where a message's strings are in memory, with its flags.
// Strings never change, and an address is not reused while the tracker holds its
// string, so a message with the address that it had is the message that it was.
// That is told without reading any text, or anything of the tracker's copy.
type address uint64

func addressOf(m *llm.Message) address {
	a := address(len(m.Parts)).with(string(m.Role)).flag(m.Pinned)
	for i := range m.Parts {
		p := &m.Parts[i]
		a = a.with(string(p.Kind)).with(p.Text).with(p.ID).with(p.Name).with(p.Signature).flag(p.Pinned).flag(p.Pending)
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

func (a address) flag(set bool) address {
	if a = address(bits.RotateLeft64(uint64(a), 1)); set {
		return ^a
	}
	return a
}

// mix folds a 128-bit product. The constants only keep its factors away from zero.
func (a address) mix(x, y uint64) address {
	hi, lo := bits.Mul64(uint64(a)^x^0x9e3779b97f4a7c15, y^0xd6e8feb86659fd93)
	return address(hi ^ lo)
}

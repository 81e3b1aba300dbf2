package winnow

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
)

// hash identifies a message, or a run of them, by content. Hashes are saved with
// the state, so what goes into them is part of its format.
type hash [16]byte

func (h hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("hash of the wrong length")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// then returns the hash of the run h followed by the message next.
func (h hash) then(next hash) hash {
	var both [2 * len(h)]byte
	copy(both[:], h[:])
	copy(both[len(h):], next[:])
	sum := sha256.Sum256(both[:])
	return hash(sum[:len(h)])
}

// sumOf hashes what the model reads of a message, and its pins. It leaves out
// what a round trip through a provider's format may lose, such as a result's name.
func sumOf(m *Message, scratch *[]byte) hash {
	b := (*scratch)[:0]
	add := func(fields ...string) {
		for _, f := range fields {
			b = append(binary.AppendUvarint(b, uint64(len(f))), f...)
		}
	}
	add(string(m.Role))
	for i := range m.Parts {
		p := &m.Parts[i]
		add(string(p.Kind), p.ID, p.Text, p.Signature)
		if p.Kind != KindResult {
			add(p.Name)
		}
		if m.Pinned || p.Pinned {
			add("pinned")
		}
		for _, media := range p.Media {
			add("data", media.Data, media.URL)
		}
	}
	*scratch = b
	sum := sha256.Sum256(b)
	return hash(sum[:len(hash{})])
}

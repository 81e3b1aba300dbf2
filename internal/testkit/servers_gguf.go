package testkit

import (
	"bytes"
	"encoding/binary"
)

// gguf builds a model file in version 3 of the GGUF format, with tensors of 32-bit floats.
type gguf struct {
	metadata, index, data bytes.Buffer
	keys, tensors         uint64
}

// These are the format's numbers for the types of a value.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeString  uint32 = 8
	typeArray   uint32 = 9
)

// alignment is the multiple of bytes at which the tensors' data must start.
const alignment = 32

func putNumbers[T uint32 | uint64 | int32 | float32](b *bytes.Buffer, values ...T) {
	_ = binary.Write(b, binary.LittleEndian, values) // Numbers of a fixed size always encode.
}

func putString(b *bytes.Buffer, s string) {
	putNumbers(b, uint64(len(s)))
	b.WriteString(s)
}

// key starts a metadata entry of the given type, and returns the buffer for its value.
func (g *gguf) key(name string, types ...uint32) *bytes.Buffer {
	g.keys++
	putString(&g.metadata, name)
	putNumbers(&g.metadata, types...)
	return &g.metadata
}

func (g *gguf) setInt(name string, n int)       { putNumbers(g.key(name, typeUint32), uint32(n)) }
func (g *gguf) setFloat(name string, x float32) { putNumbers(g.key(name, typeFloat32), x) }
func (g *gguf) setString(name, s string)        { putString(g.key(name, typeString), s) }

func (g *gguf) setInts(name string, list []int32) {
	b := g.key(name, typeArray, typeInt32)
	putNumbers(b, uint64(len(list)))
	putNumbers(b, list...)
}

func (g *gguf) setStrings(name string, list []string) {
	b := g.key(name, typeArray, typeString)
	putNumbers(b, uint64(len(list)))
	for _, s := range list {
		putString(b, s)
	}
}

// addTensor adds a vector, or a matrix whose rows have the given width. The weights must fill a
// multiple of alignment bytes.
func (g *gguf) addTensor(name string, width int, weights []float32) {
	g.tensors++
	shape := []uint64{uint64(width)}
	if rows := len(weights) / width; rows > 1 {
		shape = append(shape, uint64(rows))
	}
	const float32Tensor uint32 = 0
	putString(&g.index, name)
	putNumbers(&g.index, uint32(len(shape)))
	putNumbers(&g.index, shape...)
	putNumbers(&g.index, float32Tensor)
	putNumbers(&g.index, uint64(g.data.Len()))
	putNumbers(&g.data, weights...)
}

func (g *gguf) bytes() []byte {
	const version uint32 = 3
	b := bytes.NewBufferString("GGUF")
	putNumbers(b, version)
	putNumbers(b, g.tensors, g.keys)
	b.Write(g.metadata.Bytes())
	b.Write(g.index.Bytes())
	b.Write(make([]byte, -b.Len()&(alignment-1)))
	b.Write(g.data.Bytes())
	return b.Bytes()
}

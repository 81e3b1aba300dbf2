package recall

import "encoding/binary"

// Terms cannot find a piece of a word, so an exact search has a filter of its own. A segment's texts
// are laid end to end and cut into blocks. Each block has a set of bits, and each run of four bytes in
// it sets one. A block can hold a string only if all the string's bits are set.
const (
	blockBytes = 8 << 10
	// filterWords gives a block as many bits as it has bytes.
	filterWords = blockBytes / 64
	gramBytes   = 4

	// maxExact is the length in bytes of the longest string that can be searched for. A block's bits
	// also cover that much of the next block, so a match belongs wholly to the block where it starts.
	maxExact = 256

	// leastFiltered is the size of the smallest segment that is worth a filter.
	leastFiltered = 2 * blockBytes
	// maxGrams bounds the reads for a long string. More would rule out next to nothing.
	maxGrams = 24
)

// gramBit returns the bit for the first bytes of s.
func gramBit(s string) (word int, mask uint64) {
	gram := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
	bit := uint64(gram) * 0x9e3779b97f4a7c15 >> 32 * (filterWords * 64) >> 32
	return int(bit / 64), 1 << (bit % 64)
}

// filter is the bits of a segment that is being built.
type filter struct {
	blocks [][filterWords]uint64
	size   int
}

// add appends a folded text.
func (f *filter) add(text string) {
	start := f.size
	for f.size += len(text); len(f.blocks) < blocksIn(f.size); {
		f.blocks = append(f.blocks, [filterWords]uint64{})
	}
	for i := 0; i+gramBytes <= len(text); i++ {
		word, mask := gramBit(text[i:])
		block := (start + i) / blockBytes
		f.blocks[block][word] |= mask
		if block > 0 && (start+i)%blockBytes < maxExact {
			f.blocks[block-1][word] |= mask
		}
	}
}

func blocksIn(size int) int { return (size + blockBytes - 1) / blockBytes }

// records returns one record for each word, with that word of every block. One read then tests a
// bit in all the blocks.
func (f *filter) records() [][]byte {
	if f.size < leastFiltered {
		return nil
	}
	records := make([][]byte, filterWords)
	for word := range records {
		for i := range f.blocks {
			records[word] = binary.LittleEndian.AppendUint64(records[word], f.blocks[i][word])
		}
	}
	return records
}

// blocksWith returns the blocks of a segment of that size in which a folded string may start.
func blocksWith(exact string, size int, record func(word int) (string, error)) ([]int, error) {
	blocks := make([]int, blocksIn(size))
	for i := range blocks {
		blocks[i] = i
	}
	if size < leastFiltered {
		return blocks, nil
	}
	for i := 0; i+gramBytes <= len(exact) && len(blocks) > 0; i += 1 + len(exact)/maxGrams {
		word, mask := gramBit(exact[i:])
		words, err := record(word)
		if err != nil {
			return nil, err
		}
		if len(words) != 8*blocksIn(size) {
			return nil, errDamaged
		}
		kept := blocks[:0]
		for _, block := range blocks {
			if binary.LittleEndian.Uint64([]byte(words[8*block:8*block+8]))&mask != 0 {
				kept = append(kept, block)
			}
		}
		blocks = kept
	}
	return blocks, nil
}

package bpe

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// loadVocabulary reads an embedded file of so many tokens and bytes. Each line
// is a token in base64, a space and its rank; ranks rise from line to line.
func loadVocabulary(name string, tokens, size int) (*vocabulary, error) {
	file, err := assets.Assets.Open(name + ".tiktoken")
	if err != nil {
		return nil, err
	}
	defer file.Close()

	buckets := tokens / 4 // Half full, one bucket in twenty spills.
	v := &vocabulary{
		text:  make([]byte, 0, size+keyBytes),
		tags:  make([]uint64, buckets),
		slots: make([]uint32, 8*buckets),
	}
	for i := range v.pairs {
		v.pairs[i] = noRank
	}
	lengths := make([]uint8, 0, tokens)
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := lines.Bytes()
		start := len(v.text)
		if v.text, err = base64.StdEncoding.AppendDecode(v.text, line[:max(bytes.IndexByte(line, ' '), 0)]); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, len(lengths)+1, err)
		}
		lengths = append(lengths, uint8(len(v.text)-start))
	}
	if len(lengths) != tokens || len(v.text) != size {
		return nil, fmt.Errorf("%s has %d tokens in %d bytes, want %d in %d", name, len(lengths), len(v.text), tokens, size)
	}
	v.text = append(v.text, make([]byte, keyBytes)...)
	start := 0
	for _, n := range lengths {
		v.index(start, int(n))
		start += int(n)
	}
	return v, nil
}

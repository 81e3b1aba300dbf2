package tokens

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"io"
	"testing"

	"github.com/pkoukk/tiktoken-go-loader/assets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readWithLibrary does the work of tokenList.read with the standard library.
func readWithLibrary(l *tokenList, file io.Reader) (err error) {
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 16<<10), 16<<10)
	for lines.Scan() {
		token, _, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		start := len(l.text)
		if l.text, err = base64.StdEncoding.AppendDecode(l.text, token); err != nil {
			return err
		}
		l.lengths = append(l.lengths, uint8(len(l.text)-start))
	}
	return lines.Err()
}

func readO200k(tb testing.TB, read func(*tokenList, io.Reader) error) tokenList {
	file, err := assets.Assets.Open("o200k_base.tiktoken")
	require.NoError(tb, err)
	defer file.Close()
	list := tokenList{text: make([]byte, 0, 1_400_000), lengths: make([]uint8, 0, 200_000)}
	require.NoError(tb, read(&list, file))
	return list
}

func TestTheDecoderAgreesWithTheStandardLibrary(t *testing.T) {
	want, got := readO200k(t, readWithLibrary), readO200k(t, (*tokenList).read)
	assert.True(t, bytes.Equal(want.text, got.text) && bytes.Equal(want.lengths, got.lengths))
}

// BenchmarkLoad shows what the package's own base64 decoder saves when a vocabulary is loaded.
func BenchmarkLoad(b *testing.B) {
	b.Run("impl=library", func(b *testing.B) {
		for b.Loop() {
			newVocabulary(readO200k(b, readWithLibrary))
		}
	})
	b.Run("impl=winnow", func(b *testing.B) {
		for b.Loop() {
			newVocabulary(readO200k(b, (*tokenList).read))
		}
	})
}

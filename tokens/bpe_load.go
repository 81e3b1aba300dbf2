package tokens

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// loadVocabulary reads the embedded file of an encoding, and checks that it has that number of tokens
// and that their lengths add up to size bytes. It streams the file instead of copying it, because
// touching new memory is a large part of the time that loading takes.
func loadVocabulary(name string, tokens, size int) (*vocabulary, error) {
	file, err := assets.Assets.Open(name + ".tiktoken")
	if err != nil {
		return nil, err
	}
	defer file.Close()

	list := tokenList{text: make([]byte, 0, size+keyBytes), lengths: make([]uint8, 0, tokens)}
	if err := list.read(file); err != nil {
		return nil, fmt.Errorf("%s, line %d: %w", name, len(list.lengths)+1, err)
	}
	if len(list.lengths) != tokens || len(list.text) != size {
		return nil, fmt.Errorf("%s has %d tokens in %d bytes, want %d in %d", name, len(list.lengths), len(list.text), tokens, size)
	}
	return newVocabulary(list), nil
}

// tokenList holds tokens one after another in text, the lowest rank first, and the length of each.
type tokenList struct {
	text    []byte
	lengths []uint8
}

// read appends the tokens in a file. Each line has a token in base64, a space and the token's rank.
// The ranks count up from 0, so they are skipped and not parsed.
func (l *tokenList) read(file io.Reader) error {
	r := bufio.NewReaderSize(file, 16<<10)
	for {
		chunk, err := r.Peek(r.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(chunk) == 0 {
			return nil
		}
		lines := chunk[:bytes.LastIndexByte(chunk, '\n')+1]
		if len(lines) == 0 || !l.decode(lines) {
			return errors.New("not a token and its rank")
		}
		_, _ = r.Discard(len(lines)) // This cannot fail, because the lines are buffered.
	}
}

// sextets decodes base64, in which four characters stand for three bytes. Adding up sextets[i][c] for
// the character c at each position i gives a word with the three bytes at the top. Its lowest bits
// count the characters that were padding.
var sextets = func() (table [4][256]uint32) {
	for i := range table {
		for value, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
			table[i][c] = uint32(value) << (26 - 6*i)
		}
		table[i]['='] = 1
	}
	return table
}()

// decode appends the tokens of some whole lines, and reports whether the lines were well formed.
//
// It decodes base64 itself because that halves the time of loading, which every process pays at its
// first count. The tokens are so short that encoding/base64 and bufio.Scanner spend most of their time
// on the calls themselves. BenchmarkLoad compares the two.
func (l *tokenList) decode(lines []byte) (ok bool) {
	text, end := l.text[:cap(l.text)], len(l.text)
	digits, limit := 1, 10
	for i := 0; i < len(lines); i++ {
		start := end
		for ; i+4 <= len(lines) && lines[i] != ' ' && end+4 <= len(text); i += 4 {
			q := (*[4]byte)(lines[i : i+4])
			group := sextets[0][q[0]] + sextets[1][q[1]] + sextets[2][q[2]] + sextets[3][q[3]]
			binary.BigEndian.PutUint32(text[end:end+4], group)
			end += 3 - int(group&3)
		}
		for len(l.lengths) >= limit {
			digits, limit = digits+1, limit*10
		}
		if i += 1 + digits; i >= len(lines) || lines[i] != '\n' || end-start > maxToken {
			return false
		}
		l.lengths = append(l.lengths, uint8(end-start))
	}
	l.text = text[:end]
	return true
}

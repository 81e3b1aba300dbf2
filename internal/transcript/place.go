package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

var byteOffset = regexp.MustCompile(`at byte (\d+)`)

// locate restates a decoder's error for someone with the file open in an editor.
// The decoder counts bytes of a body that may have been made here.
func (f *File) locate(err error) error {
	text := strings.TrimPrefix(err.Error(), "wire: ")
	if f.shape == wholeBody && strings.HasSuffix(text, `expected the end of the input, found "{"`) {
		text += "; a file holds one request, so from a log of them give the last"
	}
	// Only the first is ours: the message may go on to quote the file.
	match := byteOffset.FindStringSubmatchIndex(text)
	if match == nil {
		return errors.New(text)
	}
	at, _ := strconv.Atoi(text[match[2]:match[3]]) // digits, and clamped below
	at -= len(f.head)
	added, _ := slices.BinarySearch(f.commas, at)
	before := f.text[:min(max(at-added, 0), len(f.text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%sat line %d, column %d%s", text[:match[0]], line, column, text[match[1]:])
}

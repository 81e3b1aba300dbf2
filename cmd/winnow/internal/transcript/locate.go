package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var byteOffset = regexp.MustCompile(`at byte (\d+)`)

// locate restates a decoder's error for someone who has the text open in an editor.
// It replaces the byte offset with a line and a column.
func locate(err error, text []byte) error {
	return locateMoved(err, text, func(at int) int { return at })
}

// locateMoved is locate for an error about a body that was made from the text. The
// function inText turns an offset into that body into an offset into the text.
func locateMoved(err error, text []byte, inText func(int) int) error {
	message := strings.TrimPrefix(err.Error(), "wire: ")
	// Only the first offset is the decoder's, since the message may go on to quote the file.
	match := byteOffset.FindStringSubmatchIndex(message)
	if match == nil {
		return errors.New(message)
	}
	at, _ := strconv.Atoi(message[match[2]:match[3]]) // It is all digits, and is clamped below.
	before := text[:min(max(inText(at), 0), len(text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%sat line %d, column %d%s", message[:match[0]], line, column, message[match[1]:])
}

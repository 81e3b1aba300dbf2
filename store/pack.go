package store

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
)

// A pack is a file with the new texts of one Put, so that all of them reach the disk in one sync.
// A conversation's packs are numbered from 1, and only Remove rewrites one. A pack has three parts:
//
//	winnow-pack VERSION COUNT STAMP    the heading
//	REF OFFSET LENGTH CRC              a line for each of the COUNT texts
//	...                                the texts, one after another
//
// STAMP is random. OFFSET, from the start of the file, and LENGTH are in bytes. CRC is the IEEE CRC-32
// of the reference, a newline and the text. These last three are in hexadecimal.
//
// Each line stands alone, so damage to one line or to one text loses only that text.
const (
	packSuffix  = ".pack"
	packVersion = 1
	packHeading = "winnow-pack %d %d %s\n"
	// packLine has numbers of a fixed width, so that the offset of the first text is known beforehand.
	packLine = "%s %012x %012x %08x\n"
)

// place says where in a conversation's packs a text is.
type place struct {
	pack           int
	offset, length int64
	crc            uint32
}

func packPath(dir string, number int) string { return filepath.Join(dir, packName(number)) }

func packName(number int) string { return strconv.Itoa(number) + packSuffix }

// packNumber returns the number in the name of a pack, or 0 if that is no pack's name.
func packNumber(name string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(name, packSuffix))
	if number < 1 || name != packName(number) {
		return 0
	}
	return number
}

// textCRC covers the reference too, to catch a text under the wrong one.
func textCRC(ref string, text []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(ref+"\n")), crc32.IEEETable, text)
}

// encodePack returns the contents of a new pack, as pieces to be written one after another.
func encodePack(texts map[string]string) []string {
	refs := slices.Sorted(maps.Keys(texts))
	pieces := make([]string, 0, 1+2*len(refs))
	pieces = append(pieces, fmt.Sprintf(packHeading, packVersion, len(refs), rand.Text()))

	offset, besidesRef := len(pieces[0]), len(fmt.Sprintf(packLine, "", 0, 0, 0))
	for _, ref := range refs {
		offset += len(ref) + besidesRef
	}
	var buffer []byte
	for _, ref := range refs {
		buffer = append(buffer[:0], texts[ref]...)
		pieces = append(pieces, fmt.Sprintf(packLine, ref, offset, len(buffer), textCRC(ref, buffer)))
		offset += len(buffer)
	}
	for _, ref := range refs {
		pieces = append(pieces, texts[ref])
	}
	return pieces
}

// readPlaces adds the texts of one pack to places, and returns how many its heading counts. It passes over a
// line that is damaged, and over the whole pack if its heading is, because the rest can still be used.
func readPlaces(dir string, number int, places map[string]place) (count int, err error) {
	file, err := os.Open(packPath(dir, number))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}

	lines := bufio.NewReader(file)
	heading, err := lines.ReadString('\n')
	var version int
	var stamp string
	// A field that cannot be read stays zero, as do those after it.
	_, _ = fmt.Sscanf(heading, packHeading, &version, &count, &stamp)
	if version > packVersion {
		return 0, fmt.Errorf("%s was written by a newer release: %w", file.Name(), winnow.ErrState)
	}
	for i := 0; err == nil && i < count; i++ {
		var line string
		line, err = lines.ReadString('\n')
		if ref, at, ok := parsePackLine(line); ok {
			// A damaged length must not decide how much memory a read takes.
			at.pack, at.length = number, max(min(at.length, info.Size()-at.offset), 0)
			places[ref] = at
		}
	}
	return count, unlessEOF(err)
}

func parsePackLine(line string) (ref string, at place, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 4 || !validRef(fields[0]) {
		return "", place{}, false
	}
	offset, offsetErr := strconv.ParseUint(fields[1], 16, 48)
	length, lengthErr := strconv.ParseUint(fields[2], 16, 48)
	crc, crcErr := strconv.ParseUint(fields[3], 16, 32)
	at = place{offset: int64(offset), length: int64(length), crc: uint32(crc)}
	return strings.Clone(fields[0]), at, errors.Join(offsetErr, lengthErr, crcErr) == nil
}

// readPacked returns the text at a place, if it passes its check.
func readPacked(dir, ref string, at place) (string, error) {
	path := packPath(dir, at.pack)
	text, err := readAt(path, at.offset, at.length)
	if unlessMissing(err) != nil {
		return "", err
	}
	if err != nil || textCRC(ref, text) != at.crc {
		return "", damaged(path)
	}
	return string(text), nil
}

// readAt returns length bytes of a file, or fewer if the file ends first.
func readAt(path string, offset, length int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, length)
	n, err := file.ReadAt(data, offset)
	return data[:n], unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

package wire

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"
)

// A computer call in the Responses API must be answered with an image and nothing else. When its
// screenshot is removed, it gets a PNG of one grey pixel instead, with the result's text in a
// comment chunk. The model does not see that text, but decoding finds it again.
const (
	pngStart = "\x89PNG\r\n\x1a\n"
	// The image is one pixel square, with eight bits of grey.
	pngHeader = "IHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00"
	// The data is a zlib stream that stores the row 00 80 without compression.
	pngPixel = "IDAT\x78\x01\x01\x02\x00\xfd\xff\x00\x80\x00\x82\x00\x81"
	// The comment is uncompressed UTF-8 in no language, under the keyword "winnow".
	pngComment = "iTXtwinnow\x00\x00\x00\x00\x00"
)

// blankShot returns the grey image that holds a text, in base64.
func blankShot(text string) string {
	png := []byte(pngStart)
	for _, chunk := range []string{pngHeader, pngComment + text, pngPixel, "IEND"} {
		png = binary.BigEndian.AppendUint32(png, uint32(len(chunk)-4))
		png = binary.BigEndian.AppendUint32(append(png, chunk...), crc32.ChecksumIEEE([]byte(chunk)))
	}
	return base64.StdEncoding.EncodeToString(png)
}

// readBlankShot returns the text of an image that blankShot made.
func readBlankShot(data string) (text string, ok bool) {
	const (
		frame  = 8 // These bytes are a chunk's length and its checksum.
		before = len(pngStart) + len(pngHeader) + frame + len(pngComment) + frame/2
		after  = frame/2 + len(pngPixel) + frame + len("IEND") + frame
	)
	// The first 32 characters include the image's size, so a real screenshot need not be decoded.
	if !strings.HasPrefix(data, blankShot("")[:32]) {
		return "", false
	}
	png, err := base64.StdEncoding.DecodeString(data)
	if err != nil || len(png) < before+after {
		return "", false
	}
	if text = string(png[before : len(png)-after]); blankShot(text) != data {
		return "", false
	}
	return text, true
}

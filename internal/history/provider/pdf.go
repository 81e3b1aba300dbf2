package provider

import (
	"bytes"
	"compress/zlib"
	"io"
	"regexp"
	"unicode/utf8"
)

const (
	// bytesPerPage stands in where no page can be found, as in an encrypted PDF or another format.
	bytesPerPage = 20 << 10
	// maxInflation bounds what is unpacked, as a multiple of the file's size.
	maxInflation = 16
)

var pageObject = regexp.MustCompile(`/Type\s*/Page\b`)

// IsText reports whether a document is plain text, which even a PDF can look like.
func IsText(content []byte) bool {
	return len(content) > 0 && !bytes.HasPrefix(content, []byte("%PDF-")) &&
		bytes.IndexByte(content, 0) < 0 && utf8.Valid(content)
}

// PDFPages returns the number of pages in a PDF, at least 1. It counts page objects,
// so a page that a later revision replaced counts twice.
func PDFPages(pdf []byte) int {
	pages, room := countPages(pdf), int64(len(pdf))*maxInflation
	// Since version 1.5, objects may be packed in compressed streams.
	for rest := pdf; room > 0; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte("/ObjStm")); !found {
			break
		}
		var stream []byte
		_, rest, _ = bytes.Cut(rest, []byte("stream"))
		stream, rest, _ = bytes.Cut(rest, []byte("endstream"))
		if r, err := zlib.NewReader(bytes.NewReader(bytes.TrimLeft(stream, "\r\n"))); err == nil {
			objects, _ := io.ReadAll(io.LimitReader(r, room)) // what came before an error still counts
			pages, room = pages+countPages(objects), room-int64(len(objects))
		}
	}
	if pages == 0 {
		return len(pdf)/bytesPerPage + 1
	}
	return pages
}

func countPages(objects []byte) int { return len(pageObject.FindAllIndex(objects, -1)) }

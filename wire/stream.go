package wire

import (
	"bytes"

	"github.com/winnow/winnow/internal/rawjson"
)

// encoding is the way in which a reply holds its JSON.
type encoding int

const (
	unknownEncoding encoding = iota // Nothing but white space has been seen.
	plainJSON                       // The reply is one value, or several in a row.
	serverSent                      // The reply is a stream of server-sent events.
	binaryFrames                    // The reply is a stream of Bedrock's frames.
)

// events takes the JSON out of a reply as it passes, and gives it to a finder.
type events struct {
	encoding encoding
	finder   finder

	// These describe the current line of server-sent events. column counts its bytes, up to
	// the length of dataField, and other says that it is not a data line.
	column         int
	other, afterCR bool

	frames frames
	// payload is the start of the current frame's payload.
	payload []byte
}

const dataField = "data:"

func (e *events) feed(p []byte, found func(rawjson.Value)) {
	if e.encoding == unknownEncoding {
		const blank = " \t\r\n\xef\xbb\xbf" // These are white space and a byte-order mark.
		for len(p) > 0 && bytes.IndexByte([]byte(blank), p[0]) >= 0 {
			p = p[1:]
		}
		switch {
		case len(p) == 0:
		case p[0] == '{' || p[0] == '[':
			e.encoding = plainJSON
		case isFramed(p[0]):
			e.encoding = binaryFrames
		default:
			e.encoding = serverSent
		}
	}
	switch e.encoding {
	case plainJSON:
		e.finder.feed(p, found)
	case serverSent:
		e.feedLines(p, found)
	case binaryFrames:
		e.feedFrames(p, found)
	}
}

func (e *events) feedLines(p []byte, found func(rawjson.Value)) {
	for len(p) > 0 {
		c, n := p[0], 1
		switch {
		case c == '\n' && e.afterCR:
		case c == '\n' || c == '\r':
			if e.column == 0 {
				e.finder.reset() // The event has ended, and if it was broken it must not spoil the next.
			}
			e.column, e.other = 0, false
		case e.column < len(dataField):
			e.other = e.other || c != dataField[e.column]
			e.column++
		default:
			if n = bytes.IndexAny(p, "\r\n"); n < 0 {
				n = len(p)
			}
			if !e.other {
				e.finder.feed(p[:n], found)
			}
		}
		e.afterCR, p = c == '\r', p[n:]
	}
}

// maxWrappedBytes is the longest payload that is unwrapped. A wrapped event that holds usage
// holds little else.
const maxWrappedBytes = 16 << 10

// feedFrames searches each payload as it passes, because a guardrail's trace can make the event
// that holds Converse's usage very long. It then searches any event that the payload wraps.
func (e *events) feedFrames(p []byte, found func(rawjson.Value)) {
	e.frames.feed(p, func(piece []byte) {
		e.finder.feed(piece, found)
		e.payload = append(e.payload, piece[:min(len(piece), maxWrappedBytes-len(e.payload))]...)
	}, func() {
		if e.finder.reset(); bytes.Contains(e.payload, []byte(`"bytes"`)) {
			e.finder.feed(unwrap(e.payload), found)
			e.finder.reset()
		}
		e.payload = e.payload[:0]
	})
}

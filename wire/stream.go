package wire

import (
	"bytes"

	"github.com/winnow/winnow/internal/rawjson"
)

// events passes a reply's JSON to a finder: all of it, or the data lines if the
// reply is a stream of server-sent events.
type events struct {
	begun, plain bool
	column       int  // bytes seen of this line, up to the length of dataField
	other        bool // this line is not a data line
	afterCR      bool
}

const dataField = "data:"

func (e *events) feed(p []byte, f *finder, found func(rawjson.Value)) {
	if !e.begun {
		for len(p) > 0 && bytes.IndexByte([]byte(" \t\r\n\xef\xbb\xbf"), p[0]) >= 0 { // white space, a byte-order mark
			p = p[1:]
		}
		e.begun = len(p) > 0
		e.plain = e.begun && (p[0] == '{' || p[0] == '[')
	}
	if e.plain {
		f.feed(p, found)
		return
	}
	for len(p) > 0 {
		c, n := p[0], 1
		switch {
		case c == '\n' && e.afterCR:
		case c == '\n' || c == '\r':
			if e.column == 0 {
				f.reset() // an event ends, so a broken one cannot spoil the next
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
				f.feed(p[:n], found)
			}
		}
		e.afterCR, p = c == '\r', p[n:]
	}
}

const (
	maxUsageBytes = 64 << 10
	maxKeyBytes   = 16 // longer than any key that the finder looks for
)

// finder picks usage objects out of JSON as it passes. It takes only those at
// the top of a reply or of its envelope, never one in a tool's arguments.
type finder struct {
	depth             int // of objects; arrays do not count
	inString, escaped bool
	key               []byte // the start of the last string
	enveloped         bool   // the object at depth 2 is an envelope
	usageDepth        int    // the depth of the usage object being kept, or 0
	usage             []byte
}

func (f *finder) reset() { *f = finder{key: f.key[:0], usage: f.usage[:0]} }

func (f *finder) feed(p []byte, found func(rawjson.Value)) {
	for _, c := range p {
		if f.usageDepth > 0 && len(f.usage) < maxUsageBytes {
			f.usage = append(f.usage, c)
		}
		switch {
		case f.escaped:
			f.escaped = false
		case f.inString:
			if f.inString, f.escaped = c != '"', c == '\\'; f.inString && len(f.key) < maxKeyBytes {
				f.key = append(f.key, c)
			}
		case c == '"':
			f.inString, f.key = true, f.key[:0]
		case c == '{':
			f.open()
		case c == '}' && f.depth > 0:
			if f.depth == f.usageDepth {
				if v, err := rawjson.Parse(string(f.usage)); err == nil {
					found(v)
				}
				f.usageDepth = 0
			}
			f.depth, f.key = f.depth-1, f.key[:0]
		case c == ',' || c == '[':
			f.key = f.key[:0]
		}
	}
}

func (f *finder) open() {
	f.depth++
	envelope := false
	switch string(f.key) {
	case "message", "response", "x_groq":
		envelope = true
	case "usage", "usageMetadata", "usage_metadata":
		if f.usageDepth == 0 && (f.depth == 2 || f.depth == 3 && f.enveloped) {
			f.usageDepth, f.usage = f.depth, append(f.usage[:0], '{')
		}
	}
	if f.key = f.key[:0]; f.depth == 2 {
		f.enveloped = envelope
	}
}

package testkit

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"strings"
)

// route is what a request's path says about it.
type route struct {
	format format
	// streams reports whether the request asks for a stream.
	streams func(body object) bool
	framing streamFraming
}

var bedrockPath = regexp.MustCompile(`/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)$`)

// routeOf returns the route that the end of a path names, and reports whether there is one.
func routeOf(path string) (route, bool) {
	asked := func(body object) bool { return body["stream"] == true }
	named := func(object) bool {
		return strings.HasSuffix(path, "-stream") || strings.HasSuffix(path, ":streamGenerateContent")
	}
	switch match := bedrockPath.FindStringSubmatch(path); {
	case match != nil && strings.HasPrefix(match[2], "converse"):
		return route{converse{model: match[1]}, named, binaryFrames}, true
	case match != nil:
		return route{invoke{model: match[1]}, named, binaryFrames}, true
	case strings.HasSuffix(path, "/messages"):
		return route{anthropic{}, asked, serverSent}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return route{chat{}, asked, serverSent}, true
	case strings.HasSuffix(path, "/responses"):
		return route{responses{}, asked, serverSent}, true
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return route{gemini{}, named, serverSent}, true
	case strings.HasSuffix(path, "/api/chat"):
		return route{ollama{}, func(body object) bool { return body["stream"] != false }, jsonLines}, true
	}
	return route{}, false
}

// event is one event of a stream. Its name may be empty.
type event struct{ name, data string }

// streamFraming is a way to put events on the wire.
type streamFraming struct {
	contentType string
	encode      func(event) []byte
}

var (
	serverSent = streamFraming{"text/event-stream", func(e event) (b []byte) {
		if e.name != "" {
			b = fmt.Appendf(b, "event: %s\n", e.name)
		}
		return fmt.Appendf(b, "data: %s\n\n", e.data)
	}}
	jsonLines    = streamFraming{"application/x-ndjson", func(e event) []byte { return []byte(e.data + "\n") }}
	binaryFrames = streamFraming{"application/vnd.amazon.eventstream", binaryFrame}
)

// binaryFrame encodes an event as a message of AWS's event stream.
func binaryFrame(e event) []byte {
	const stringType, overhead = 7, 16
	var headers []byte
	for _, h := range [][2]string{{":message-type", "event"}, {":event-type", e.name}, {":content-type", "application/json"}} {
		headers = append(append(append(headers, byte(len(h[0]))), h[0]...), stringType)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(h[1]))), h[1]...)
	}
	b := binary.BigEndian.AppendUint32(nil, uint32(overhead+len(headers)+len(e.data)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(headers)))
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	b = append(append(b, headers...), e.data...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// send writes the events one by one, until the client goes away.
func (f streamFraming) send(w http.ResponseWriter, events []event) {
	w.Header().Set("Content-Type", f.contentType)
	for _, e := range events {
		if _, err := w.Write(f.encode(e)); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

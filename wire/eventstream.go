package wire

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/winnow/winnow/internal/rawjson"
)

// Bedrock streams a reply as binary frames. A frame starts with a prelude of three big-endian
// 32-bit numbers: its own length, the length of its headers, and a checksum. The headers, a JSON
// payload and a second checksum follow.
const (
	preludeBytes  = 12
	checksumBytes = 4
)

// isFramed reports whether a reply that starts with this byte is a stream of binary frames. The
// byte is the highest of the first frame's length, and no text starts with a zero.
func isFramed(first byte) bool { return first == 0 }

// frames splits a stream of binary frames into their payloads. It verifies no checksum, which is
// left to the SDK that reads the same stream.
type frames struct {
	prelude []byte
	// These count the bytes that are still to come of each part of the current frame.
	headers, payload, trailer int
	broken                    bool
}

// feed passes each piece of a payload in p to emit, and calls end after each frame.
func (f *frames) feed(p []byte, emit func([]byte), end func()) {
	take := func(left *int) (taken []byte) {
		n := min(*left, len(p))
		taken, p, *left = p[:n], p[n:], *left-n
		return taken
	}
	for len(p) > 0 && !f.broken {
		switch {
		case len(f.prelude) < preludeBytes:
			if f.prelude = append(f.prelude, take(new(preludeBytes-len(f.prelude)))...); len(f.prelude) == preludeBytes {
				f.begin()
			}
		case f.headers > 0:
			take(&f.headers)
		case f.payload > 0:
			emit(take(&f.payload))
		default:
			if take(&f.trailer); f.trailer == 0 {
				f.prelude = f.prelude[:0]
				end()
			}
		}
	}
}

// begin reads a complete prelude.
func (f *frames) begin() {
	const longest = 1 << 25 // No frame of AWS's has this many bytes.
	total, headers := binary.BigEndian.Uint32(f.prelude), binary.BigEndian.Uint32(f.prelude[4:])
	f.headers, f.payload, f.trailer = int(headers), int(total)-int(headers)-preludeBytes-checksumBytes, checksumBytes
	f.broken = total > longest || headers > total || f.payload < 0
}

// unwrap returns the event in a frame's payload. The invoke routes put the vendor's own event
// there in base64, and anything else is the event itself.
func unwrap(payload []byte) []byte {
	v, _ := rawjson.Parse(string(payload)) // The value is absent after an error.
	if event, err := base64.StdEncoding.DecodeString(v.Get("bytes").Text()); err == nil && len(event) > 0 {
		return event
	}
	return payload
}

package transport

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow/winnow/wire"
)

// packing is a request's body as it came, and as it reads once any compression has been undone.
type packing struct {
	// coding is "gzip", "zstd" or "".
	coding        string
	packed, plain []byte
}

// codingOf returns the compression of a request's body, or "" if it has none.
func codingOf(h http.Header) (string, error) {
	switch coding := strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")); coding {
	case "", "identity":
		return "", nil
	case "gzip", "zstd":
		return coding, nil
	default:
		return "", fmt.Errorf("transport: the body is compressed with %.20q", coding)
	}
}

// unpack stops at [wire.MaxBytes], however small the packed body is.
func unpack(coding string, body []byte) (packing, error) {
	var r io.Reader
	var err error
	switch coding {
	case "":
		return packing{packed: body, plain: body}, nil
	case "gzip":
		r, err = gzip.NewReader(bytes.NewReader(body))
	default:
		// With one decoder, and a source that is no buffer, it works as a stream and starts no goroutine.
		r, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(wire.MaxBytes))
	}
	var plain []byte
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, wire.MaxBytes+1))
	}
	switch {
	case err != nil:
		return packing{}, fmt.Errorf("transport: the body is not valid %s: %w", coding, err)
	case len(plain) > wire.MaxBytes:
		return packing{}, errOversize
	}
	return packing{coding, body, plain}, nil
}

// pack compresses a body as the original was. If it is the original, the result is the bytes that came.
func (p packing) pack(body []byte) []byte {
	if p.coding == "" {
		return body
	}
	if bytes.Equal(body, p.plain) {
		return p.packed
	}
	// The settings are valid and the writes go to memory, so nothing here can fail.
	var out bytes.Buffer
	var w io.WriteCloser
	if p.coding == "gzip" {
		w, _ = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	} else {
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = w.Write(body)
	_ = w.Close()
	return out.Bytes()
}

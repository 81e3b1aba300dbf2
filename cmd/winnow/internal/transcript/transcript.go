package transcript

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// File is a file that was read.
type File struct {
	// Conversations has one entry, unless the file is a log or an export.
	Conversations []Conversation
	// Origin says how a log was read. It is zero for any other file.
	Origin Origin

	// subAgent reports whether the file is the session log of a sub-agent.
	subAgent bool
	// raw is the file as it came, if it can stand for its conversations unchanged.
	raw []byte
	// join makes a file of one encoded body for each conversation.
	join func(bodies [][]byte) []byte
}

// Conversation is one conversation of a file, as a request.
type Conversation struct {
	// Label tells it from the file's others, when put after the file's name: ":12" for the request at that
	// line of a log, or "#2" and any title for the second in a session log or an export.
	Label string
	// Body is the request. Bare messages get a body that holds only them.
	Body *wire.Body
}

var errTooLong = fmt.Errorf("the input is over the limit of %d MiB", wire.MaxBytes>>20)

// Read reads a file. An empty format is detected. An error gives its place as a line
// and a column.
func Read(r io.Reader, given winnow.Provider) (*File, error) {
	raw, err := unpack(r)
	if err != nil {
		return nil, err
	}
	return decode(raw, given)
}

func decode(raw []byte, given winnow.Provider) (*File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	f, err := parse(text, given)
	if err != nil {
		return nil, err
	}
	if f.Origin.leftOut == (Origin{}).leftOut && f.Origin.lacks == nil {
		f.raw = raw
	}
	return f, nil
}

func readAll(r io.Reader) ([]byte, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > wire.MaxBytes {
			return nil, errTooLong
		}
	}
	raw, err := io.ReadAll(io.LimitReader(r, wire.MaxBytes+1))
	if len(raw) > wire.MaxBytes {
		return nil, errTooLong
	}
	return raw, err
}

// unpack reads all of r. It undoes zstd, in which Codex keeps its older logs, and gzip.
func unpack(r io.Reader) ([]byte, error) {
	raw, err := readAll(r)
	switch starts := func(magic string) bool { return bytes.HasPrefix(raw, []byte(magic)) }; {
	case err != nil:
		return nil, err
	case starts("\x28\xb5\x2f\xfd"):
		r, err = zstd.NewReader(bytes.NewReader(raw), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(wire.MaxBytes))
	case starts("\x1f\x8b"):
		r, err = gzip.NewReader(bytes.NewReader(raw))
	case starts("PK\x03\x04"):
		return nil, errors.New("it is a zip archive; unpack it first")
	case starts("SQLite format 3"):
		return nil, errors.New(`it is a database; if it is opencode's, save a session with "opencode export"`)
	default:
		return raw, nil
	}
	if err == nil {
		raw, err = readAll(r)
	}
	if err != nil {
		return nil, fmt.Errorf("it is compressed, and cannot be unpacked: %w", err)
	}
	return raw, nil
}

// parse tells a file's shape by its first value, and reads it.
func parse(text []byte, given winnow.Provider) (*File, error) {
	trimmed := bytes.TrimSpace(text)
	switch {
	case len(trimmed) == 0:
		return nil, errors.New("the input is empty")
	case trimmed[0] == '[':
		return readArrayOrLog(text, given)
	}
	first := peek(trimmed)
	if first == logShape || first == messageShape {
		return readLog(text, given, first, nil)
	}
	// A lone request is by far the commonest input, and is decoded without a look at
	// anything else. If the decoder refuses it, it may be the first of a log.
	body, err := wire.Decode(text, &wire.Options{Format: given})
	switch {
	case err == nil:
		return single(body), nil
	case first == noObject:
		return nil, locate(err, text)
	}
	return readLog(text, given, first, locate(err, text))
}

// shape is what a file's first value appears to be.
type shape int

const (
	noObject shape = iota
	requestShape
	messageShape
	logShape
)

// peek goes by the keys of a text's first value, which need not be valid JSON.
func peek(text []byte) shape {
	if text[0] != '{' {
		return noObject
	}
	var list, textList, spoken, logged bool
	gjson.ParseBytes(text).ForEach(func(key, value gjson.Result) bool {
		switch {
		case slices.Contains(listKeys(), key.Str):
			// A request's "input" may be a string, but so is that of some tool calls.
			list, textList = list || value.Type != gjson.String, textList || value.Type == gjson.String
		case key.Str == "role" || key.Str == "parts" || key.Str == "type":
			spoken = true
		case key.Str == "projectHash" || key.Str == "request" || key.Str == "body":
			// Gemini CLI's log has "messages", and a log's record may have a "type".
			logged = true
		}
		return true
	})
	switch {
	case logged:
		return logShape
	case list || textList && !spoken:
		return requestShape
	case spoken:
		return messageShape
	}
	return logShape
}

// single returns the file of one conversation, which is written back as a bare body.
func single(body *wire.Body) *File {
	return &File{Conversations: []Conversation{{Body: body}}, join: func(bodies [][]byte) []byte { return bodies[0] }}
}

// Encode returns the file with messages[i] in the place of conversation i's own. If
// they are all the same and nothing was left out, so is every byte. Otherwise the
// result is UTF-8 with no byte-order mark. A session log becomes a request body for each
// conversation, one to a line. A compressed file comes out unpacked.
func (f *File) Encode(messages [][]winnow.Message) ([]byte, error) {
	bodies, same := make([][]byte, len(f.Conversations)), f.raw != nil
	for i, c := range f.Conversations {
		var err error
		if bodies[i], err = c.Body.Encode(messages[i]); err != nil {
			return nil, err
		}
		was, err := c.Body.Encode(c.Body.Prompt.Messages)
		same = same && err == nil && bytes.Equal(bodies[i], was)
	}
	if same {
		return f.raw, nil
	}
	return f.join(bodies), nil
}

// joinLines ends each value with the kind of line end that text has.
func joinLines(values []string, text []byte) (out []byte) {
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	for _, v := range values {
		out = append(append(out, v...), newline...)
	}
	return out
}

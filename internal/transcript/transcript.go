// Package transcript reads a conversation as people save it: a request body, a
// bare array of messages, or one message to a line. It writes a changed one back
// in the same shape.
package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// shape is how a file holds its messages.
type shape int

const (
	wholeBody shape = iota
	bareArray
	messageLines
)

// File is a conversation that was read.
type File struct {
	// Body is the file as a request. Bare messages get a body that holds only them.
	Body *wire.Body

	raw   []byte // as it came
	text  []byte // in UTF-8, with no byte-order mark
	shape shape
	// head is what was put before bare messages to make a body of them.
	head string
	// commas are the offsets in the list made of messageLines at which a comma was added.
	commas []int
}

var errTooLong = fmt.Errorf("the input is over the limit of %d MiB", wire.MaxBytes>>20)

// Read reads a conversation. An empty format is detected. Errors give their place
// as a line and a column.
func Read(r io.Reader, format winnow.Provider) (*File, error) {
	raw, err := readAll(r)
	if err != nil {
		return nil, err
	}
	f := &File{raw: raw}
	if f.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw); err != nil {
		return nil, err
	}
	switch text := bytes.TrimSpace(f.text); {
	case len(text) == 0:
		return nil, errors.New("the input is empty")
	case text[0] == '[':
		f.shape = bareArray
		err = f.decodeList(f.text, format)
	case startsWithMessage(text):
		f.shape = messageLines
		var list []byte
		if list, err = f.joinLines(); err == nil {
			err = f.decodeList(list, format)
		}
	default:
		f.Body, err = wire.Decode(f.text, &wire.Options{Format: format})
	}
	if err != nil {
		return nil, f.locate(err)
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

// startsWithMessage tells a message from a body. Some calls of the Responses API
// have an "input" too, but theirs is a string.
func startsWithMessage(text []byte) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return gjson.GetBytes(text, key).Exists() })
	}
	return text[0] == '{' && has("role", "parts", "type") && !has("messages", "contents", "input.0")
}

// joinLines returns the file's values as a list, less the opening bracket.
func (f *File) joinLines() ([]byte, error) {
	list := make([]byte, 0, len(f.text))
	s := rawjson.NewScanner(f.text)
	// The list stops one past the limit, which is enough for it to be refused.
	for n, from := 0, 0; n <= winnow.MaxMessages; n++ {
		if s.Peek(); s.Offset() == len(f.text) {
			break
		}
		if _, err := s.Value(); err != nil {
			f.commas = nil // this offset is the file's own
			return nil, fmt.Errorf("message %d: %w", n, err)
		}
		if n > 0 {
			f.commas, list = append(f.commas, len(list)), append(list, ',')
		}
		list, from = append(list, f.text[from:s.Offset()]...), s.Offset()
	}
	return append(list, ']'), nil
}

// decodeList decodes bare messages under the first key that their shapes allow.
func (f *File) decodeList(list []byte, format winnow.Provider) (err error) {
	keys := []string{"messages", "input", "contents"}
	switch format {
	case winnow.OpenAIChat, winnow.Anthropic:
		keys = keys[:1]
	case winnow.OpenAIResponses:
		keys = keys[1:2]
	case winnow.Gemini:
		keys = keys[2:]
	}
	if f.shape == bareArray {
		// Inside a body, what follows a broken array would be blamed on our own brace.
		if err := checkArray(list); err != nil {
			return err
		}
	}
	for _, key := range keys {
		if f.head = `{"` + key + `":`; f.shape == messageLines {
			f.head += "["
		}
		f.Body, err = wire.Decode(slices.Concat([]byte(f.head), list, []byte("}")), &wire.Options{Format: format})
		if err == nil || !strings.Contains(err.Error(), "unknown format") {
			return err
		}
	}
	return errors.New("unknown format: the messages have the shapes of more than one")
}

func checkArray(list []byte) error {
	s, n := rawjson.NewScanner(list), 0
	err := s.Array(func() error {
		if s.Peek(); n == winnow.MaxMessages {
			return fmt.Errorf("message %d at byte %d is over the limit of %d messages", n, s.Offset(), n)
		}
		if _, err := s.Value(); err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
		n++
		return nil
	})
	if err != nil {
		return err
	}
	return s.End()
}

// Encode returns the file with the given messages in place of its own. If they
// are the same, so is every byte. Otherwise it is UTF-8 with no byte-order mark.
func (f *File) Encode(messages []winnow.Message) ([]byte, error) {
	body, err := f.Body.Encode(messages)
	if err != nil {
		return nil, err
	}
	if was, err := f.Body.Encode(f.Body.Prompt.Messages); err == nil && bytes.Equal(body, was) {
		return f.raw, nil
	}
	switch f.shape {
	case bareArray:
		return body[len(f.head) : len(body)-1], nil
	case messageLines:
		return f.splitLines(body[len(f.head)-1 : len(body)-1]), nil
	}
	return body, nil
}

func (f *File) splitLines(list []byte) []byte {
	newline := "\n"
	if bytes.Contains(f.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	out := make([]byte, 0, len(list))
	for _, message := range gjson.ParseBytes(list).Array() {
		out = append(append(out, message.Raw...), newline...)
	}
	return out
}

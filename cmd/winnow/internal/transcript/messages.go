package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// readArray reads a bare array of messages.
func readArray(text []byte, given winnow.Provider) (*File, error) {
	// Inside a body, a broken array would be blamed on the brace that closes the body.
	if err := checkArray(text); err != nil {
		return nil, locate(err, text)
	}
	body, head, err := decodeList(text, given)
	if err != nil {
		return nil, locateMoved(err, text, func(at int) int { return at - head })
	}
	f := single(body)
	f.join = func(bodies [][]byte) []byte { return bodies[0][head : len(bodies[0])-1] }
	return f, nil
}

func checkArray(list []byte) error {
	s, n := rawjson.NewScanner(list), 0
	err := s.Array(func() error {
		if s.Peek(); n == history.MaxMessages {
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

// readLines reads a file with one message to a line.
func readLines(text []byte, given winnow.Provider) (*File, error) {
	var from Origin
	// The list is the text with brackets and commas added, at the offsets in added.
	list, added := append(make([]byte, 0, len(text)), '['), []int{0}
	s := rawjson.NewScanner(text)
	// The list stops one past the limit, which is enough for the decoder to refuse it.
	for n, end := 0, 0; n <= history.MaxMessages; n++ {
		if s.Peek(); s.Offset() == len(text) {
			break
		}
		if _, err := s.Value(); err != nil {
			if n == 0 || !isHalfWritten(text[end:]) {
				return nil, locate(fmt.Errorf("message %d: %w", n, err), text)
			}
			from.Kind, from.leftOut[halfWritten] = "message log", 1
			break
		}
		if n > 0 {
			added, list = append(added, len(list)), append(list, ',')
		}
		list, end = append(list, text[end:s.Offset()]...), s.Offset()
	}
	body, head, err := decodeList(append(list, ']'), given)
	if err != nil {
		return nil, locateMoved(err, text, func(at int) int {
			before, _ := slices.BinarySearch(added, at-head)
			return at - head - before
		})
	}
	f := single(body)
	f.Origin = from
	f.join = func(bodies [][]byte) []byte {
		var messages []string
		for _, m := range gjson.ParseBytes(bodies[0][head:]).Array() {
			messages = append(messages, m.Raw)
		}
		return joinLines(messages, text)
	}
	return f, nil
}

// decodeList makes a body of bare messages, under the first key that their shapes
// allow. Head is the number of bytes that the body has before the list.
func decodeList(list []byte, given winnow.Provider) (body *wire.Body, head int, err error) {
	keys := listKeys()
	if f, ok := FormatNamed(given); ok {
		keys = []string{f.listKey}
	}
	for _, key := range keys {
		start := []byte(`{"` + key + `":`)
		body, err = wire.Decode(slices.Concat(start, list, []byte("}")), &wire.Options{Format: given})
		if err == nil && given == "" && onlyUnknown(body.Prompt) {
			return nil, 0, errors.New("unknown format: none of its entries is a message")
		}
		if err == nil || !strings.Contains(err.Error(), "unknown format") {
			return body, len(start), err
		}
	}
	return nil, 0, errors.New("unknown format: the messages have the shapes of more than one")
}

// onlyUnknown reports whether p is made of nothing but unknown items. Any object with
// a "type" passes for one in the Responses API, and figures for a list of those would
// look right and mean nothing.
func onlyUnknown(p winnow.Prompt) bool {
	known := func(m winnow.Message) bool {
		return slices.ContainsFunc(m.Parts, func(part winnow.Part) bool { return part.Kind != winnow.KindOpaque })
	}
	return p.Provider == winnow.OpenAIResponses && !p.Remote && len(p.Messages) > 0 && !slices.ContainsFunc(p.Messages, known)
}

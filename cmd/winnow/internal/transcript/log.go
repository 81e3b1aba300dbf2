package transcript

import (
	"cmp"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// readLog reads a text of one or more objects that is not a lone request.
//
// If it starts like a request, refusal is why the decoder would not take it for one.
// That error has a line and a column, so it is reported if the text is no log either.
func readLog(text []byte, given winnow.Provider, first shape, refusal error) (*File, error) {
	var broken Origin
	log, err := splitRecords(text, &broken)
	switch {
	case err != nil && first == messageShape:
		return readLines(text, given) // Its error names the message.
	case err != nil:
		return nil, cmp.Or(refusal, locate(err, text))
	}
	f, err := sessionFile(log, given)
	if f == nil && err == nil {
		if refusal != nil && len(log) == 1 && broken.leftOut[halfWritten] == 0 {
			return nil, refusal
		}
		if first == messageShape {
			return readLines(text, given)
		}
		f, err = readRequestLog(log, given, func(records []string) []byte { return joinLines(records, text) })
	}
	if f == nil {
		return nil, cmp.Or(refusal, err, fmt.Errorf("unknown format: it is not a session log, and has no field among %q", listKeys()))
	}
	broken.Kind = f.Origin.Kind
	f.Origin.Add(broken)
	return f, nil
}

// readArrayOrLog reads an array of messages, or a log that was saved as one array.
func readArrayOrLog(text []byte, given winnow.Provider) (*File, error) {
	log, broken := splitArray(text)
	if broken == nil {
		if f, err := sessionFile(log, given); f != nil || err != nil {
			return f, err
		}
	}
	f, refusal := readArray(text, given)
	if refusal == nil || broken != nil {
		return f, refusal
	}
	f, err := readRequestLog(log, given, func(records []string) []byte { return []byte(rawjson.List(records...) + "\n") })
	if f == nil {
		return nil, cmp.Or(err, refusal)
	}
	return f, nil
}

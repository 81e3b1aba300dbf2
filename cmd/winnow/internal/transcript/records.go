package transcript

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/winnow/winnow/internal/rawjson"
)

// record is one value of a log. It usually fills one line, but may be pretty-printed.
type record struct {
	rawjson.Value
	// line is where it starts, counted from 1.
	line int
}

// maxRecords bounds the memory that a log of very short lines can take.
const maxRecords = 1_000_000

var errTooMany = fmt.Errorf("the log is over the limit of %d records", maxRecords)

// maxDamaged is the number of broken lines past which a text is not taken for a log.
// It also bounds the work, since an attempt to read one line may run far past it.
const maxDamaged = 100

// splitRecords returns the records of a log, and counts its broken lines in o. The first
// record must be whole. An error gives its place as a byte offset into text.
func splitRecords(text []byte, o *Origin) ([]record, error) {
	var all []record
	line, damaged := 1, 0
	skip := func(n int) {
		line += bytes.Count(text[:n], []byte("\n"))
		text = text[n:]
	}
	for {
		s := rawjson.NewScanner(text)
		s.Peek()
		start := s.Offset()
		if start == len(text) {
			return all, nil
		}
		v, err := s.Value()
		if err != nil && all == nil {
			return nil, err
		}
		if len(all) == maxRecords {
			return nil, errTooMany
		}
		skip(start)
		if err == nil {
			all = append(all, record{v, line})
			skip(s.Offset() - start)
			continue
		}
		if isHalfWritten(text) {
			o.leftOut[halfWritten]++
			return all, nil
		}
		if damaged++; damaged > maxDamaged {
			return nil, fmt.Errorf("more than %d of its first %d lines are not JSON", maxDamaged, line)
		}
		o.leftOut[damagedLine]++
		// Only a record starts in the first column, even in a pretty-printed log.
		next := bytes.Index(text, []byte("\n{"))
		if next < 0 {
			return all, nil
		}
		skip(next)
	}
}

// isHalfWritten reports whether the rest of a log, which is not valid JSON, is a last
// line that its writer did not finish. A finished line ends in a brace and a line end.
func isHalfWritten(rest []byte) bool {
	line, after, ended := bytes.Cut(bytes.TrimLeft(rest, " \t\r\n"), []byte("\n"))
	finished := ended && bytes.HasSuffix(bytes.TrimSpace(line), []byte("}"))
	return bytes.HasPrefix(line, []byte("{")) && !finished && len(bytes.TrimSpace(after)) == 0
}

// splitArray returns the records of a log that was saved as one JSON array, as jq -s
// saves it.
func splitArray(text []byte) (all []record, err error) {
	s, line, counted := rawjson.NewScanner(text), 1, 0
	err = s.Array(func() error {
		if s.Peek(); len(all) == maxRecords {
			return errTooMany
		}
		line, counted = line+bytes.Count(text[counted:s.Offset()], []byte("\n")), s.Offset()
		v, err := s.Value()
		all = append(all, record{v, line})
		return err
	})
	return all, cmp.Or(err, s.End())
}

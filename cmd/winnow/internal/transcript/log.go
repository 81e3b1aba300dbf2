package transcript

import (
	"cmp"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// readLog reads a text of one or more objects that is not a lone request.
//
// If it starts like a request, refusal is why the decoder would not take it for one.
// That error has a line and a column, so it is reported if the text is no log either.
func readLog(text []byte, given winnow.Provider, first glimpse, refusal error) (*File, error) {
	var broken Origin
	log, err := splitRecords(text, &broken)
	switch {
	case err != nil && first == message:
		return readLines(text, given) // Its error names the message.
	case err != nil:
		return nil, cmp.Or(refusal, locate(err, text))
	case refusal != nil && len(log) == 1 && broken.LeftOut[HalfWritten] == 0:
		return nil, refusal
	}
	f, err := readSession(log, given)
	if f == nil && err == nil {
		if first == message {
			return readLines(text, given)
		}
		f, err = readRequests(log, given, func(records []string) []byte { return joinLines(records, text) })
	}
	if f == nil {
		return nil, cmp.Or(refusal, err, fmt.Errorf("unknown format: it is not a session log, and has no field among %q", Lists()))
	}
	broken.Kind = f.Origin.Kind
	f.Origin.Add(broken)
	return f, nil
}

// readLogArray reads a log that was saved as one array. Refusal is why the text is not
// an array of messages, and is the error if it is no log either.
func readLogArray(text []byte, given winnow.Provider, refusal error) (*File, error) {
	log, err := splitArray(text)
	if err != nil {
		return nil, refusal
	}
	f, err := readSession(log, given)
	if f == nil && err == nil {
		f, err = readRequests(log, given, func(records []string) []byte { return []byte(rawjson.List(records...) + "\n") })
	}
	if f == nil {
		return nil, cmp.Or(err, refusal)
	}
	return f, nil
}

// readSession reads an agent's session log. It returns nil if the log is not one.
func readSession(log []logRecord, given winnow.Provider) (*File, error) {
	s, err := readAgentLog(log)
	if s == nil {
		return nil, err
	}
	if given != "" && given != s.Format {
		return nil, fmt.Errorf("it is a %s, whose format is %s and not %s", s.Origin.Kind, s.Format, given)
	}
	body, err := wire.Decode([]byte(s.Body+"\n"), &wire.Options{Format: s.Format, Model: s.Model})
	if err != nil {
		return nil, fmt.Errorf("in the request made from this %s: %w", s.Origin.Kind, err)
	}
	f := single(body)
	f.Origin, f.SubAgent = s.Origin, s.SubAgent
	return f, nil
}

// readRequests reads a log of requests. The function join writes its records back.
func readRequests(log []logRecord, given winnow.Provider, join func([]string) []byte) (*File, error) {
	l, err := readRequestLog(log, given)
	if l == nil {
		return nil, err
	}
	f := &File{Origin: l.Origin, join: func(bodies [][]byte) []byte { return join(l.Records(bodies)) }}
	for _, c := range l.Conversations {
		f.Conversations = append(f.Conversations, Conversation(c))
	}
	return f, nil
}

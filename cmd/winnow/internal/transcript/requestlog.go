package transcript

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// This file reads a log of model requests: bare bodies, records that hold a
// request beside its response, or the lines of a batch file. Each request of a
// conversation repeats those before it, so the package finds the conversations and
// keeps one request for each.

// requestLog is a log that was read.
type requestLog struct {
	// Conversations are in the order of their last requests.
	Conversations []loggedConversation
	Origin        Origin

	entries []*entry
}

// loggedConversation is the last request of one conversation.
type loggedConversation struct {
	// Line is where its record starts, counted from 1.
	Line int
	Body *wire.Body
}

// entry is one record of the log.
type entry struct {
	logRecord
	// path is the keys that lead from the record to its request.
	path []string
	// body is nil if the record holds no request, or if a later one supersedes it.
	body       *wire.Body
	superseded bool
}

// readRequestLog returns the conversations in a log, or nil if no record holds a request. An
// empty format is detected for each request. A request that cannot be read is an
// error only if no other can.
func readRequestLog(log []logRecord, given winnow.Provider) (*requestLog, error) {
	l := &requestLog{Origin: Origin{Kind: "request log"}}
	threads := newThreads(&l.Origin)
	decode := func(raw []byte) (*wire.Body, error) { return wire.Decode(raw, &wire.Options{Format: given}) }
	var failure error
	for _, r := range log {
		e := &entry{logRecord: r}
		l.entries = append(l.entries, e)
		request, path := requestIn(r.Value)
		if !request.Present() {
			l.Origin.LeftOut[NoRequest]++
			continue
		}
		body, err := decode([]byte(request.Raw()))
		if err != nil {
			// An offset into the request would pass for one into the file.
			failure = cmp.Or(failure, fmt.Errorf("the request at line %d: %s", r.Line, offsetInLog.ReplaceAllString(err.Error(), "")))
			l.Origin.LeftOut[NoRequest]++
			continue
		}
		e.body, e.path, decode = body, path, body.Next
		if r.Get("custom_id", "key").IsString() && !r.Get("response").Present() {
			l.Origin.Kind = "batch file" // Its requests are independent, however alike they are.
		} else if err := threads.add(e); err != nil {
			return nil, fmt.Errorf("the request at line %d: %w", r.Line, err)
		}
	}
	for _, e := range l.entries {
		if e.body != nil {
			l.Conversations = append(l.Conversations, loggedConversation{e.Line, e.body})
		}
	}
	if len(l.Conversations) == 0 {
		return nil, failure
	}
	return l, nil
}

var offsetInLog = regexp.MustCompile(`^wire: | at byte \d+`)

// requestIn returns the model request in a record and the keys that lead to it, or
// a zero value. A request for embeddings has an "input" too, and only its URL tells.
func requestIn(record rawjson.Value) (rawjson.Value, []string) {
	url := cmp.Or(record.Get("url").Text(), record.Get("request").Get("url").Text())
	if strings.Contains(url, "/embeddings") || strings.Contains(url, "/moderations") || strings.Contains(url, "/count_tokens") {
		return rawjson.Value{}, nil
	}
	for _, path := range [][]string{{"request", "body"}, {"request"}, {"body"}, {"params"}, nil} {
		v := record
		for _, key := range path {
			v = v.Get(key)
		}
		// A tool call of the Responses API may have an "input", and is no request.
		if v.Get(Lists()...).Present() && !v.Get("call_id").Present() {
			return v, path
		}
	}
	return rawjson.Value{}, nil
}

// Records returns the log's records with bodies[i] as the request of conversation i.
// It leaves out the records that later ones supersede, and keeps all others as they are.
func (l *requestLog) Records(bodies [][]byte) (out []string) {
	for _, e := range l.entries {
		if e.body != nil {
			out, bodies = append(out, replace(e.Value, e.path, string(bodies[0]))), bodies[1:]
		} else if !e.superseded {
			out = append(out, e.Raw())
		}
	}
	return out
}

// replace returns v with raw as the value at the end of a path of keys.
func replace(v rawjson.Value, path []string, raw string) string {
	if len(path) == 0 {
		return raw
	}
	inner := v.Get(path[0])
	if raw = replace(inner, path[1:], raw); raw == inner.Raw() {
		return v.Raw()
	}
	return v.Edit().Set(path[0], raw).String()
}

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

// loggedRecord is one record of a request log.
type loggedRecord struct {
	record
	// path is the keys that lead from the record to its request.
	path []string
	// body is nil if the record holds no request, or if a later one supersedes it.
	body       *wire.Body
	superseded bool
}

// readRequestLog returns the conversations in a log, in the order of their last requests, or nil
// if no record holds a request. An empty format is detected for each request. A request that
// cannot be read is an error only if no other can. The function join writes the records back.
func readRequestLog(log []record, given winnow.Provider, join func([]string) []byte) (*File, error) {
	var entries []*loggedRecord
	f := &File{Origin: Origin{Kind: "request log"}}
	f.join = func(bodies [][]byte) []byte { return join(withBodies(entries, bodies)) }
	threads := newThreads(&f.Origin)
	decode := func(raw []byte) (*wire.Body, error) { return wire.Decode(raw, &wire.Options{Format: given}) }
	var failure error
	for _, r := range log {
		e := &loggedRecord{record: r}
		entries = append(entries, e)
		request, path := requestIn(r.Value)
		if !request.Present() {
			f.Origin.leftOut[noRequest]++
			continue
		}
		body, err := decode([]byte(request.Raw()))
		if err != nil {
			// An offset into the request would pass for one into the file.
			failure = cmp.Or(failure, fmt.Errorf("the request at line %d: %s", r.line, offsetInLog.ReplaceAllString(err.Error(), "")))
			f.Origin.leftOut[noRequest]++
			continue
		}
		e.body, e.path, decode = body, path, body.Next
		if r.Get("custom_id", "key").IsString() && !r.Get("response").Present() {
			f.Origin.Kind = "batch file" // Its requests are independent, however alike they are.
		} else if err := threads.add(e); err != nil {
			return nil, fmt.Errorf("the request at line %d: %w", r.line, err)
		}
	}
	for _, e := range entries {
		if e.body != nil {
			f.Conversations = append(f.Conversations, Conversation{fmt.Sprint(":", e.line), e.body})
		}
	}
	if len(f.Conversations) == 0 {
		return nil, failure
	}
	return f, nil
}

var offsetInLog = regexp.MustCompile(`^wire: | at byte \d+`)

// requestIn returns the model request in a record and the keys that lead to it, or
// a zero value. A request for embeddings has an "input" too, and only its URL tells.
func requestIn(r rawjson.Value) (rawjson.Value, []string) {
	url := cmp.Or(r.Get("url").Text(), r.Get("request").Get("url").Text())
	if strings.Contains(url, "/embeddings") || strings.Contains(url, "/moderations") || strings.Contains(url, "/count_tokens") {
		return rawjson.Value{}, nil
	}
	for _, path := range [][]string{{"request", "body"}, {"request"}, {"body"}, {"params"}, nil} {
		v := r
		for _, key := range path {
			v = v.Get(key)
		}
		// A tool call of the Responses API may have an "input", and is no request.
		if v.Get(listKeys()...).Present() && !v.Get("call_id").Present() {
			return v, path
		}
	}
	return rawjson.Value{}, nil
}

// withBodies returns the log's records with bodies[i] as the request of conversation i.
// It leaves out the records that later ones supersede, and keeps all others as they are.
func withBodies(entries []*loggedRecord, bodies [][]byte) (out []string) {
	for _, e := range entries {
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

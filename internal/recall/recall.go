// Package recall brings back the text that compaction removed: through a tool that
// the model calls, or as an attachment to a message of the user's.
//
// The caller's history is what is searched, so nothing that has left it can come back. The archive is read
// only for what a digest or a stub in that history stands for, and is never written. The index lives in
// memory, and has an entry for each text.
//
// A reply of the tool is one header line and then the content. If there is more,
// the header ends with "; next: " and the arguments that fetch it.
package recall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// The tool's definition. It is sent with every request, so it is terse, and the
// schema keeps to the keywords that OpenAI, Anthropic and Gemini all take.
const (
	Name        = "winnow_recall"
	Description = "Read text that was removed from this conversation, by its ref or step, or search for it."
	Schema      = `{"type":"object","properties":{` +
		`"ref":{"type":"string","description":"12 hex digits"},` +
		`"from":{"type":"integer","description":"first line"},` +
		`"to":{"type":"integer","description":"last line"},` +
		`"search":{"type":"string","description":"words or exact text"},` +
		`"step":{"type":"integer","description":"list what happened from this step on"},` +
		`"skip":{"type":"integer","description":"only as a reply gives it"}}}`
)

const (
	// pageBytes bounds a reply's content: about 2,000 tokens, so that recalling
	// does not undo the compaction.
	pageBytes = 8000
	// maxQueryBytes bounds a search, which the header has to repeat.
	maxQueryBytes = 256

	usage = `To read: {"ref":"<12 hex digits>"}, with "from" and "to" for a range of lines. ` +
		`To search: {"search":"<text>"}, with "ref" to search one text.`
)

// Handle answers one call of the tool. A mistake in the arguments gets a reply that says how to mend it;
// an error means that the archive failed or ctx ended.
func (s *Searcher) Handle(ctx context.Context, h History, arguments string) (string, error) {
	return s.handle(ctx, h, arguments, s.ranker)
}

func (s *Searcher) handle(ctx context.Context, h History, arguments string, ranker *rankGuard) (string, error) {
	req, err := parse(arguments)
	reply := ""
	if err == nil {
		reply, err = s.reply(ctx, h, req, ranker)
	}
	if m, ok := errors.AsType[mistake](err); ok {
		return string(m), nil
	}
	return reply, err
}

func (s *Searcher) reply(ctx context.Context, h History, req request, ranker *rankGuard) (string, error) {
	if req.Ref != "" {
		t, err := s.resolve(ctx, h, req.Ref)
		if err != nil {
			return "", err
		}
		// JSON that has to be taken apart is read as the lines that its strings encode.
		if len(t.raw) > pageBytes || req != (request{Ref: req.Ref}) {
			t.raw = plaintext.PassagesOf(t.raw).Readable(t.raw)
		}
		if req.Search == "" {
			return read(t.raw, req)
		}
		return searchOne(t, req)
	}
	c, err := s.corpusOf(ctx, h)
	if err != nil {
		return "", err
	}
	page := hitPage{req: req}
	if req.Search == "" {
		c.listSteps(&page)
	} else {
		c.search(ctx, &page, ranker)
	}
	return page.reply(), cmp.Or(c.err, ctx.Err())
}

// mistake is something that the model got wrong, in words meant for the model.
type mistake string

func (m mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

// request is a call's arguments. Zero values mean unset, since a model that is
// held to a strict schema fills in every field.
type request struct {
	Search string `json:"search,omitempty"`
	Ref    string `json:"ref,omitempty"`
	From   number `json:"from,omitempty"`
	To     number `json:"to,omitempty"`
	Step   number `json:"step,omitempty"`
	// Skip counts bytes into line From when reading, and hits when searching.
	Skip number `json:"skip,omitempty"`
}

func parse(arguments string) (request, error) {
	var req request
	if err := json.Unmarshal([]byte(arguments), &req); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return req, mistakef("%q must be a string. %s", wrong.Field, usage)
		}
		if _, ok := errors.AsType[mistake](err); ok {
			return req, err
		}
		return req, mistake("The arguments are not a JSON object. " + usage)
	}
	// Stubs say "ref 0123456789ab", and models copy both words.
	req.Ref = strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(req.Ref)), "ref "))
	if req.To == -1 { // how several editor tools say "to the end"
		req.To = 0
	}
	switch {
	case req.Ref == "" && req.Search == "" && req.Step <= 0:
		return req, mistake(`Give "ref", "search" or "step". ` + usage)
	case req.Ref != "" && !archive.IsRef(req.Ref):
		return req, mistake(`"ref" must be the 12 hex digits that follow "ref" where text was removed. ` + usage)
	case len(req.Search) > maxQueryBytes:
		return req, mistakef(`"search" is %d bytes long, and the most is %d. Search for a part of it.`, len(req.Search), maxQueryBytes)
	case req.From < 0 || req.To < 0 || req.Skip < 0:
		return req, mistake(`"from", "to" and "skip" cannot be negative. Lines count from 1.`)
	case req.To != 0 && req.To < req.From:
		return req, mistakef(`"to" (%d) is before "from" (%d). Both are line numbers.`, req.To, req.From)
	}
	return req, nil
}

// next returns the end of a header that points to r.
func (r request) next() string {
	arguments, _ := json.Marshal(r) // strings and integers cannot fail
	return "; next: " + string(arguments)
}

// number is an integer that may also be written as "12" or 12.0.
type number int

func (n *number) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `" `)
	if text == "" || text == "null" {
		return nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || f != math.Trunc(f) {
		return mistake(`"from", "to", "step" and "skip" must be whole numbers. ` + usage)
	}
	*n = number(min(max(f, math.MinInt32), math.MaxInt32))
	return nil
}

// runeStart moves i back to the start of the character that it falls in. Bytes
// that are not valid UTF-8 count as a character each.
func runeStart(text string, i int) int {
	for start := i - 1; start >= 0 && start > i-utf8.UTFMax; start-- {
		if _, size := utf8.DecodeRuneInString(text[start:]); start+size > i {
			return start
		}
	}
	return i
}

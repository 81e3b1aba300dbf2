package testkit

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Provider stands in for a model provider on loopback, and plays one conversation of a [Script]. It is an
// [http.Handler] that speaks every format that Winnow reads, streamed or not, and refuses what the
// providers are known to refuse.
//
// It is written from their documentation and error reports. It shares no code with Winnow and counts
// tokens by a rule of its own, so that a mistake in one does not excuse the same mistake in the other.
type Provider struct {
	script Script

	mu       sync.Mutex
	log      Log
	previous []block // the last request accepted, which is what a cache would hold
	awaited  []call  // the calls of the last reply
	summary  string  // the text of the last compaction block that it made
}

// Log is what a [Provider] has seen.
type Log struct {
	// Replies counts the accepted requests of the loop. Summaries counts those that offered no tools, or that
	// ended by asking for handover notes.
	Replies, Summaries int
	// SummaryInput is the tokens in the requests for summaries, and SummaryCached those that a cache held.
	SummaryInput, SummaryCached int
	// Rewrites counts the accepted requests that did not extend the one before.
	Rewrites int
	// Signed counts the accepted requests that sent back signed reasoning, and
	// Marked those that ended in a cache mark.
	Signed, Marked int
	// Compactions counts the compaction blocks that the provider made.
	Compactions int
	// Peak is the largest prompt accepted, in tokens.
	Peak       int
	Rejections []Rejection
}

// Rejection is a request that was refused.
type Rejection struct {
	// Step is the number of replies that came before it.
	Step int
	// Message is the error that the client was given.
	Message string
	Body    string
}

// format is one provider's API.
type format interface {
	// read checks a request against the provider's rules.
	read(body object) (request, error)
	// overflow returns the provider's error, or nil if the request fits.
	overflow(input, reserve, window int) error
	refusal(err error) object
	reply(req request, t turn, u usage) object
	// events splits a reply into a stream.
	events(req request, reply object) []event
}

// request is what a format has read from a body.
type request struct {
	// body is the request's body. A format that builds on another sets it to its translation.
	body object
	// window is the context window that the request asks for, or 0.
	window, reserve int
	system          []string // the texts of the system prompt
	opening         []string // the user's texts before the first reply
	results         []string // the outputs of the calls of the last reply
	blocks          []block  // the whole prompt, in order
	// signed and marked are as in Log.
	signed, marked bool
	// prefix and lastSeal are what a new thinking block is bound to.
	prefix, lastSeal string
	// summary is the text of the last compaction block. The request asks for a new block if it has
	// compactAt tokens, and for nothing but a block if summarize is set.
	summary   string
	compactAt int
	summarize bool
	// continues says that the request goes on with the reply to the last one.
	continues bool
	// cleared is the tokens that the server took out before it counted.
	cleared int
}

// block is a piece of a prompt.
type block struct {
	identity string
	tokens   int
}

// add appends a block that has the given identity, and costs the tokens in the texts.
func (r *request) add(identity any, texts ...string) {
	r.blocks = append(r.blocks, block{encode(identity), framing + Count(strings.Join(texts, " "))})
}

// usage is in tokens. Cached is part of input, and reasoning is not part of output.
type usage struct{ input, cached, output, reasoning int }

// NewProvider returns a provider at the start of its script.
func NewProvider(script Script) *Provider { return &Provider{script: script} }

// Log returns what the provider has seen so far.
func (p *Provider) Log() Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	log := p.log
	log.Rejections = slices.Clone(log.Rejections)
	return log
}

// ServeHTTP answers in the format that the end of the path names.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, ok := routeOf(r.URL.Path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	f := route.format
	raw, err := readBody(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	p.mu.Lock()
	req, reply, err := p.answer(f, raw)
	if err != nil {
		p.log.Rejections = append(p.log.Rejections, Rejection{p.log.Replies, err.Error(), string(raw)})
	}
	p.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, encode(f.refusal(err)))
	case route.streams(req.body):
		route.framing.send(w, f.events(req, reply))
	default:
		fmt.Fprint(w, encode(reply))
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	unpacked, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacked)
}

// answer moves the script on by one step, unless it refuses the request.
func (p *Provider) answer(f format, raw []byte) (request, object, error) {
	var body object
	if err := json.Unmarshal(raw, &body); err != nil {
		return request{}, nil, fmt.Errorf("the body is not a JSON object: %w", err)
	}
	req, err := f.read(body)
	if err != nil {
		return req, nil, err
	}
	if req.body == nil {
		req.body = body
	}
	u := usage{input: total(req.blocks)}
	if limit := p.script.Input; limit > 0 && u.input > limit {
		return req, nil, apiError{contextLengthExceeded, fmt.Sprintf("Input tokens exceed the configured limit of %d tokens. Your messages resulted in %d tokens.", limit, u.input)}
	}
	// A request is given no larger a window than the model was trained for.
	if err := f.overflow(u.input, req.reserve, min(cmp.Or(req.window, p.script.Window), p.script.Window)); err != nil {
		return req, nil, err
	}
	if req.continues {
		if !slices.Equal(req.blocks, p.previous) {
			return req, nil, errors.New("a request with a continuation token must repeat the request that it continues")
		}
		return req, f.reply(req, turn{text: Done}, u), nil
	}

	t, finish := turn{text: Summary}, func(reply object) object { return reply }
	if last := req.blocks[max(len(req.blocks)-1, 0):]; len(req.body.list("tools")) == 0 || len(last) > 0 && strings.Contains(last[0].identity, "handover notes") {
		u.cached = total(sharedPrefix(p.previous, req.blocks))
		p.log.Summaries, p.log.SummaryInput, p.log.SummaryCached = p.log.Summaries+1, p.log.SummaryInput+u.input, p.log.SummaryCached+u.cached
	} else {
		if err := p.script.check(req, p.awaited); err != nil {
			return req, nil, err
		}
		if p.summary != "" && req.summary != p.summary {
			return req, nil, errors.New("the newest compaction block is missing")
		}
		if c, ok := f.(compacter); ok && (req.summarize || req.compactAt > 0 && u.input >= req.compactAt) {
			alone := req.summarize
			if req, finish, err = p.compact(f, c, req); err != nil {
				return req, nil, err
			}
			if p.previous, p.awaited, u.input = nil, nil, total(req.blocks); alone {
				return req, finish(f.reply(req, turn{}, usage{}).with("content", nil)), nil
			}
		}
		shared := sharedPrefix(p.previous, req.blocks)
		if len(shared) < len(p.previous) {
			p.log.Rewrites++
		}
		if req.signed {
			p.log.Signed++
		}
		if req.marked {
			p.log.Marked++
		}
		u.cached = total(shared)
		p.log.Replies++
		t = p.script.turn(p.log.Replies)
		p.previous, p.awaited = req.blocks, t.calls
	}
	p.log.Peak = max(p.log.Peak, u.input)
	u.output, u.reasoning = t.tokens(), Count(t.reasoning)
	return req, finish(f.reply(req, t, u)), nil
}

func sharedPrefix(a, b []block) []block {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func total(blocks []block) (tokens int) {
	for _, b := range blocks {
		tokens += b.tokens
	}
	return tokens
}

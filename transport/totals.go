package transport

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine"
)

// Totals count what a transport has done since it was made.
type Totals struct {
	// Requests counts the model requests. One that was mended and sent again counts once.
	Requests int64
	// TokensBefore is the tokens in the requests as the harness made them, and TokensAfter is the tokens
	// that were sent in their place. A request that was [Passed] adds to neither.
	TokensBefore, TokensAfter int64
	// Compactions counts the compactions, those after a refusal included.
	Compactions int64
	// Recalls counts the requests to which automatic recall attached passages.
	Recalls int64
	// Summaries is what the summarizers were asked for.
	Summaries winnow.SummaryUsage
	// Passed, TooLarge and Refused count the events of those kinds. Warnings counts the failures that
	// requests survived, as of a store or a summarizer.
	Passed, TooLarge, Refused, Warnings int64
}

// Totals returns the totals so far.
func (t *Transport) Totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

// count adds an event to the totals.
func (t *Transport) count(e *Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	one := func(counter *int64, happened bool) {
		if happened {
			*counter++
		}
	}
	sum, r := &t.totals, &e.Report
	one(&sum.Requests, e.Kind == Fitted || e.Kind == TooLarge || e.Kind == Passed)
	one(&sum.Compactions, r.Decision == winnow.Compacted)
	one(&sum.Recalls, len(r.Recalled) > 0)
	one(&sum.Passed, e.Kind == Passed)
	one(&sum.TooLarge, e.Kind == TooLarge)
	one(&sum.Refused, e.Kind == Refused)
	sum.Summaries = sum.Summaries.Plus(r.Summaries)
	sum.Warnings += int64(len(r.Warnings))
}

// countTokens adds a request that is about to be sent for the first time.
func (t *Transport) countTokens(sent *engine.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.TokensBefore += int64(sent.Given)
	t.totals.TokensAfter += int64(sent.Report.After)
}

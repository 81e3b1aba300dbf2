package recall

import (
	"cmp"
	"context"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/llm"
)

// Question is a new message of the user's, and what may be attached to it.
type Question struct {
	// History is what came before the message.
	History History
	// Request is the request as it stands, with its tool outputs marked, and At is the message's index in it.
	Request []llm.Message
	At      int
	// Budget is the most that the attachment may take, in tokens, with its frame.
	Budget int
	// Spent is the tokens of the attachments that the request has already.
	Spent int
	// Count returns the number of tokens in a text.
	Count func(string) int
	// SkipOutputs leaves out what tools returned, and any text whose source is not known.
	SkipOutputs bool
	// RecallTool is the name of the tool that reads a reference, or "" if the model has none.
	RecallTool string
}

// Attachment is what goes with a question.
type Attachment struct {
	// Text is framed with digest.Recalled. It is "" if the request lacks nothing that the question needs.
	Text     string
	Passages []compaction.Passage
	// Warnings lists what went wrong without stopping the search.
	Warnings []error
}

// DefaultBudget returns the tokens that an attachment may take in a window of that size. The bound
// is there because every attachment is paid for again in each request until the next compaction.
func DefaultBudget(window int) int { return min(window/6, 2500) }

// maxMisses is how many passages may turn out to be too large before the search gives up on the rest
// of the budget.
const maxMisses = 8

// Attach finds the removed passages that a question needs, and that its request does not show.
// An error means that the archive failed or ctx ended.
func (s *Searcher) Attach(ctx context.Context, q Question) (Attachment, error) {
	query := queryOf(q.Request, q.At)
	if query.text == "" || q.Budget <= 0 {
		return Attachment{}, nil
	}
	c, err := s.corpusOf(ctx, q.History)
	if err != nil {
		return Attachment{}, err
	}
	for i := range c.texts {
		// What the harness said, such as a status block or a nudge, was true only at the time.
		t := &c.texts[i]
		t.barred = t.Source == archive.Harness || q.SkipOutputs && (t.Source == archive.Output || t.Source == "")
	}
	r, shown := c.rank(query), s.shownIn(q.Request, c)
	best := r.best()
	budget, warnings := r.need(c, query, best, shown, q.Budget, q.Spent), []error(nil)
	// A ranker may see a need where the words show none.
	if s.ranker != nil && (budget > 0 || query.asking > 0) {
		if order, err := s.ranker.rerank(ctx, c, query, best); err != nil {
			warnings = append(warnings, err)
		} else if best = order; r.adopt(order) && !shown.has(c, c.passage(order[0])) {
			budget = q.Budget
		}
	}
	if q.Budget = budget; budget == 0 {
		return Attachment{Warnings: warnings}, cmp.Or(c.err, ctx.Err())
	}
	out, misses := newRecord(q, c, shown), 0
	for _, o := range r.offers(c, best, shown) {
		if p := o.pieces[0]; shown.whole[c.texts[p.text].sum] {
			shown.add(c.readable(p)) // Other texts may repeat it.
		} else if !out.add(o.pieces...) {
			if misses++; misses == maxMisses {
				break
			}
		}
	}
	a := out.finish()
	a.Warnings = warnings
	return a, cmp.Or(c.err, ctx.Err())
}

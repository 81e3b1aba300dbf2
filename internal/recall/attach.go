package recall

import (
	"context"
	"fmt"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/llm"
)

// Question is a new message of the user's, and what may be attached to it.
type Question struct {
	// Messages is the request as it stands, with its tool outputs marked.
	Messages []llm.Message
	// At is the index of the new message.
	At int
	// Page is the reference of the newest catalog page of this history, or catalog.Unknown.
	Page string
	// Version must change whenever something may have been archived.
	Version int
	// Budget is the most that the attachment may take, in tokens, with its frame.
	Budget int
	// Count returns the number of tokens in a text.
	Count func(string) int
	// SkipOutputs leaves out what tools returned, and any text whose source is not known.
	SkipOutputs bool
	// RecallTool is the name of the tool that reads a reference, or "" if the model has none.
	RecallTool string
}

// Passage describes what an attachment holds of one text. Its Source is "" if no page lists the text.
type Passage struct {
	Ref          string
	Source       archive.Source
	Name         string
	Step, Tokens int
}

// Attachment is what goes with a question.
type Attachment struct {
	// Text is framed with frame.Recalled. It is "" if nothing matches well.
	Text     string
	Passages []Passage
	// Warnings lists what went wrong without stopping the search.
	Warnings []error
}

// DefaultBudget returns the tokens that an attachment may take in a window of that size. The bound
// is there because every attachment is paid for again in each request until the next compaction.
func DefaultBudget(window int) int { return min(window/10, 1500) }

// maxMisses is how many passages may turn out to be too large before the search gives up on the rest
// of the budget. Each costs a read.
const maxMisses = 4

// Attach finds the removed passages that best match a question, and that its request does not show.
// An error means that the archive failed or ctx ended.
func (s *Searcher) Attach(ctx context.Context, q Question) (Attachment, error) {
	query, out := queryOf(q.Messages, q.At), newRecord(q)
	if q.Page == "" || query.Text == "" || out.room <= 0 {
		return Attachment{}, nil
	}
	// What the harness said, such as a status block or a nudge, was true only at the time.
	skip := []archive.Source{archive.Harness}
	if q.SkipOutputs {
		skip = append(skip, archive.Output, "")
	}
	found, err := s.index.Find(ctx, indexQuery{Version: q.Version, Page: q.Page, Skip: skip, Terms: query.Terms})
	if err != nil {
		return Attachment{}, fmt.Errorf("winnow: recall: %w", err)
	}
	texts := newReader(s.archive, found)
	best, warning, err := s.best(ctx, query, texts)
	if err != nil {
		return Attachment{}, err
	}
	request, misses := shownIn(q.Messages), 0
	for _, n := range best {
		p, err := texts.piece(ctx, n)
		if err != nil {
			return Attachment{}, err
		}
		if request.has(p.readable()) || request.has(p.redacted()) {
			continue
		}
		if out.add(found.Texts[p.text], p) {
			request.add(p.readable())
		} else if misses++; misses == maxMisses {
			break
		}
	}
	attachment := out.finish()
	if warning != nil {
		attachment.Warnings = []error{warning}
	}
	return attachment, nil
}

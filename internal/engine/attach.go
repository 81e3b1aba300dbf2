package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// AutoRecall has the fields of winnow.AutoRecall, which documents them.
type AutoRecall struct {
	Tokens         int
	SkipToolOutput bool
}

// Recall answers a call of the recall tool.
func (c *Conversation) Recall(ctx context.Context, arguments string) (string, error) {
	if c.shelf.Deleted() {
		return "", archive.ErrDeleted
	}
	// Another replica may have archived more. If the state cannot be read, the archive may still answer.
	s, err := c.snapshot(ctx)
	if err == nil {
		c.catchUp(ctx)
	}
	version := c.archiveVersion(&s)
	return archive.ForBatch(ctx, func(ctx context.Context) (string, error) { return c.searcher.Handle(ctx, version, arguments) })
}

// catchUp archives what the store could not take earlier.
func (c *Conversation) catchUp(ctx context.Context) {
	if c.shelf.CatchUp(ctx) {
		c.surprises.Add(1)
	}
}

// archiveVersion returns a number that changes whenever the archive may have changed.
func (c *Conversation) archiveVersion(s *state.State) int {
	return s.Commits + int(c.surprises.Load())<<20
}

// attach adds to a new message of the user's the removed passages that best match it. It comes after any
// compaction, so that it can find what that has just removed.
func (c *Conversation) attach(ctx context.Context, at position) (_ position, r compaction.Report, _ error) {
	if c.config.AutoRecall == nil || at.order.Origin == compaction.FromRecovery {
		return at, r, nil
	}
	asked := history.Unanswered(at.view.Messages)
	if asked < 0 {
		return at, r, nil
	}
	earlier := slices.DeleteFunc(slices.Clone(at.state.Attachments), func(a *view.Attachment) bool { return !at.view.Holds(a) })
	if n := len(earlier); n > 0 && earlier[n-1].At == asked {
		r.Recalled = earlier[n-1].Passages // This is a retry.
		return at, r, nil
	}
	if at.page() == "" || history.HasAttachment(&at.view.Messages[asked]) {
		return at, r, nil
	}
	messages := history.Clone(at.view.Messages)
	history.MarkOutputs(messages)
	if asked = history.Unanswered(messages); asked < history.OpeningOf(messages).First {
		return at, r, nil // A tool wrote the message, or it is where the digest stands.
	}
	a, warnings := c.search(ctx, at, messages, asked)
	// That nothing was found is remembered only for a retry of this request.
	earlier = slices.DeleteFunc(earlier, func(e *view.Attachment) bool { return e.Text == "" || e.At == asked })
	at.state.Attachments = append(earlier, a)
	if at = c.look(at, at.state.Checkpoints); at.over() {
		a.Text, a.Passages = "", nil
		at = c.look(at, at.state.Checkpoints)
	}
	return at, compaction.Report{Recalled: a.Passages, Warnings: warnings}, ctx.Err()
}

// framingTokens is room for what a provider puts between two parts of a message.
const framingTokens = 8

// search returns the attachment for the message at an index.
func (c *Conversation) search(ctx context.Context, at position, messages []llm.Message, asked int) (_ *view.Attachment, warnings []error) {
	searching := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		searching, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	setting, scale := c.config.AutoRecall, at.calibration().Scale()
	found, err := c.searcher.Attach(searching, recall.Question{
		Messages: messages, At: asked, Page: at.page(), Version: c.archiveVersion(&at.state), SkipOutputs: setting.SkipToolOutput, RecallTool: at.recallTool(),
		Budget: min(cmp.Or(setting.Tokens, recall.DefaultBudget(at.limit.Tokens)), at.limit.Tokens-at.size.Tokens-framingTokens),
		Count:  func(text string) int { return int(math.Ceil(scale * float64(c.viewer.Meter().Text(text)))) },
	})
	if warnings = found.Warnings; err != nil {
		found = recall.Attachment{}
		warnings = append(warnings, fmt.Errorf("winnow: nothing was recalled: %w", err))
	}
	var passages []compaction.Passage
	for _, p := range found.Passages {
		passages = append(passages, compaction.Passage{Ref: p.Ref, Source: string(p.Source), Name: p.Name, Step: p.Step, Tokens: p.Tokens})
	}
	return &view.Attachment{At: asked, Hash: at.view.Chain.Prefix(asked + 1), Text: view.RawText(found.Text), Passages: passages}, warnings
}

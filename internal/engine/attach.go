package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// AutoRecall has the settings of winnow.AutoRecall, which documents them.
type AutoRecall struct {
	Tokens         int
	SkipToolOutput bool
}

// attach adds to a new message of the user's the removed passages that best match it. It comes after any
// compaction, so that it can find what that has just removed.
func (c *Conversation) attach(ctx context.Context, at position) (_ position, r compaction.Report, _ error) {
	if c.config.AutoRecall == nil || at.order.Origin == compaction.FromRecovery {
		return at, r, nil
	}
	asked := history.Unanswered(at.view.Messages)
	if asked < 0 || at.page() == "" {
		return at, r, nil
	}
	earlier := slices.DeleteFunc(slices.Clone(at.state.Attachments), func(a *view.Attachment) bool { return !at.view.Holds(a) })
	if n := len(earlier); n > 0 && earlier[n-1].At == asked {
		r.Recalled = earlier[n-1].Passages // This is a retry.
		return at, r, nil
	}
	if history.HasAttachment(&at.view.Messages[asked]) {
		return at, r, nil
	}
	messages := history.Marked(at.view.Messages)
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

// searchPatience is the longest that a request waits for a search, which may have to read the archive.
// What has been read by then serves the next one.
const searchPatience = 10 * time.Second

// search returns the attachment for the message at an index.
func (c *Conversation) search(ctx context.Context, at position, messages []llm.Message, asked int) (_ *view.Attachment, warnings []error) {
	wait := searchPatience
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	setting, scale := c.config.AutoRecall, at.calibration().Scale()
	before := at.recallable()
	before.Messages = before.Messages[:max(history.Unanswered(before.Messages), 0)]
	found, err := c.searcher.Attach(ctx, recall.Question{
		History: before, Request: messages, At: asked, SkipOutputs: setting.SkipToolOutput, RecallTool: at.recallTool(), Spent: at.view.Recalled,
		Budget: min(cmp.Or(setting.Tokens, recall.DefaultBudget(at.limit.Tokens)), at.limit.Tokens-at.headroom(c.viewer.Meter())-at.size.Tokens-framingTokens),
		Count:  func(text string) int { return int(math.Ceil(scale * float64(c.viewer.Meter().Text(text)))) },
	})
	if warnings = found.Warnings; err != nil {
		found = recall.Attachment{}
		warnings = append(warnings, fmt.Errorf("winnow: nothing was recalled: %w", err))
	}
	return &view.Attachment{At: asked, Hash: at.view.Chain.Prefix(asked + 1), Under: at.view.Match.At.Hash, Text: view.RawText(found.Text), Passages: found.Passages}, warnings
}
